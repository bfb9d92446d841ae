package expression

import (
	"cmp"
	"slices"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/suggest"
)

// Symbol is what a name of Scope.Symbols stands for: a value, a function of a library, or further names such as those
// of a library or a group. A group with forEach is both a value and further names.
type Symbol struct {
	// Root is the input that holds the value.
	Root Root
	// Constant is set if the value is known at compile time, so that reading it needs no Env.
	Constant *Constant
	Callee   *Callee
	// Members lists the names that may follow a dot. Member is called for each use of one, and is nil if the symbol
	// cannot have any.
	Members []string
	Member  func(name string) Symbol
	// Refused is the error message for using the symbol as a value or a function.
	Refused string
}

// Constant holds a value, which may be nil.
type Constant struct{ Value any }

// operand lowers the syntax before a dot or a call. It returns a symbol if the syntax names one, and otherwise a node.
func (l *lowering) operand(at ast.Node) (*node, *Symbol) {
	switch n := at.(type) {
	case *ast.IdentifierNode:
		_, refused := l.scope.Refused[n.Value]
		if symbol, ok := l.scope.Symbols[n.Value]; ok && !refused && l.findLet(n.Value) == nil {
			return nil, &symbol
		}
		return l.identifier(n), nil
	case *ast.MemberNode:
		return l.member(n)
	}
	return l.lower(at), nil
}

// value lowers a name or a field whose value is wanted.
func (l *lowering) value(at ast.Node) *node {
	n, symbol := l.operand(at)
	if symbol != nil {
		return l.valueOf(at, symbol)
	}
	return n
}

func (l *lowering) valueOf(at ast.Node, symbol *Symbol) *node {
	switch {
	case symbol.Refused != "":
		return l.fail(at, symbol.Refused, "")
	case symbol.Callee != nil:
		return l.fail(at, at.String()+" is a function", "write "+symbol.Callee.signature(at.String()))
	case symbol.Root == Root{}:
		return l.fail(at, at.String()+" needs a literal name after it", listing("it has ", symbol.Members))
	}
	n := l.root(at, symbol.Root)
	n.constant = symbol.Constant
	return n
}

// selectMember returns the member of a symbol that the syntax a.b names.
func (l *lowering) selectMember(n *ast.MemberNode, symbol *Symbol, name string) (*node, *Symbol) {
	if slices.Contains(symbol.Members, name) {
		return nil, new(symbol.Member(name))
	}
	return l.failMissing(n, n.Node.String(), name, symbol.Members), nil
}

// failMissing reports a name after a dot that is not among the names that its owner has.
func (l *lowering) failMissing(n *ast.MemberNode, owner, name string, names []string) *node {
	suggestion := cmp.Or(suggest.Hint(name, names), listing(owner+" has ", names))
	return l.fail(n.Property, owner+"."+name+" does not exist", suggestion)
}
