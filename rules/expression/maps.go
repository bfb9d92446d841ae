package expression

import (
	"errors"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

var mapFunctions = []*Function{
	{
		Name: "keys", Doc: "The keys, sorted.", Example: `keys({b: 1, a: 2})`, Result: `["a","b"]`,
		parameters: []parameter{{"map", aMap, listedKeys}}, gives: kindList,
		call: listEntries(func(key string, _ any) any { return key }),
	},
	{
		Name: "values", Doc: "The values, in the order of their keys.", Example: `values({b: 1, a: 2})`, Result: `[2,1]`,
		parameters: []parameter{{"map", aMap, copied}}, gives: kindList,
		call: listEntries(func(_ string, value any) any { return value }),
	},
	{
		Name: "toPairs", Doc: "A `[key, value]` list for each key, sorted.", Example: `toPairs({a: 1})`, Result: `[["a",1]]`,
		parameters: []parameter{{"map", aMap, copied}}, gives: kindList,
		call: listEntries(func(key string, value any) any { return []any{key, value} }),
	},
	{
		Name: "fromPairs", Doc: "A map from `[key, value]` lists. The last of equal keys wins.",
		Example: `fromPairs(map(object.spec.ports, [.name, .port]))`, Result: `{"http":80,"https":443}`,
		parameters: []parameter{{"list", aList, paired}}, gives: kindMap, call: fromPairs,
	},
	{
		Name:    "merge",
		Doc:     "Lays each map over those before it. Maps merge deeply, lists are replaced, and a nil value removes its key.",
		Example: `merge({a: {x: 1}, b: 2}, {a: {y: 2}, b: nil})`, Result: `{"a":{"x":1,"y":2}}`,
		parameters: []parameter{{"maps...", aMap, passed}}, gives: kindMap,
		call: func(m *machine, a arguments) (any, error) {
			merged := map[string]any{}
			for i := range a {
				m.merge(merged, a.entries(i), 0)
			}
			return merged, nil
		},
	},
	{
		Name: "pick", Doc: "A map with only those keys, given one by one or in lists.",
		Example: `pick(object.metadata, ["name", "missing"])`, Result: `{"name":"shop"}`,
		parameters: []parameter{{"map", aMap, picked}, {"keys...", someKeys, judged}}, gives: kindMap,
		call: func(m *machine, a arguments) (any, error) {
			kept := map[string]any{}
			m.measure([]any(a[1:]))
			for _, key := range m.flatten(nil, a[1:], 0) {
				if value, ok := a.entries(0)[key.(string)]; ok {
					kept[key.(string)] = value
				}
			}
			return kept, nil
		},
	},
	{
		Name: "omit", Doc: "A map without those keys.", Example: `omit({a: 1, b: 2}, "a")`, Result: `{"b":2}`,
		parameters: []parameter{{"map", aMap, passed}, {"keys...", someKeys, judged}}, gives: kindMap,
		call: func(m *machine, a arguments) (any, error) {
			kept := m.newMap(len(a.entries(0)))
			for key, value := range a.entries(0) {
				m.scan(len(key))
				kept[key] = value
			}
			m.measure([]any(a[1:]))
			for _, key := range m.flatten(nil, a[1:], 0) {
				delete(kept, key.(string))
			}
			return kept, nil
		},
	},
	{
		Name: "deepValues", Doc: "Every value, but nil, that lies at one of the paths below a map at any depth. Paths are written as for `changed`.",
		Example: `deepValues([{ref: {name: "a"}}, {x: {ref: {name: "b"}}}], "ref.name")`, Result: `["a","b"]`,
		parameters: []parameter{{"value", anyValue, copied}, {"paths...", aPath, judged}}, gives: kindList,
		call: func(m *machine, a arguments) (any, error) {
			m.write(m.measure(a[0]) * len(a) / 4)
			return deepValues([]any{}, a[0], a[1:]), nil
		},
	},
}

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

func listEntries(item func(key string, value any) any) implementation {
	return func(m *machine, a arguments) (any, error) {
		entries := a.entries(0)
		m.spend(len(entries) * stepsPerEntry)
		items := m.newList(len(entries))
		for _, key := range jsonvalue.SortedKeys(entries) {
			m.scan(len(key))
			items = append(items, item(key, entries[key]))
		}
		return items, nil
	}
}

// listedKeys shows no field of a map. It does show what the keys were made of, such as a text that was parsed.
func listedKeys(use) (needs, shows *fields.Set) { return fields.All(), shape }

func fromPairs(m *machine, a arguments) (any, error) {
	entries := m.newMap(len(a.list(0)))
	for _, item := range a.list(0) {
		pair, _ := item.([]any)
		if len(pair) != 2 {
			return nil, errors.New("an item is not a list of a key and a value")
		}
		if err := m.put(entries, pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func paired(u use) (needs, shows *fields.Set) { return nil, fields.Union(shape, u.demand.AnyChild()) }

// merge lays src over dst. Every map that dst holds outside lists was made here, so it may be changed.
func (m *machine) merge(dst, src map[string]any, depth int) {
	if depth > maxDepth {
		panic(errDepth)
	}
	m.spend(len(src) * stepsPerEntry)
	for key, value := range src {
		m.scan(len(key))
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

func picked(u use) (needs, shows *fields.Set) {
	keys, ok := u.constantKeys(1)
	if !ok {
		return passed(u)
	}
	sets := []*fields.Set{shape}
	for _, key := range keys {
		sets = append(sets, fields.Under(fields.Path{key}, u.demand.Child(key)))
	}
	return nil, fields.Union(sets...)
}
