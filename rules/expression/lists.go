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
		Name: "len", Doc: "The number of items in a list, keys in a map or characters in a text. 0 for nil.",
		Example: `len(object.spec.ports)`, Result: `2`,
		parameters: []parameter{{"value", anyValue, counted}}, gives: kindNumber, call: length,
	},
	{
		Name: "first", Doc: "The first item, or nil.", Example: `first([1, 2])`, Result: `1`,
		parameters: oneList, holds: holdsItem,
		call: func(_ *machine, a arguments) (any, error) { return itemAt(a.list(0), 0), nil },
	},
	{
		Name: "last", Doc: "The last item, or nil.", Example: `last([1, 2])`, Result: `2`,
		parameters: oneList, holds: holdsItem,
		call: func(_ *machine, a arguments) (any, error) { return itemAt(a.list(0), -1), nil },
	},
	{
		Name: "get", Doc: "The same as `value[key]`.", Example: `get([1, 2], 5)`, Result: `null`,
		parameters: []parameter{{"value", anyValue, indexed}, {"key", anyValue, judged}}, holds: holdsItem, call: index,
	},
	{
		Name: "take", Doc: "The first items, at most that many.", Example: `take([1, 2, 3], 2)`, Result: `[1,2]`,
		parameters: []parameter{{"list", aList, passed}, {"count", aCount, judged}}, gives: kindList, holds: holdsItems,
		call: func(_ *machine, a arguments) (any, error) {
			return slices.Clip(a.list(0)[:min(a.integer(1), int64(len(a.list(0))))]), nil
		},
	},
	{
		Name: "reverse", Doc: "The items, last first.", Example: `reverse([1, 2])`, Result: `[2,1]`,
		parameters: oneList, gives: kindList, holds: holdsItems,
		call: func(m *machine, a arguments) (any, error) {
			reversed := append(m.newList(len(a.list(0))), a.list(0)...)
			slices.Reverse(reversed)
			return reversed, nil
		},
	},
	{
		Name: "sort", Doc: "Numbers or texts in order. `order` is `\"asc\"` or `\"desc\"`.",
		Example: `sort(["b", "a"])`, Result: `["a","b"]`,
		parameters: []parameter{{"list", aList, shown}, {"order?", anOrder, judged}}, gives: kindList,
		call: func(m *machine, a arguments) (any, error) { return m.sort(a.list(0), a.list(0), optional(a, 1, false)) },
	},
	{
		Name: "uniq", Doc: "The items without repeats, in their order.", Example: `uniq([2, 1, 2])`, Result: `[2,1]`,
		parameters: []parameter{{"list", aList, deduplicated}}, gives: kindList, holds: holdsItems, call: uniq,
	},
	{
		Name: "concat", Doc: "The items of all the lists.", Example: `concat([1], nil, [2])`, Result: `[1,2]`,
		parameters: []parameter{{"lists...", aList, passed}}, gives: kindList, holds: holdsAllItems,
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
		Name: "flatten", Doc: "The items of nested lists, at any depth, as one list.",
		Example: `flatten([1, [2, [3]]])`, Result: `[1,2,3]`,
		parameters: oneList, gives: kindList,
		call: func(m *machine, a arguments) (any, error) { return m.flatten([]any{}, a.list(0), 0), nil },
	},
}

var (
	oneList = []parameter{{"list", aList, passed}}

	// anOrder gives whether the order is descending.
	anOrder = &valueType{convert: func(v any) (any, error) {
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
		m.scan(len(v))
		return int64(utf8.RuneCountInString(v)), nil
	case []any:
		return int64(len(v)), nil
	case map[string]any:
		return int64(len(v)), nil
	}
	return nil, fmt.Errorf("%s has no length", jsonvalue.TypeName(a[0]))
}

// counted needs all of what may be a map, because a shape does not hold a map's keys.
func counted(u use) (needs, shows *fields.Set) {
	if arg := u.call.args[0]; arg.kind.scalar() || u.isList(arg) {
		return nil, nil
	}
	return fields.All(), nil
}

func deduplicated(u use) (needs, shows *fields.Set) { return fields.All(), u.demand }

func uniq(m *machine, a arguments) (any, error) {
	m.write(m.measure(a[0]))
	kept, seen := m.newList(len(a.list(0))), map[string]bool{}
	var encoded []byte
	for _, item := range a.list(0) {
		if encoded = jsonvalue.AppendCanonical(encoded[:0], item); !seen[string(encoded)] {
			seen[string(encoded)] = true
			kept = append(kept, item)
		}
	}
	return kept, nil
}

func (m *machine) flatten(flat, list []any, depth int) []any {
	if depth > maxDepth {
		panic(errDepth)
	}
	m.spend(len(list) * stepsPerItem)
	for _, item := range list {
		if inner, ok := item.([]any); ok {
			flat = m.flatten(flat, inner, depth+1)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

// sort returns the items in the order of their keys, stably.
func (m *machine) sort(items, keys []any, descending bool) ([]any, error) {
	m.spend(len(items) * bits.Len(uint(len(items))) / 2)
	positions := make([]int, len(items))
	for i, key := range keys {
		if _, err := m.compare(keys[0], key); err != nil {
			return nil, err
		}
		positions[i] = i
	}
	slices.SortFunc(positions, func(i, j int) int {
		order, _ := m.compare(keys[i], keys[j]) // all are of one type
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
