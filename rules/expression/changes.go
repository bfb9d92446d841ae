package expression

import (
	"maps"
	"slices"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/fields"
)

var changeFunctions = []*Function{
	{
		Name: "changed",
		Doc: "Whether any of the paths differs between `old` and `object`, deeply. Missing equals empty. " +
			"A path is written `\"spec.owners\"` or `'metadata.labels[\"a.b/c\"]'`.",
		Example: `changed("spec.replicas")`, Result: `true`,
		parameters: []parameter{{"", aMap, changedPaths}, {"", aMap, changedPaths}, {"paths...", aPath, judged}},
		gives:      kindBool, supplied: supplyStates, compares: true,
		call: func(m *machine, a arguments) (any, error) {
			return slices.ContainsFunc(a[2:], func(path any) bool { return m.differs(a[0], a[1], path.(fields.Path)) }), nil
		},
	},
	keysChanged("labelsChanged", labelsPath, `labelsChanged(["tier"])`,
		"Whether any of those labels, or with no keys any label, differs between `old` and `object`. A missing key differs from `\"\"`."),
	keysChanged("annotationsChanged", annotationsPath, `annotationsChanged()`, "The same for annotations."),
}

// NeedsChange reports whether the expression is known to be false unless a field that it reads differs between old
// and object.
func (e *Expression) NeedsChange() bool { return e.tree.needsChange() }

func (n *node) needsChange() bool {
	switch n.op {
	case opConstant:
		return n.value != true
	case opCall:
		return n.function.compares
	case opOr:
		return n.args[0].needsChange() && n.args[1].needsChange()
	case opAnd:
		return n.args[0].needsChange() || n.args[1].needsChange()
	}
	return false
}

var aPath = parsed("a field path", fields.ParsePath)

func changedPaths(u use) (needs, shows *fields.Set) {
	var paths []fields.Path
	for _, arg := range u.call.args[2:] {
		path, constant := arg.converted.(fields.Path)
		if !constant {
			return fields.All(), nil
		}
		paths = append(paths, path)
	}
	return fields.Of(paths...), nil
}

// differs compares what a and b hold at a path. A path that crosses a list goes on in each of its items.
func (m *machine) differs(a, b any, path fields.Path) bool {
	m.spend(1)
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	if len(listA) > 0 || len(listB) > 0 {
		return !slices.EqualFunc(listA, listB, func(a, b any) bool { return !m.differs(a, b, path) })
	}
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	if len(path) > 0 {
		return m.differs(mapA[path[0]], mapB[path[0]], path[1:])
	}
	if valueA, valueB := !isMapA && !isBlank(a), !isMapB && !isBlank(b); valueA || valueB {
		return !m.equal(a, b)
	}
	for key, value := range mapA {
		if m.differs(value, mapB[key], nil) {
			return true
		}
	}
	for key, value := range mapB {
		if _, both := mapA[key]; !both && m.differs(nil, value, nil) {
			return true
		}
	}
	return false
}

func isBlank(v any) bool { return v == nil || v == "" || kindOf(v) == kindList }

func keysChanged(name string, path fields.Path, example, doc string) *Function {
	reads := func(u use) (needs, shows *fields.Set) {
		if keys, ok := u.constantKeys(2); ok && len(u.call.args) > 2 {
			return under(path, keys), nil
		}
		return fields.Of(path), nil
	}
	return &Function{
		Name: name, Doc: doc, Example: example, Result: `false`,
		parameters: []parameter{{"", aMap, reads}, {"", aMap, reads}, {"keys?", someKeys, judged}},
		gives:      kindBool, supplied: supplyStates, compares: true,
		call: func(m *machine, a arguments) (any, error) {
			before, _ := path.Get(a[0]).(map[string]any)
			after, _ := path.Get(a[1]).(map[string]any)
			if len(a) == 2 {
				m.spend(len(before))
				return !maps.EqualFunc(before, after, m.equal), nil
			}
			m.spend(len(a.list(2)))
			return slices.ContainsFunc(a.list(2), func(key any) bool { return !m.equal(before[key.(string)], after[key.(string)]) }), nil
		},
	}
}

// supplyStates gives a function the old and the new object as its first arguments.
func supplyStates(l *lowering, at ast.Node) []*node {
	if !slices.Contains(l.scope.Variables, "old") {
		l.fail(at, l.calls[len(l.calls)-1].Name+" compares with old, which exists only in a modified trigger or hook", "")
	}
	states := []*node{
		l.root(&ast.IdentifierNode{Value: "old"}, Root{Variable: "old"}),
		l.root(&ast.IdentifierNode{Value: "object"}, Root{Variable: "object"}),
	}
	for _, state := range states {
		state.offset = l.offset(at.Location())
	}
	return states
}
