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
		Doc: "True if the value at any of the paths differs between `old` and `object`, at any depth. " +
			"A missing field equals an empty one. Write a path as `\"spec.owners\"` or `'metadata.labels[\"a.b/c\"]'`.",
		Example: `changed("spec.replicas")`,
		Result:  `true`,
		parameters: []parameter{
			{accepts: aMap, flow: changedFlow},
			{accepts: aMap, flow: changedFlow},
			{name: "paths...", accepts: aPath, flow: readsShape},
		},
		returns:       kindBool,
		implicitArgs:  oldAndNewArgs,
		detectsChange: true,
		call: func(m *machine, a arguments) (any, error) {
			differs := func(path any) bool { return m.differs(a[0], a[1], path.(fields.Path)) }
			return slices.ContainsFunc(a[2:], differs), nil
		},
	},
	keysChanged("labelsChanged", labelsPath, `labelsChanged(["tier"])`,
		"True if any of those labels differs between `old` and `object`. Without keys, it compares all labels. "+
			"A missing label differs from `\"\"`."),
	keysChanged("annotationsChanged", annotationsPath, `annotationsChanged()`,
		"The same as `labelsChanged`, for annotations."),
}

// NeedsChange reports whether the expression can only be true if a field that it reads differs between old and object.
// The engine can then ignore updates to other fields, and need not cache those.
func (e *Expression) NeedsChange() bool { return e.tree.needsChange() }

func (n *node) needsChange() bool {
	switch n.op {
	case opConstant:
		return n.value != true
	case opCall:
		return n.function.detectsChange
	case opOr:
		return n.args[0].needsChange() && n.args[1].needsChange()
	case opAnd:
		return n.args[0].needsChange() || n.args[1].needsChange()
	}
	return false
}

var aPath = parsedText("a field path", fields.ParsePath)

// changedFlow reads the paths that changed() is called with, or the whole object if one of them is computed.
func changedFlow(u argumentUse) (reads, discloses *fields.Set) {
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

// differs reports whether a and b hold different values at a path. If the path crosses a list, the rest of it applies
// to each item. A missing value, an empty string, an empty list and an empty map all count as equal.
func (m *machine) differs(a, b any, path fields.Path) bool {
	m.charge(1)
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	if len(listA) > 0 || len(listB) > 0 {
		return !slices.EqualFunc(listA, listB, func(a, b any) bool { return !m.differs(a, b, path) })
	}
	mapA, _ := a.(map[string]any)
	mapB, _ := b.(map[string]any)
	if len(path) > 0 {
		return m.differs(mapA[path[0]], mapB[path[0]], path[1:])
	}
	if isNonEmptyScalar(a) || isNonEmptyScalar(b) {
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

func isNonEmptyScalar(v any) bool { return v != nil && v != "" && kindOf(v).scalar() }

// keysChanged builds a function that compares some or all keys of the map at path, such as the labels, between old and
// object.
func keysChanged(name string, path fields.Path, example, doc string) *Function {
	keysRead := func(u argumentUse) (reads, discloses *fields.Set) {
		if keys, ok := u.constantKeys(2); ok && len(u.call.args) > 2 {
			return keysUnder(path, keys), nil
		}
		return fields.Of(path), nil
	}
	return &Function{
		Name:    name,
		Doc:     doc,
		Example: example,
		Result:  `false`,
		parameters: []parameter{
			{accepts: aMap, flow: keysRead},
			{accepts: aMap, flow: keysRead},
			{name: "keys?", accepts: someKeys, flow: readsShape},
		},
		returns:       kindBool,
		implicitArgs:  oldAndNewArgs,
		detectsChange: true,
		call: func(m *machine, a arguments) (any, error) {
			before, _ := path.Get(a[0]).(map[string]any)
			after, _ := path.Get(a[1]).(map[string]any)
			if len(a) == 2 {
				m.charge(len(before))
				return !maps.EqualFunc(before, after, m.equal), nil
			}
			m.charge(len(a.list(2)))
			differs := func(key any) bool { return !m.equal(before[key.(string)], after[key.(string)]) }
			return slices.ContainsFunc(a.list(2), differs), nil
		},
	}
}

// oldAndNewArgs passes old and object to a function as its implicit first two arguments.
func oldAndNewArgs(l *lowering, at ast.Node) []*node {
	if !slices.Contains(l.scope.Variables, "old") {
		name := l.calls[len(l.calls)-1].Name
		l.fail(at, name+" compares with old, which exists only in a modified trigger or hook", "")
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
