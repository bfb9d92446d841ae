package expression

import (
	"fmt"
	"math/bits"
	"slices"
	"unicode/utf8"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

var listFunctions = []*Function{
	{
		Name:       "len",
		Doc:        "The number of items in a list, keys in a map or characters in a string. It is 0 for nil.",
		Example:    `len(object.spec.ports)`,
		Result:     `2`,
		parameters: []parameter{{name: "value", accepts: anyValue, flow: lenFlow}},
		returns:    kindNumber,
		call:       length,
	},
	{
		Name:       "first",
		Doc:        "The first item, or nil.",
		Example:    `first([1, 2])`,
		Result:     `1`,
		parameters: listParam,
		resultFrom: fromItem,
		call:       func(_ *machine, a arguments) (any, error) { return itemAt(a.list(0), 0), nil },
	},
	{
		Name:       "last",
		Doc:        "The last item, or nil.",
		Example:    `last([1, 2])`,
		Result:     `2`,
		parameters: listParam,
		resultFrom: fromItem,
		call:       func(_ *machine, a arguments) (any, error) { return itemAt(a.list(0), -1), nil },
	},
	{
		Name:    "get",
		Doc:     "The same as `value[key]`.",
		Example: `get([1, 2], 5)`,
		Result:  `null`,
		parameters: []parameter{
			{name: "value", accepts: anyValue, flow: indexFlow},
			{name: "key", accepts: anyValue, flow: readsShape},
		},
		resultFrom: fromItem,
		call:       index,
	},
	{
		Name:    "take",
		Doc:     "The first `count` items, or all items if there are fewer.",
		Example: `take([1, 2, 3], 2)`,
		Result:  `[1,2]`,
		parameters: []parameter{
			{name: "list", accepts: aList, flow: passesThrough},
			{name: "count", accepts: aCount, flow: readsShape},
		},
		returns:    kindList,
		resultFrom: fromSublist,
		call: func(_ *machine, a arguments) (any, error) {
			return slices.Clip(a.list(0)[:min(a.integer(1), int64(len(a.list(0))))]), nil
		},
	},
	{
		Name:       "reverse",
		Doc:        "The items in reverse order.",
		Example:    `reverse([1, 2])`,
		Result:     `[2,1]`,
		parameters: listParam,
		returns:    kindList,
		resultFrom: fromSublist,
		call: func(m *machine, a arguments) (any, error) {
			reversed := append(m.newList(len(a.list(0))), a.list(0)...)
			slices.Reverse(reversed)
			return reversed, nil
		},
	},
	{
		Name:    "sort",
		Doc:     "The numbers or strings, sorted. `order` is `\"asc\"` (the default) or `\"desc\"`.",
		Example: `sort(["b", "a"])`,
		Result:  `["a","b"]`,
		parameters: []parameter{
			{name: "list", accepts: aList, flow: disclosesShape},
			{name: "order?", accepts: anOrder, flow: readsShape},
		},
		returns: kindList,
		call: func(m *machine, a arguments) (any, error) {
			return m.sort(a.list(0), a.list(0), optional(a, 1, false))
		},
	},
	{
		Name:       "uniq",
		Doc:        "The items without duplicates, in their original order.",
		Example:    `uniq([2, 1, 2])`,
		Result:     `[2,1]`,
		parameters: []parameter{{name: "list", accepts: aList, flow: uniqFlow}},
		returns:    kindList,
		resultFrom: fromSublist,
		call:       uniq,
	},
	{
		Name:       "concat",
		Doc:        "One list with the items of all the lists.",
		Example:    `concat([1], nil, [2])`,
		Result:     `[1,2]`,
		parameters: []parameter{{name: "lists...", accepts: aList, flow: passesThrough}},
		returns:    kindList,
		resultFrom: fromConcatenation,
		call: func(m *machine, a arguments) (any, error) {
			count := 0
			for i := range a {
				count += len(a.list(i))
			}
			all := m.newList(count)
			for i := range a {
				all = append(all, a.list(i)...)
			}
			return all, nil
		},
	},
	{
		Name:       "flatten",
		Doc:        "The items of nested lists, at any depth, as one list.",
		Example:    `flatten([1, [2, [3]]])`,
		Result:     `[1,2,3]`,
		parameters: listParam,
		returns:    kindList,
		call:       func(m *machine, a arguments) (any, error) { return m.flatten([]any{}, a.list(0), 0), nil },
	},
}

var (
	listParam = []parameter{{name: "list", accepts: aList, flow: passesThrough}}

	// anOrder accepts "asc" or "desc", and converts it to a boolean that is true for descending order.
	anOrder = &argType{convert: func(v any) (any, error) {
		if v != "asc" && v != "desc" {
			return nil, invalid(`"asc" or "desc"`, nil)
		}
		return v == "desc", nil
	}}
)

func length(m *machine, a arguments) (any, error) {
	switch v := a[0].(type) {
	case nil:
		return int64(0), nil
	case string:
		m.chargeRead(len(v))
		return int64(utf8.RuneCountInString(v)), nil
	case []any:
		return int64(len(v)), nil
	case map[string]any:
		return int64(len(v)), nil
	}
	return nil, fmt.Errorf("%s has no length", jsonvalue.TypeName(a[0]))
}

// lenFlow reads the whole argument if it may be a map. Projection keeps the length of a list, but it drops the keys of
// a map that nothing reads.
func lenFlow(u argumentUse) (reads, discloses *fields.Set) {
	if arg := u.call.args[0]; arg.kind.scalar() || u.isList(arg) {
		return nil, nil
	}
	return fields.All(), nil
}

// uniqFlow reads every field, because any of them can make two items different.
func uniqFlow(u argumentUse) (reads, discloses *fields.Set) { return fields.All(), u.demand }

func uniq(m *machine, a arguments) (any, error) {
	m.chargeWrite(m.chargeWalk(a[0]))
	kept := m.newList(len(a.list(0)))
	seen := map[string]bool{}
	var encoded []byte
	for _, item := range a.list(0) {
		encoded = jsonvalue.AppendCanonical(encoded[:0], item)
		if !seen[string(encoded)] {
			seen[string(encoded)] = true
			kept = append(kept, item)
		}
	}
	return kept, nil
}

// flatten appends the items of list to flat, and recurses into those that are lists.
func (m *machine) flatten(flat, list []any, depth int) []any {
	if depth > maxDepth {
		panic(errDepth)
	}
	m.charge(len(list) * stepsPerItem)
	for _, item := range list {
		if inner, ok := item.([]any); ok {
			flat = m.flatten(flat, inner, depth+1)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

// sort returns the items in the order of their keys, where keys[i] belongs to items[i]. The sort is stable.
func (m *machine) sort(items, keys []any, descending bool) ([]any, error) {
	m.charge(len(items) * bits.Len(uint(len(items))) / 2)
	positions := make([]int, len(items))
	for i, key := range keys {
		if _, err := m.compare(keys[0], key); err != nil {
			return nil, err
		}
		positions[i] = i
	}
	slices.SortFunc(positions, func(i, j int) int {
		order, _ := m.compare(keys[i], keys[j]) // The loop above has checked that the keys are comparable.
		switch {
		case order == 0:
			return i - j
		case descending:
			return -order
		}
		return order
	})
	sorted := m.newList(len(items))
	for _, i := range positions {
		sorted = append(sorted, items[i])
	}
	return sorted, nil
}
