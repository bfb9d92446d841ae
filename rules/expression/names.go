package expression

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/suggest"
)

// bind creates the binding for a let or a loop. It uses the node counter as a source of unique IDs.
func (l *lowering) bind(name string, value *node) *binding {
	l.nodes++
	return &binding{id: l.nodes, name: name, value: value}
}

// local builds a node that refers to a binding.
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

// pointer lowers #, #index and #acc, which refer to the innermost loop. expr's parser calls them pointers.
func (l *lowering) pointer(n *ast.PointerNode) *node {
	loop := l.loops[len(l.loops)-1] // The parser accepts # only inside a loop.
	switch {
	case n.Name == "":
		return l.local(n, opElement, kindAny, loop)
	case n.Name == "index":
		return l.local(n, opIndex, kindNumber, loop)
	case n.Name == "acc" && loop.hasAccumulator:
		return l.local(n, opAccumulator, kindAny, loop)
	}
	return l.fail(n, fmt.Sprintf("#%s does not exist here", n.Name), "use #, #index or, in reduce, #acc")
}

// identifier resolves a name to a let binding or to a variable of the scope.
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
		return l.fail(n, `unknown name "null"`, suggest.DidYouMean("nil"))
	case "object", "old", "item", "index", "result", "error", "response", "related", "vars", "actions":
		return l.fail(n, name+" does not exist here", listing("the names here are ", l.names()))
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

// member lowers a.b and a[b]. That is a root such as vars.name, a field with a constant key, a computed index, or
// a member of a symbol, which is a symbol too.
func (l *lowering) member(n *ast.MemberNode) (*node, *Symbol) {
	key, literal := n.Property.(*ast.StringNode)
	if !literal {
		return l.apply(n, operators["index"], l.lowerAll(n.Node, n.Property)...), nil
	}
	if root, ok := n.Node.(*ast.IdentifierNode); ok && l.findLet(root.Value) == nil {
		_, refused := l.scope.Refused[root.Value]
		_, isSymbol := l.scope.Symbols[root.Value]
		if names, ok := l.scope.Members[root.Value]; ok && !refused && !isSymbol {
			return l.rootMember(n, Root{Variable: root.Value, Member: key.Value}, names), nil
		}
	}
	l.nodes++
	base, symbol := l.operand(n.Node)
	if symbol != nil && symbol.Member != nil {
		return l.selectMember(n, symbol, key.Value)
	} else if symbol != nil {
		base = l.valueOf(n.Node, symbol)
	}
	field := l.node(n, opField, kindAny, base)
	field.key = key.Value
	field.offset = l.offset(key.Location())
	return field, nil
}

// rootMember lowers a root such as related.pods, and checks that the member is one of the declared names.
func (l *lowering) rootMember(n *ast.MemberNode, root Root, names []string) *node {
	if why, refused := l.scope.Refused[root.String()]; refused {
		return l.fail(n.Property, why, "")
	}
	if slices.Contains(names, root.Member) {
		return l.root(n, root)
	}
	return l.failMissing(n, root.Variable, root.Member, names)
}

// names returns the top-level names that are in scope.
func (l *lowering) names() []string {
	names := slices.Concat(l.scope.Variables, slices.Sorted(maps.Keys(l.scope.Members)))
	for _, name := range slices.Sorted(maps.Keys(l.scope.Symbols)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, b := range l.lets {
		names = append(names, b.name)
	}
	return names
}

// listing returns the names after a lead-in, or "" if there are none.
func listing(lead string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return lead + strings.Join(names, ", ")
}

// These match the text before a name that is really the rest of a key, as in labels.app-name and labels.a.io/name.
var (
	wordAndHyphen = regexp.MustCompile(`\pL-$`)
	wordAndSlash  = regexp.MustCompile(`\pL/$`)
)

// suggestName returns a hint for an unknown name, or "" if it has none.
func (l *lowering) suggestName(n *ast.IdentifierNode) string {
	lead := l.source[:l.offset(n.Location())-l.start]
	if wordAndHyphen.MatchString(lead) {
		return `a key with a hyphen goes in brackets, as in labels["a-b"]`
	}
	if wordAndSlash.MatchString(lead) {
		return `a key with a slash goes in brackets, as in labels["example.com/name"]`
	}
	for _, root := range slices.Sorted(maps.Keys(l.scope.Members)) {
		if slices.Contains(l.scope.Members[root], n.Value) {
			return suggest.DidYouMean(root + "." + n.Value)
		}
	}
	if slices.Contains([]string{"metadata", "spec", "status", "data"}, n.Value) {
		return suggest.DidYouMean("object." + n.Value)
	}
	var quote string
	lead = strings.TrimSpace(lead)
	if strings.HasSuffix(lead, "==") || strings.HasSuffix(lead, "!=") {
		quote = fmt.Sprintf("text goes in quotes: %q", n.Value)
	}
	nearest := suggest.Nearest(n.Value, append(l.names(), "true", "false", "nil"))
	return cmp.Or(nameHints[n.Value], suggest.DidYouMean(nearest), quote)
}
