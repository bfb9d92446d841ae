package expression

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/jsonvalue"
)

// lowering holds the state for converting expr's syntax tree to nodes, which also resolves names and checks calls.
type lowering struct {
	scope *Scope
	// source is the text that is parsed, without any ${} around it. start is its byte offset in the original text.
	source string
	start  int
	// offsets maps the parser's positions, which count runes, to byte offsets. It is nil if the two are the same.
	offsets []int
	// lets and loops hold the bindings that are in scope at the current node, innermost last.
	lets, loops []*binding
	// nodes counts the nodes so far, to enforce maxNodes.
	nodes   int
	calls   []Call
	callees []*Callee
	// err is the first error that was found.
	err *Error
}

// fail records an error, unless there is one already. It returns a nil constant in place of the invalid node, so that
// callers can continue without checking for errors.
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

func (l *lowering) lowerAll(nodes ...ast.Node) []*node {
	lowered := make([]*node, len(nodes))
	for i, n := range nodes {
		lowered[i] = l.lower(n)
	}
	return lowered
}

func (l *lowering) lower(at ast.Node) *node {
	// The parser has the same limit, but it reuses a subtree in "a ?: b" and in "a < b < c". Lowering copies that subtree,
	// so nesting those forms would grow exponentially.
	l.nodes++
	if l.nodes > maxNodes {
		return l.fail(at, tooManyNodes(), "")
	}
	switch n := at.(type) {
	case *ast.IdentifierNode, *ast.MemberNode:
		return l.value(n)
	case *ast.PointerNode:
		return l.pointer(n)
	case *ast.ChainNode:
		return l.lower(n.Node)
	case *ast.SliceNode:
		return l.slice(n)
	case *ast.UnaryNode:
		return l.fold(l.apply(n, operators["unary "+n.Operator], l.lower(n.Node)))
	case *ast.BinaryNode:
		return l.binary(n)
	case *ast.ConditionalNode:
		args := l.lowerAll(n.Cond, n.Exp1, n.Exp2)
		return l.node(n, opIf, commonKind(args[1], args[2]), l.condition(args[0]), args[1], args[2])
	case *ast.VariableDeclaratorNode:
		return l.let(n)
	case *ast.ArrayNode:
		return l.fold(l.apply(n, operators["list"], l.lowerAll(n.Nodes...)...))
	case *ast.MapNode:
		return l.mapLiteral(n)
	case *ast.BuiltinNode:
		return l.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok {
			return l.call(n, name.Value, n.Arguments)
		}
		return l.invocation(n)
	case *ast.SequenceNode:
		return l.fail(n.Nodes[1], "only a let may end in a semicolon", "")
	}
	return l.literal(at)
}

// literal lowers a scalar literal. It rejects any other node, such as a byte string.
func (l *lowering) literal(at ast.Node) *node {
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
	}
	return l.fail(at, "this is not a JSON value", "")
}

// commonKind returns the most specific kind that covers the values of both a and b.
func commonKind(a, b *node) kind {
	switch {
	case a.kind == b.kind:
		return a.kind
	case a.kind.scalar() && b.kind.scalar():
		return kindScalar
	}
	return kindAny
}

// condition rejects a constant that cannot be used as a condition, as in: name || "default".
func (l *lowering) condition(n *node) *node {
	if n.op == opConstant {
		if _, err := truth(n.value); err != nil {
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
		return l.node(n, opDefault, commonKind(left, right), left, right)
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
		args = append(args, l.lowerAll(pair.Key, pair.Value)...)
	}
	return l.fold(l.apply(n, operators["map"], args...))
}

// fold evaluates a list literal, a map literal or a unary operator at compile time if all its operands are constants.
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
