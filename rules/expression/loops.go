package expression

import "windvane.dev/windvane/rules/fields"

// loopFunctions evaluate their second argument for each item of the first. The implementations receive the list in a[0]
// and the result of the iteration in a[1]; see the type loop.
var loopFunctions = []*Function{
	{
		Name:       "all",
		Doc:        "True if the predicate is true for every item, or if the list is empty.",
		Example:    `all(object.spec.ports, .port < 1024)`,
		Result:     `true`,
		parameters: predicateParams,
		returns:    kindBool,
		loop:       firstFalse,
		call:       noneFound,
	},
	{
		Name:       "any",
		Doc:        "True if the predicate is true for at least one item.",
		Example:    `any(object.spec.ports, .name == "https")`,
		Result:     `true`,
		parameters: predicateParams,
		returns:    kindBool,
		loop:       firstTrue,
		call:       func(_ *machine, a arguments) (any, error) { return a[1] != nil, nil },
	},
	{
		Name:       "none",
		Doc:        "True if the predicate is true for no item.",
		Example:    `none(object.spec.ports, .port == 22)`,
		Result:     `true`,
		parameters: predicateParams,
		returns:    kindBool,
		loop:       firstTrue,
		call:       noneFound,
	},
	{
		Name:       "one",
		Doc:        "True if the predicate is true for exactly one item.",
		Example:    `one([1, 2, 3], # > 1)`,
		Result:     `false`,
		parameters: predicateParams,
		returns:    kindBool,
		loop:       allResults,
		call:       func(_ *machine, a arguments) (any, error) { return countTrue(a.list(1)) == 1, nil },
	},
	{
		Name: "count",
		Doc: "The number of items for which the predicate is true. Without a predicate, " +
			"the number of items that are true.",
		Example: `count([1, 2, 3], # > 1)`,
		Result:  `2`,
		parameters: []parameter{
			{name: "list", accepts: aList, flow: readsShape},
			{name: "predicate?", accepts: aBool, flow: readsShape},
		},
		returns: kindNumber,
		loop:    allResults,
		call:    func(_ *machine, a arguments) (any, error) { return int64(countTrue(a.list(1))), nil },
	},
	{
		Name:       "filter",
		Doc:        "The items for which the predicate is true.",
		Example:    `filter([1, 2, 3], # > 1)`,
		Result:     `[2,3]`,
		parameters: selectionParams,
		returns:    kindList,
		resultFrom: fromSublist,
		loop:       allResults,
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
		Name:       "find",
		Doc:        "The first item for which the predicate is true, or nil.",
		Example:    `find(object.spec.ports, .name == "https").port`,
		Result:     `443`,
		parameters: selectionParams,
		resultFrom: fromItem,
		loop:       firstTrue,
		call:       foundItem,
	},
	{
		Name:       "findLast",
		Doc:        "The last item for which the predicate is true, or nil.",
		Example:    `findLast([1, 2, 3], # < 3)`,
		Result:     `2`,
		parameters: selectionParams,
		resultFrom: fromItem,
		loop:       lastTrue,
		call:       foundItem,
	},
	{
		Name:       "findIndex",
		Doc:        "The index of the first item for which the predicate is true, or nil.",
		Example:    `findIndex([1, 2, 3], # > 1)`,
		Result:     `1`,
		parameters: predicateParams,
		returns:    kindNumber,
		loop:       firstTrue,
		call:       foundIndex,
	},
	{
		Name:       "findLastIndex",
		Doc:        "The index of the last item for which the predicate is true, or nil.",
		Example:    `findLastIndex([1, 2, 3], # > 1)`,
		Result:     `2`,
		parameters: predicateParams,
		returns:    kindNumber,
		loop:       lastTrue,
		call:       foundIndex,
	},
	{
		Name:    "map",
		Doc:     "A list with the value of the expression for each item.",
		Example: `map(object.spec.ports, .name)`,
		Result:  `["http","https"]`,
		parameters: []parameter{
			{name: "list", accepts: aList, flow: readsShape},
			{name: "expression", accepts: anyValue, flow: passesThrough},
		},
		returns: kindList,
		loop:    allResults,
		call:    func(_ *machine, a arguments) (any, error) { return a[1], nil },
	},
	{
		Name:    "sum",
		Doc:     "The sum of the items, or of the expression's value for each item.",
		Example: `sum(object.spec.ports, .port)`,
		Result:  `523`,
		parameters: []parameter{
			{name: "list", accepts: aList, flow: readsShape},
			{name: "expression?", accepts: aNumber, flow: disclosesShape},
		},
		returns: kindNumber,
		loop:    allResults,
		call:    func(_ *machine, a arguments) (any, error) { return total(a.list(1)) },
	},
	{
		Name:    "groupBy",
		Doc:     "A map from each key, converted to a string, to the list of items with that key.",
		Example: `groupBy([1, 2, 3], # % 2)`,
		Result:  `{"0":[2],"1":[1,3]}`,
		parameters: []parameter{
			{name: "list", accepts: aList, flow: groupByFlow},
			{name: "key", accepts: aScalar, flow: disclosesShape},
		},
		returns:   kindMap,
		loop:      allResults,
		makesKeys: true,
		call:      groupBy,
	},
	{
		Name:    "sortBy",
		Doc:     "The items sorted by a key. The sort is stable. `order` is `\"asc\"` (the default) or `\"desc\"`.",
		Example: `sortBy(object.spec.ports, .port, "desc")[0].name`,
		Result:  `"https"`,
		parameters: []parameter{
			{name: "list", accepts: aList, flow: passesThrough},
			{name: "key", accepts: aNumberOrText, flow: readsShape},
			{name: "order?", accepts: anOrder, flow: readsShape},
		},
		returns:    kindList,
		resultFrom: fromSublist,
		loop:       allResults,
		call: func(m *machine, a arguments) (any, error) {
			return m.sort(a.list(0), a.list(1), optional(a, 2, false))
		},
	},
	{
		Name: "reduce",
		Doc: "The list reduced to one value. In the expression, `#acc` is the result so far. " +
			"It starts as `initial`, or else as the first item.",
		Example: `reduce([1, 2, 3], #acc * #, 10)`,
		Result:  `60`,
		parameters: []parameter{
			{name: "list", accepts: aList, flow: reduceFlow},
			{name: "expression", accepts: anyValue, flow: disclosesAll},
			{name: "initial?", accepts: anyValue, flow: disclosesAll},
		},
		loop: accumulate,
		call: func(_ *machine, a arguments) (any, error) { return a[1], nil },
	},
}

var (
	predicateParams = []parameter{
		{name: "list", accepts: aList, flow: readsShape},
		{name: "predicate", accepts: aBool, flow: readsShape},
	}
	selectionParams = []parameter{
		{name: "list", accepts: aList, flow: passesThrough},
		{name: "predicate", accepts: aBool, flow: readsShape},
	}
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
		m.charge(stepsPerEntry)
		m.chargeRead(len(key.(string)))
		items, _ := groups[key.(string)].([]any)
		groups[key.(string)] = append(items, a.list(0)[i])
	}
	return groups, nil
}

// groupByFlow applies to the items whatever is demanded of any group.
func groupByFlow(u argumentUse) (reads, discloses *fields.Set) { return nil, u.demand.AnyChild() }

// reduceFlow is the flow of the list of reduce. Without an initial value, the first item becomes #acc, so any part of
// it can reach the result.
func reduceFlow(u argumentUse) (reads, discloses *fields.Set) {
	if len(u.call.args) == 2 {
		return disclosesAll(u)
	}
	return nil, nil
}
