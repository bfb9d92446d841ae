package expression

import (
	"fmt"
	"strconv"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// callSiteArgs passes sustained() an implicit first argument that identifies the call: its position and source, and the
// current element of each enclosing loop. Each distinct value gets its own timer.
func callSiteArgs(l *lowering, at ast.Node) []*node {
	parts := []*node{l.constant(at, fmt.Sprintf("%s%d:%s", l.scope.Instance, at.Location().From, l.source))}
	for _, loop := range l.loops {
		loop.needsIdentity = true
		parts = append(parts, l.local(at, opIdentity, kindText, loop))
	}
	return []*node{l.apply(at, operators["list"], parts...)}
}

// identityFields lists the fields that usually identify a list element, such as an object, a container, a condition or
// a taint, while its other fields change.
var identityFields = fields.Of(
	fields.Path{"metadata", "uid"}, fields.Path{"metadata", "namespace"}, fields.Path{"metadata", "name"},
	fields.Path{"name"}, fields.Path{"type"}, fields.Path{"key"},
)

// listKey identifies a list by its address and length, for use as a map key.
type listKey struct {
	first  *any
	length int
}

// elementIdentity returns an identifier for the element at index a[1] of the list a[0]. The identifier does not change
// when other elements are added or removed, except that elements with equal identityFields are numbered by position.
func elementIdentity(m *machine, a arguments) (any, error) {
	list := a.list(0)
	key := listKey{first: &list[0], length: len(list)}
	if m.identities[key] == nil {
		m.chargeWalk(list)
		identities := make([]string, len(list))
		counts := map[string]int{}
		for i, element := range list {
			m.charge(parseSteps)
			identities[i] = jsonvalue.Hash(identityFields.Project(element))
			counts[identities[i]]++
		}
		for i, identity := range identities {
			if counts[identity] > 1 {
				identities[i] += "#" + strconv.Itoa(i)
			}
		}
		if m.identities == nil {
			m.identities = map[listKey][]string{}
		}
		m.identities[key] = identities
	}
	return m.identities[key][a[1].(int)], nil
}
