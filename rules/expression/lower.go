package expression

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

const (
	maxSource = 64 << 10
	maxNodes  = 10_000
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

func newLowering(source string, scope *Scope) *lowering {
	l := &lowering{scope: scope, source: source}
	if inner, ok := strings.CutPrefix(strings.TrimSpace(source), "${"); ok && inner != "" && End(inner) == len(inner)-1 {
		l.source, l.start = inner[:len(inner)-1], strings.Index(source, "${")+2
	}
	if utf8.RuneCountInString(l.source) != len(l.source) {
		for offset := range l.source {
			l.offsets = append(l.offsets, offset)
		}
	}
	return l
}

func (l *lowering) offset(at file.Location) int {
	position := max(at.From, 0)
	switch {
	case l.offsets == nil:
		return l.start + min(position, len(l.source))
	case position < len(l.offsets):
		return l.start + l.offsets[position]
	}
	return l.start + len(l.source)
}

func (l *lowering) parse() (*node, error) {
	if strings.TrimSpace(l.source) == "" {
		return nil, &Error{Offset: l.start, Message: "the expression is empty"}
	}
	if len(l.source) > maxSource {
		return nil, &Error{Offset: l.start, Message: fmt.Sprintf("the expression is over the limit of %d KiB", maxSource>>10)}
	}
	parsed, err := parser.Parse(l.source)
	if err != nil {
		return nil, l.syntaxError(err)
	}
	tree := l.lower(parsed.Node)
	if l.err != nil {
		return nil, l.err
	}
	return tree, nil
}

func (l *lowering) syntaxError(err error) *Error {
	syntax, ok := errors.AsType[*file.Error](err)
	if !ok {
		return &Error{Offset: l.start, Message: err.Error()}
	}
	e := &Error{Offset: l.offset(syntax.Location), Message: plainTokens(syntax.Message)}
	at := e.Offset - l.start
	e.Suggestion = suggestSyntax(l.source, at)
	switch {
	case e.Message == "unexpected token EOF":
		e.Message = "the expression ends too soon"
	case strings.Contains(e.Message, "maximum allowed"):
		e.Message = tooManyNodes()
	case strings.HasSuffix(l.source[:at], "$") && strings.HasPrefix(l.source[at:], "{"):
		e.Suggestion = "this is already an expression: leave out the ${ }"
	case e.Message == `unexpected ":"` && strings.Contains(l.source[:at], "{"):
		e.Suggestion = "a map that is the body of a loop goes in parentheses, as in map(list, ({name: #}))"
	case e.Message == `unexpected "="` && e.Suggestion == "":
		e.Suggestion = "compare with =="
	}
	return e
}

func tooManyNodes() string {
	return fmt.Sprintf("the expression is over the limit of %d terms", maxNodes)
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
		return l.constant(n, narrow(n.Value))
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

func (l *lowering) bind(name string, value *node) *binding {
	l.nodes++
	return &binding{id: l.nodes, name: name, value: value}
}

func (l *lowering) local(at ast.Node, op op, kind kind, b *binding) *node {
	n := l.node(at, op, kind)
	n.binding = b
	return n
}

func (l *lowering) let(n *ast.VariableDeclaratorNode) *node {
	if _, taken := l.scope.Members[n.Name]; taken || slices.Contains(l.scope.Variables, n.Name) {
		return l.fail(n, fmt.Sprintf("%s already has a meaning here", n.Name), "choose another name")
	}
	b := l.bind(n.Name, l.lower(n.Value))
	l.lets = append(l.lets, b)
	body := l.lower(n.Expr)
	l.lets = l.lets[:len(l.lets)-1]
	let := l.node(n, opLet, body.kind, b.value, body)
	let.binding = b
	return let
}

func (l *lowering) findLet(name string) *binding {
	for _, b := range slices.Backward(l.lets) {
		if b.name == name {
			return b
		}
	}
	return nil
}

func (l *lowering) pointer(n *ast.PointerNode) *node {
	loop := l.loops[len(l.loops)-1] // the parser takes # only inside a loop
	switch {
	case n.Name == "":
		return l.local(n, opElement, kindAny, loop)
	case n.Name == "index":
		return l.local(n, opIndex, kindNumber, loop)
	case n.Name == "acc" && loop.folds:
		return l.local(n, opTotal, kindAny, loop)
	}
	return l.fail(n, fmt.Sprintf("#%s does not exist here", n.Name), "use #, #index or, in reduce, #acc")
}

func (l *lowering) identifier(n *ast.IdentifierNode) *node {
	name := n.Value
	if b := l.findLet(name); b != nil {
		return l.local(n, opLocal, b.value.kind, b)
	}
	if why, refused := l.scope.Refused[name]; refused {
		return l.fail(n, why, "")
	}
	if slices.Contains(l.scope.Variables, name) {
		return l.root(n, Root{Variable: name})
	}
	if _, ok := l.scope.Members[name]; ok {
		return l.fail(n, fmt.Sprintf("%s needs a literal name, as in %[1]s.NAME", name), "")
	}
	switch name {
	case "$env":
		return l.fail(n, "$env is not available", "name the variable that you want")
	case "null":
		return l.fail(n, `unknown name "null"`, didYouMean("nil"))
	case "object", "old", "item", "index", "result", "error", "response", "related", "vars", "actions":
		return l.fail(n, name+" does not exist here", l.listNames())
	}
	return l.fail(n, fmt.Sprintf("unknown name %q", name), l.suggestName(n))
}

func (l *lowering) root(at ast.Node, root Root) *node {
	n := l.node(at, opRoot, kindAny)
	n.root = root
	if root.Variable == "index" {
		n.kind = kindNumber
	}
	return n
}

func (l *lowering) names() []string {
	names := slices.Concat(l.scope.Variables, slices.Sorted(maps.Keys(l.scope.Members)))
	for _, b := range l.lets {
		names = append(names, b.name)
	}
	return names
}

func (l *lowering) listNames() string { return listing("the names here are ", l.names()) }

func listing(lead string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return lead + strings.Join(names, ", ")
}

func (l *lowering) suggestName(n *ast.IdentifierNode) string {
	lead := l.source[:l.offset(n.Location())-l.start]
	before, hyphen := strings.CutSuffix(lead, "-")
	if last, _ := utf8.DecodeLastRuneInString(before); hyphen && unicode.IsLetter(last) {
		return `a key with a hyphen goes in brackets, as in labels["a-b"]`
	}
	before, slash := strings.CutSuffix(lead, "/")
	if last, _ := utf8.DecodeLastRuneInString(before); slash && unicode.IsLetter(last) {
		return `a key with a slash goes in brackets, as in labels["example.com/name"]`
	}
	for _, root := range slices.Sorted(maps.Keys(l.scope.Members)) {
		if slices.Contains(l.scope.Members[root], n.Value) {
			return didYouMean(root + "." + n.Value)
		}
	}
	if slices.Contains([]string{"metadata", "spec", "status", "data"}, n.Value) {
		return didYouMean("object." + n.Value)
	}
	return cmp.Or(foreignNames[n.Value], didYouMean(Nearest(n.Value, append(l.names(), "true", "false", "nil"))))
}

func (l *lowering) member(n *ast.MemberNode) *node {
	key, literal := n.Property.(*ast.StringNode)
	if root, ok := n.Node.(*ast.IdentifierNode); ok && literal && l.findLet(root.Value) == nil {
		_, refused := l.scope.Refused[root.Value]
		if names, ok := l.scope.Members[root.Value]; ok && !refused {
			return l.entry(n, Root{root.Value, key.Value}, names)
		}
	}
	if !literal {
		return l.apply(n, operators["index"], l.all(n.Node, n.Property)...)
	}
	field := l.node(n, opField, kindAny, l.lower(n.Node))
	field.key, field.offset = key.Value, l.offset(key.Location())
	return field
}

func (l *lowering) entry(n *ast.MemberNode, root Root, names []string) *node {
	if why, refused := l.scope.Refused[root.String()]; refused {
		return l.fail(n.Property, why, "")
	}
	if slices.Contains(names, root.Member) {
		return l.root(n, root)
	}
	suggestion := didYouMean(Nearest(root.Member, names))
	if suggestion == "" {
		suggestion = listing(root.Variable+" has ", names)
	}
	return l.fail(n.Property, root.String()+" does not exist", suggestion)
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
