package expression

import (
	"fmt"
	"unicode/utf8"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// index implements value[key] for lists and maps. The result is nil if either is nil or the entry does not exist.
func index(m *machine, a arguments) (any, error) {
	if a[0] == nil || a[1] == nil {
		return nil, nil
	}
	switch in := a[0].(type) {
	case []any:
		i, ok := jsonvalue.AsInt(a[1])
		if !ok {
			return nil, fmt.Errorf("the index of a list %w", jsonvalue.TypeError(a[1], "a whole number"))
		}
		return itemAt(in, i), nil
	case map[string]any:
		key, ok := a[1].(string)
		if !ok {
			return nil, fmt.Errorf("the key of a map %w; convert it with string", jsonvalue.TypeError(a[1], "text"))
		}
		m.chargeRead(len(key))
		return in[key], nil
	}
	return nil, fmt.Errorf("%s has no items", jsonvalue.TypeName(a[0]))
}

// itemAt returns an item of a list, or nil if i is out of range. A negative i counts from the end.
func itemAt(list []any, i int64) any {
	if i < 0 {
		i += int64(len(list))
	}
	if i < 0 || i >= int64(len(list)) {
		return nil
	}
	return list[i]
}

// indexFlow narrows the demand to one key if the key is a constant, and passes it through for a list. A computed key
// may name any entry of a map, so then the whole map is needed.
func indexFlow(u argumentUse) (reads, discloses *fields.Set) {
	at := u.call.args[1]
	if key, ok := at.value.(string); ok {
		return nil, fields.Under(fields.Path{key}, u.demand)
	}
	if at.kind == kindNumber || u.isList(u.call.args[0]) {
		return nil, u.demand
	}
	return nil, fields.All()
}

// slice implements value[from:to] for lists and strings. Negative bounds count from the end, and bounds that are out of
// range are clamped. A string is sliced by characters, unless it is not valid UTF-8.
func slice(m *machine, a arguments) (any, error) {
	bounds := func(length int) (from, to int64) {
		clamp := func(i int64) int64 {
			if i < 0 {
				i += int64(length)
			}
			return min(max(i, 0), int64(length))
		}
		from = clamp(a.integer(1))
		return from, max(from, clamp(optional(a, 2, int64(length))))
	}
	switch v := a[0].(type) {
	case nil:
		return nil, nil
	case []any:
		from, to := bounds(len(v))
		return v[from:to:to], nil
	case string:
		m.chargeWrite(len(v))
		if utf8.RuneCountInString(v) == len(v) || !utf8.ValidString(v) {
			from, to := bounds(len(v))
			return v[from:to], nil
		}
		runes := []rune(v)
		from, to := bounds(len(runes))
		return string(runes[from:to]), nil
	}
	return nil, fmt.Errorf("%s cannot be sliced", jsonvalue.TypeName(a[0]))
}
