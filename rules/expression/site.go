package expression

import (
	"fmt"
	"strconv"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// supplySite gives a function, as its first argument, a list that tells this call and these loop elements from others.
func supplySite(l *lowering, at ast.Node) []*node {
	parts := []*node{l.constant(at, fmt.Sprintf("%d:%s", at.Location().From, l.source))}
	for _, loop := range l.loops {
		loop.identified = true
		parts = append(parts, l.local(at, opIdentity, kindText, loop))
	}
	return []*node{l.apply(at, operators["list"], parts...)}
}

// identifying holds the fields that tell the elements of a list apart while their other fields change.
var identifying = fields.Of(
	fields.Path{"metadata", "uid"}, fields.Path{"metadata", "namespace"}, fields.Path{"metadata", "name"},
	fields.Path{"name"}, fields.Path{"type"}, fields.Path{"key"},
)

type listKey struct {
	first  *any
	length int
}

// identify returns a text for one element of a list that stays the same when others come and go.
// Elements that look alike are told apart by position.
func identify(m *machine, a arguments) (any, error) {
	list := a.list(0)
	key := listKey{&list[0], len(list)}
	if m.identities[key] == nil {
		m.measure(list)
		identities, alike := make([]string, len(list)), map[string]int{}
		for i, element := range list {
			m.spend(parseSteps)
			identities[i] = jsonvalue.Hash(identifying.Project(element))
			alike[identities[i]]++
		}
		for i, identity := range identities {
			if alike[identity] > 1 {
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
