package expression

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/jsonvalue"
)

// lowering checks the parser's tree and builds ours. It keeps the first error and carries on with nil in its place.
type lowering struct {
	scope *Scope
	// source is what the parser sees, and start is where that begins in what the user wrote.
	source string
	start  int
	// offsets maps the parser's positions, which count runes, to bytes. It is nil for ASCII.
	offsets     []int
	lets, loops []*binding
	nodes       int
	calls       []Call
	err         *Error
}

func (l *lowering) fail(at ast.Node, message, suggestion string) *node {
	if l.err == nil {
		l.err = &Error{Offset: l.offset(at.Location()), Message: message, Suggestion: suggestion}
	}
	return l.constant(at, nil)
}

func (l *lowering) node(at ast.Node, op op, kind kind, args ...*node) *node {
	return &node{op: op, kind: kind, args: args, source: at, offset: l.offset(at.Location())}
}

func (l *lowering) constant(at ast.Node, v any) *node {
	n := l.node(at, opConstant, kindOf(v))
	n.value = v
	return n
}

func (l *lowering) all(nodes ...ast.Node) []*node {
	lowered := make([]*node, len(nodes))
	for i, n := range nodes {
		lowered[i] = l.lower(n)
	}
	return lowered
}

func (l *lowering) lower(at ast.Node) *node {
	// The parser shares a node in a ?: b and in a < b < c, so its own count is not enough.
	if l.nodes++; l.nodes > maxNodes {
		return l.fail(at, tooManyNodes(), "")
	}
	switch n := at.(type) {
	case *ast.NilNode:
		return l.constant(n, nil)
	case *ast.BoolNode:
		return l.constant(n, n.Value)
	case *ast.IntegerNode:
		return l.constant(n, int64(n.Value))
	case *ast.FloatNode:
		return l.constant(n, jsonvalue.Normalize(n.Value))
	case *ast.StringNode:
		return l.constant(n, n.Value)
	case *ast.IdentifierNode:
		return l.identifier(n)
	case *ast.PointerNode:
		return l.pointer(n)
	case *ast.ChainNode:
		return l.lower(n.Node)
	case *ast.MemberNode:
		return l.member(n)
	case *ast.SliceNode:
		return l.slice(n)
	case *ast.UnaryNode:
		return l.fold(l.apply(n, operators["unary "+n.Operator], l.lower(n.Node)))
	case *ast.BinaryNode:
		return l.binary(n)
	case *ast.ConditionalNode:
		args := l.all(n.Cond, n.Exp1, n.Exp2)
		return l.node(n, opIf, either(args[1], args[2]), l.condition(args[0]), args[1], args[2])
	case *ast.VariableDeclaratorNode:
		return l.let(n)
	case *ast.ArrayNode:
		return l.fold(l.apply(n, operators["list"], l.all(n.Nodes...)...))
	case *ast.MapNode:
		return l.mapLiteral(n)
	case *ast.BuiltinNode:
		return l.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok {
			return l.call(n, name.Value, n.Arguments)
		}
		return l.fail(n, "values have no methods", suggestMethod(n.Callee))
	case *ast.SequenceNode:
		return l.fail(n.Nodes[1], "only a let may end in a semicolon", "")
	}
	return l.fail(at, "this is not a JSON value", "")
}

// either is the kind of a value that comes from a or from b.
func either(a, b *node) kind {
	switch {
	case a.kind == b.kind:
		return a.kind
	case a.kind.scalar() && b.kind.scalar():
		return kindScalar
	}
	return kindAny
}

func (l *lowering) condition(n *node) *node {
	if n.op == opConstant {
		if _, err := Truth(n.value); err != nil {
			return l.fail(n.source, fmt.Sprintf("%s %v", n, err), "for a default, use ??")
		}
	}
	return n
}

func (l *lowering) binary(n *ast.BinaryNode) *node {
	left, right := l.lower(n.Left), l.lower(n.Right)
	switch n.Operator {
	case "&&", "and":
		return l.node(n, opAnd, kindBool, l.condition(left), l.condition(right))
	case "||", "or":
		return l.node(n, opOr, kindBool, l.condition(left), l.condition(right))
	case "??":
		return l.node(n, opDefault, either(left, right), left, right)
	}
	return l.apply(n, operators[n.Operator], left, right)
}

func (l *lowering) slice(n *ast.SliceNode) *node {
	args := []*node{l.lower(n.Node), l.constant(n, int64(0))}
	if n.From != nil {
		args[1] = l.lower(n.From)
	}
	if n.To != nil {
		args = append(args, l.lower(n.To))
	}
	sliced := l.apply(n, operators["slice"], args...)
	if args[0].kind == kindList {
		sliced.kind = kindList
	}
	return sliced
}

func (l *lowering) mapLiteral(n *ast.MapNode) *node {
	var args []*node
	for _, pair := range n.Pairs {
		pair := pair.(*ast.PairNode)
		args = append(args, l.all(pair.Key, pair.Value)...)
	}
	return l.fold(l.apply(n, operators["map"], args...))
}

// fold computes a literal or a sign whose operands are constants.
func (l *lowering) fold(n *node) *node {
	if l.err != nil || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.op != opConstant }) {
		return n
	}
	args := make(arguments, len(n.args))
	for i, arg := range n.args {
		args[i] = arg.converted
	}
	v, err := n.function.call(&machine{}, args)
	if err != nil {
		return l.fail(n.source, err.Error(), "")
	}
	return l.constant(n.source, v)
}
