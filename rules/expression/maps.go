package expression

import (
	"errors"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

var mapFunctions = []*Function{
	{
		Name:       "keys",
		Doc:        "The keys, sorted.",
		Example:    `keys({b: 1, a: 2})`,
		Result:     `["a","b"]`,
		parameters: []parameter{{name: "map", accepts: aMap, flow: keysFlow}},
		returns:    kindList,
		call:       listEntries(func(key string, _ any) any { return key }),
	},
	{
		Name:       "values",
		Doc:        "The values, in the order of their keys.",
		Example:    `values({b: 1, a: 2})`,
		Result:     `[2,1]`,
		parameters: []parameter{{name: "map", accepts: aMap, flow: disclosesAll}},
		returns:    kindList,
		call:       listEntries(func(_ string, value any) any { return value }),
	},
	{
		Name:       "toPairs",
		Doc:        "A `[key, value]` list for each entry, sorted by key.",
		Example:    `toPairs({a: 1})`,
		Result:     `[["a",1]]`,
		parameters: []parameter{{name: "map", accepts: aMap, flow: disclosesAll}},
		returns:    kindList,
		call:       listEntries(func(key string, value any) any { return []any{key, value} }),
	},
	{
		Name:       "fromPairs",
		Doc:        "A map built from `[key, value]` lists. If a key is repeated, the last value wins.",
		Example:    `fromPairs(map(object.spec.ports, [.name, .port]))`,
		Result:     `{"http":80,"https":443}`,
		parameters: []parameter{{name: "list", accepts: aList, flow: fromPairsFlow}},
		returns:    kindMap,
		makesKeys:  true,
		call:       fromPairs,
	},
	{
		Name: "merge",
		Doc: "The maps merged from left to right, as in a JSON merge patch: nested maps are merged, " +
			"lists are replaced, and a nil value removes its key.",
		Example:    `merge({a: {x: 1}, b: 2}, {a: {y: 2}, b: nil})`,
		Result:     `{"a":{"x":1,"y":2}}`,
		parameters: []parameter{{name: "maps...", accepts: aMap, flow: passesThrough}},
		returns:    kindMap,
		call: func(m *machine, a arguments) (any, error) {
			merged := map[string]any{}
			for i := range a {
				m.merge(merged, a.entries(i), 0)
			}
			return merged, nil
		},
	},
	mergeByFunction,
	{
		Name:    "pick",
		Doc:     "The map with only those keys. Pass the keys as separate arguments or in lists.",
		Example: `pick(object.metadata, ["name", "missing"])`,
		Result:  `{"name":"shop"}`,
		parameters: []parameter{
			{name: "map", accepts: aMap, flow: pickFlow},
			{name: "keys...", accepts: someKeys, flow: readsShape},
		},
		returns: kindMap,
		call: func(m *machine, a arguments) (any, error) {
			kept := map[string]any{}
			m.chargeWalk([]any(a[1:]))
			for _, key := range m.flatten(nil, a[1:], 0) {
				if value, ok := a.entries(0)[key.(string)]; ok {
					kept[key.(string)] = value
				}
			}
			return kept, nil
		},
	},
	{
		Name:    "omit",
		Doc:     "The map without those keys.",
		Example: `omit({a: 1, b: 2}, "a")`,
		Result:  `{"b":2}`,
		parameters: []parameter{
			{name: "map", accepts: aMap, flow: passesThrough},
			{name: "keys...", accepts: someKeys, flow: readsShape},
		},
		returns: kindMap,
		call: func(m *machine, a arguments) (any, error) {
			kept := m.newMap(len(a.entries(0)))
			for key, value := range a.entries(0) {
				m.chargeRead(len(key))
				kept[key] = value
			}
			m.chargeWalk([]any(a[1:]))
			for _, key := range m.flatten(nil, a[1:], 0) {
				delete(kept, key.(string))
			}
			return kept, nil
		},
	},
	{
		Name: "deepValues",
		Doc: "The non-nil values at any of the paths, starting from every map that is nested anywhere in the value. " +
			"Write the paths as for `changed`.",
		Example: `deepValues([{ref: {name: "a"}}, {x: {ref: {name: "b"}}}], "ref.name")`,
		Result:  `["a","b"]`,
		parameters: []parameter{
			{name: "value", accepts: anyValue, flow: disclosesAll},
			{name: "paths...", accepts: aPath, flow: readsShape},
		},
		returns: kindList,
		call: func(m *machine, a arguments) (any, error) {
			m.chargeWrite(m.chargeWalk(a[0]) * len(a) / 4)
			return deepValues([]any{}, a[0], a[1:]), nil
		},
	},
}

// deepValues appends the value at each path, starting from every map that is nested anywhere in v.
func deepValues(found []any, v any, paths []any) []any {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			found = deepValues(found, item, paths)
		}
	case map[string]any:
		for _, path := range paths {
			if value := path.(fields.Path).Get(v); value != nil {
				found = append(found, value)
			}
		}
		for _, key := range jsonvalue.SortedKeys(v) {
			found = deepValues(found, v[key], paths)
		}
	}
	return found
}

// listEntries builds a function that returns one list item for each entry of a map, in key order.
func listEntries(item func(key string, value any) any) implementation {
	return func(m *machine, a arguments) (any, error) {
		entries := a.entries(0)
		m.charge(len(entries) * stepsPerEntry)
		items := m.newList(len(entries))
		for _, key := range jsonvalue.SortedKeys(entries) {
			m.chargeRead(len(key))
			items = append(items, item(key, entries[key]))
		}
		return items, nil
	}
}

// keysFlow reads the whole map, but discloses none of its fields. It still discloses the shape, because the keys may
// have been parsed from a string in a Secret, as in keys(fromJSON(secret(...))).
func keysFlow(argumentUse) (reads, discloses *fields.Set) { return fields.All(), shape }

func fromPairs(m *machine, a arguments) (any, error) {
	entries := m.newMap(len(a.list(0)))
	for _, item := range a.list(0) {
		pair, _ := item.([]any)
		if len(pair) != 2 {
			return nil, errors.New("an item is not a list of a key and a value")
		}
		if err := m.setEntry(entries, pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// fromPairsFlow applies to each pair whatever is demanded of any value in the resulting map.
func fromPairsFlow(u argumentUse) (reads, discloses *fields.Set) {
	return nil, fields.Union(shape, u.demand.AnyChild())
}

// merge applies src to dst as a JSON merge patch does. It copies the maps of src instead of sharing them, so it is safe
// to modify the maps that are nested in dst.
func (m *machine) merge(dst, src map[string]any, depth int) {
	if depth > maxDepth {
		panic(errDepth)
	}
	m.charge(len(src) * stepsPerEntry)
	for key, value := range src {
		m.chargeRead(len(key))
		switch value := value.(type) {
		case nil:
			delete(dst, key)
		case map[string]any:
			inner, ok := dst[key].(map[string]any)
			if !ok {
				inner = make(map[string]any, len(value))
				dst[key] = inner
			}
			m.merge(inner, value, depth+1)
		default:
			dst[key] = value
		}
	}
}

// pickFlow narrows the demand to the picked keys, if they are constants.
func pickFlow(u argumentUse) (reads, discloses *fields.Set) {
	keys, ok := u.constantKeys(1)
	if !ok {
		return passesThrough(u)
	}
	sets := []*fields.Set{shape}
	for _, key := range keys {
		sets = append(sets, fields.Under(fields.Path{key}, u.demand.Child(key)))
	}
	return nil, fields.Union(sets...)
}
