package expression

import (
	"fmt"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

var mergeByFunction = &Function{
	Name: "mergeBy",
	Doc: "The items of all the lists, where those with the same value at `key` are merged as by `merge`, " +
		"in the place of the first. An item without the key is an error.",
	Example: `mergeBy([object.spec.ports, [{name: "http", port: 8080}]], "name")`,
	Result:  `[{"name":"http","port":8080},{"name":"https","port":443}]`,
	parameters: []parameter{
		{name: "lists", accepts: aList, flow: mergeByFlow},
		{name: "key", accepts: aText, flow: readsShape},
	},
	returns: kindList,
	call:    mergeBy,
}

// mergeByFlow passes the demand on to the items, and also reads their key.
func mergeByFlow(u argumentUse) (reads, discloses *fields.Set) {
	if keys, ok := u.constantKeys(1); ok {
		return keysUnder(nil, keys), u.demand
	}
	return fields.All(), u.demand
}

func mergeBy(m *machine, a arguments) (any, error) {
	merged := m.newList(0)
	byKey := map[any]map[string]any{}
	m.charge(len(a.list(0)))
	for i, list := range a.list(0) {
		items, err := aList.convert(list)
		if err != nil {
			return nil, fmt.Errorf("list %d %w", i, err)
		}
		for j, item := range items.([]any) {
			entries, _ := item.(map[string]any)
			key := entries[a.text(1)]
			if key == nil || !kindOf(key).scalar() {
				return nil, fmt.Errorf("item %d of list %d has no string, number or boolean at the key", j, i)
			}
			m.chargeWalk(key)
			if number, isFloat := key.(float64); isFloat {
				key = jsonvalue.Normalize(number)
			}
			if byKey[key] == nil {
				m.charge(stepsPerItem + stepsPerEntry)
				byKey[key] = m.newMap(len(entries))
				merged = append(merged, byKey[key])
			}
			m.merge(byKey[key], entries, 0)
		}
	}
	return merged, nil
}
