package expression

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/suggest"
)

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
		return l.fail(n, `unknown name "null"`, suggest.DidYouMean("nil"))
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
	suggestion := suggest.DidYouMean(suggest.Nearest(root.Member, names))
	if suggestion == "" {
		suggestion = listing(root.Variable+" has ", names)
	}
	return l.fail(n.Property, root.String()+" does not exist", suggestion)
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
			return suggest.DidYouMean(root + "." + n.Value)
		}
	}
	if slices.Contains([]string{"metadata", "spec", "status", "data"}, n.Value) {
		return suggest.DidYouMean("object." + n.Value)
	}
	var quote string
	if lead = strings.TrimSpace(lead); strings.HasSuffix(lead, "==") || strings.HasSuffix(lead, "!=") {
		quote = fmt.Sprintf("text goes in quotes: %q", n.Value)
	}
	return cmp.Or(foreignNames[n.Value], suggest.DidYouMean(suggest.Nearest(n.Value, append(l.names(), "true", "false", "nil"))), quote)
}
