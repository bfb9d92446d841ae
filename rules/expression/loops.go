package expression

import "windvane.dev/windvane/rules/fields"

var loopFunctions = []*Function{
	{
		Name: "all", Doc: "Whether the predicate holds for every item. True for an empty list.",
		Example: `all(object.spec.ports, .port < 1024)`, Result: `true`,
		parameters: judging, gives: kindBool, loop: firstFalse, call: noneFound,
	},
	{
		Name: "any", Doc: "Whether it holds for some item.",
		Example: `any(object.spec.ports, .name == "https")`, Result: `true`,
		parameters: judging, gives: kindBool, loop: firstTrue,
		call: func(_ *machine, a arguments) (any, error) { return a[1] != nil, nil },
	},
	{
		Name: "none", Doc: "Whether it holds for no item.",
		Example: `none(object.spec.ports, .port == 22)`, Result: `true`,
		parameters: judging, gives: kindBool, loop: firstTrue, call: noneFound,
	},
	{
		Name: "one", Doc: "Whether it holds for exactly one item.",
		Example: `one([1, 2, 3], # > 1)`, Result: `false`,
		parameters: judging, gives: kindBool, loop: everyResult,
		call: func(_ *machine, a arguments) (any, error) { return countTrue(a.list(1)) == 1, nil },
	},
	{
		Name: "count", Doc: "For how many items it holds. With no predicate, how many items are true.",
		Example: `count([1, 2, 3], # > 1)`, Result: `2`,
		parameters: []parameter{{"list", aList, judged}, {"predicate?", aBool, judged}}, gives: kindNumber, loop: everyResult,
		call: func(_ *machine, a arguments) (any, error) { return int64(countTrue(a.list(1))), nil },
	},
	{
		Name: "filter", Doc: "The items for which it holds.",
		Example: `filter([1, 2, 3], # > 1)`, Result: `[2,3]`,
		parameters: choosing, gives: kindList, holds: holdsItems, loop: everyResult,
		call: func(m *machine, a arguments) (any, error) {
			kept := m.newList(countTrue(a.list(1)))
			for i, holds := range a.list(1) {
				if holds == true {
					kept = append(kept, a.list(0)[i])
				}
			}
			return kept, nil
		},
	},
	{
		Name: "find", Doc: "The first item for which it holds, or nil.",
		Example: `find(object.spec.ports, .name == "https").port`, Result: `443`,
		parameters: choosing, holds: holdsItem, loop: firstTrue, call: foundItem,
	},
	{
		Name: "findLast", Doc: "The last such item, or nil.",
		Example: `findLast([1, 2, 3], # < 3)`, Result: `2`,
		parameters: choosing, holds: holdsItem, loop: lastTrue, call: foundItem,
	},
	{
		Name: "findIndex", Doc: "The index of the first such item, or nil.",
		Example: `findIndex([1, 2, 3], # > 1)`, Result: `1`,
		parameters: judging, gives: kindNumber, loop: firstTrue, call: foundIndex,
	},
	{
		Name: "findLastIndex", Doc: "The index of the last such item, or nil.",
		Example: `findLastIndex([1, 2, 3], # > 1)`, Result: `2`,
		parameters: judging, gives: kindNumber, loop: lastTrue, call: foundIndex,
	},
	{
		Name: "map", Doc: "The value of the expression for each item.",
		Example: `map(object.spec.ports, .name)`, Result: `["http","https"]`,
		parameters: []parameter{{"list", aList, judged}, {"expression", anyValue, passed}}, gives: kindList, loop: everyResult,
		call: func(_ *machine, a arguments) (any, error) { return a[1], nil },
	},
	{
		Name: "sum", Doc: "The total of the items, or of the expression for each.",
		Example: `sum(object.spec.ports, .port)`, Result: `523`,
		parameters: []parameter{{"list", aList, judged}, {"expression?", aNumber, shown}}, gives: kindNumber, loop: everyResult,
		call: func(_ *machine, a arguments) (any, error) { return total(a.list(1)) },
	},
	{
		Name: "groupBy", Doc: "A map from each key, as text, to the items that have it.",
		Example: `groupBy([1, 2, 3], # % 2)`, Result: `{"0":[2],"1":[1,3]}`,
		parameters: []parameter{{"list", aList, grouped}, {"key", aScalar, shown}}, gives: kindMap, loop: everyResult,
		call: groupBy,
	},
	{
		Name: "sortBy", Doc: "The items in the order of a key. Equal ones keep their order. `order` is `\"asc\"` or `\"desc\"`.",
		Example: `sortBy(object.spec.ports, .port, "desc")[0].name`, Result: `"https"`,
		parameters: []parameter{{"list", aList, passed}, {"key", anOperand, judged}, {"order?", anOrder, judged}},
		gives:      kindList, holds: holdsItems, loop: everyResult,
		call: func(m *machine, a arguments) (any, error) { return m.sort(a.list(0), a.list(1), optional(a, 2, false)) },
	},
	{
		Name: "reduce", Doc: "Folds a list: `#acc` is the result so far. It starts as `initial`, or else as the first item.",
		Example: `reduce([1, 2, 3], #acc * #, 10)`, Result: `60`,
		parameters: []parameter{{"list", aList, seeding}, {"expression", anyValue, copied}, {"initial?", anyValue, copied}},
		loop:       folding,
		call:       func(_ *machine, a arguments) (any, error) { return a[1], nil },
	},
}

var (
	judging  = []parameter{{"list", aList, judged}, {"predicate", aBool, judged}}
	choosing = []parameter{{"list", aList, passed}, {"predicate", aBool, judged}}
)

func noneFound(_ *machine, a arguments) (any, error) { return a[1] == nil, nil }

func foundIndex(_ *machine, a arguments) (any, error) {
	if i, found := a[1].(int); found {
		return int64(i), nil
	}
	return nil, nil
}

func foundItem(_ *machine, a arguments) (any, error) {
	if i, found := a[1].(int); found {
		return a.list(0)[i], nil
	}
	return nil, nil
}

func countTrue(results []any) int {
	count := 0
	for _, holds := range results {
		if holds == true {
			count++
		}
	}
	return count
}

func groupBy(m *machine, a arguments) (any, error) {
	groups := map[string]any{}
	for i, key := range a.list(1) {
		m.spend(stepsPerEntry)
		m.scan(len(key.(string)))
		items, _ := groups[key.(string)].([]any)
		groups[key.(string)] = append(items, a.list(0)[i])
	}
	return groups, nil
}

func grouped(u use) (needs, shows *fields.Set) { return nil, u.demand.AnyChild() }

// seeding is the list of reduce, whose first item is the first result unless another is given.
func seeding(u use) (needs, shows *fields.Set) {
	if len(u.call.args) == 2 {
		return copied(u)
	}
	return nil, nil
}
