package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// operators holds what is written with signs. They are functions with no name.
var operators = map[string]*Function{
	"unary !":   negation,
	"unary not": negation,
	"unary +":   unary(func(v any) (any, error) { return v, nil }),
	"unary -":   unary(func(v any) (any, error) { return subtract(int64(0), v) }),

	"+":  binary(anOperand, shown, kindScalar, plus),
	"-":  arithmetic(subtract),
	"*":  arithmetic(multiply),
	"/":  arithmetic(divide),
	"**": arithmetic(power),
	"^":  arithmetic(power),
	"%":  binary(anInteger, shown, kindNumber, remainder),
	"..": binary(anInteger, shown, kindList, span),

	"==": binary(anyValue, compared, kindBool, func(m *machine, a arguments) (any, error) { return m.equal(a[0], a[1]), nil }),
	"!=": binary(anyValue, compared, kindBool, func(m *machine, a arguments) (any, error) { return !m.equal(a[0], a[1]), nil }),
	"<":  ordering(func(order int) bool { return order < 0 }),
	"<=": ordering(func(order int) bool { return order <= 0 }),
	">":  ordering(func(order int) bool { return order > 0 }),
	">=": ordering(func(order int) bool { return order >= 0 }),
	"in": binary(anyValue, searched, kindBool, within),

	"contains":   binary(orNil(aText), judged, kindBool, textTest(strings.Contains)),
	"startsWith": binary(orNil(aText), judged, kindBool, textTest(strings.HasPrefix)),
	"endsWith":   binary(orNil(aText), judged, kindBool, textTest(strings.HasSuffix)),
	"matches": {
		parameters: []parameter{{"", orNil(aText), judged}, {"", orNil(aPattern), judged}},
		gives:      kindBool, call: matches,
	},

	"index": {
		parameters: []parameter{{"", anyValue, indexed}, {"", anyValue, judged}},
		holds:      holdsItem, call: index,
	},
	"slice": {
		parameters: []parameter{{"", anyValue, passed}, {"", anInteger, judged}},
		holds:      holdsItems, call: slice,
	},
	"list": {
		parameters: []parameter{{"", anyValue, passed}}, gives: kindList,
		call: func(m *machine, a arguments) (any, error) { return append(m.newList(len(a)), a...), nil },
	},
	"map": {
		parameters: []parameter{{"", anyValue, keyOrValue}}, gives: kindMap,
		call: func(m *machine, a arguments) (any, error) {
			entries := m.newMap(len(a) / 2)
			for pair := range slices.Chunk(a, 2) {
				if err := m.put(entries, pair[0], pair[1]); err != nil {
					return nil, err
				}
			}
			return entries, nil
		},
	},
}

var negation = &Function{
	parameters: []parameter{{"", aBool, judged}}, gives: kindBool,
	call: func(_ *machine, a arguments) (any, error) { return a[0] == false, nil },
}

// anOperand is what + and the orderings work on.
var anOperand = &valueType{convert: func(v any) (any, error) {
	switch v := v.(type) {
	case string, int64:
		return v, nil
	case float64:
		return jsonvalue.Normalize(v), nil
	}
	return nil, jsonvalue.TypeError(v, "a number or text")
}}

func unary(f func(any) (any, error)) *Function {
	return &Function{
		parameters: []parameter{{"", aNumber, shown}}, gives: kindNumber,
		call: func(_ *machine, a arguments) (any, error) { return f(a[0]) },
	}
}

func binary(accepts *valueType, flow flow, gives kind, call implementation) *Function {
	return &Function{parameters: []parameter{{"", accepts, flow}}, gives: gives, call: call}
}

func arithmetic(f func(a, b any) (any, error)) *Function {
	return binary(aNumber, shown, kindNumber, func(_ *machine, a arguments) (any, error) { return f(a[0], a[1]) })
}

func ordering(holds func(order int) bool) *Function {
	return binary(anOperand, judged, kindBool, func(m *machine, a arguments) (any, error) {
		order, err := m.compare(a[0], a[1])
		return holds(order), err
	})
}

// textTest is false if either side is nil.
func textTest(test func(text, part string) bool) implementation {
	return func(_ *machine, a arguments) (any, error) {
		return a[0] != nil && a[1] != nil && test(a.text(0), a.text(1)), nil
	}
}

func plus(m *machine, a arguments) (any, error) {
	if kindOf(a[0]) != kindOf(a[1]) {
		return nil, errors.New("cannot add text and a number; convert one with string or int, or move a time with addDuration")
	}
	if kindOf(a[0]) == kindNumber {
		return add(a[0], a[1])
	}
	m.write(len(a.text(0)) + len(a.text(1)))
	return a.text(0) + a.text(1), nil
}

func span(m *machine, a arguments) (any, error) {
	from, to := a.integer(0), a.integer(1)
	if to < from {
		return []any{}, nil
	}
	count := int(min(uint64(to-from), maxSteps)) + 1
	numbers := m.newList(count)
	for i := range count {
		numbers = append(numbers, from+int64(i))
	}
	return numbers, nil
}

// compared needs only shapes if one side is a scalar or an empty list.
func compared(u use) (needs, shows *fields.Set) {
	for _, side := range u.call.args {
		if list, ok := side.value.([]any); side.kind.scalar() || ok && len(list) == 0 {
			return nil, nil
		}
	}
	return fields.All(), nil
}

func within(m *machine, a arguments) (any, error) {
	switch in := a[1].(type) {
	case nil:
		return false, nil
	case []any:
		m.scan(len(in) * bytesPerValue)
		return slices.ContainsFunc(in, func(item any) bool { return m.equal(a[0], item) }), nil
	case map[string]any:
		if a[0] == nil {
			return false, nil
		}
		key, err := m.key(a[0])
		_, found := in[key]
		return found, err
	}
	return nil, fmt.Errorf("in looks in a list or a map, not in %s; for text, use contains", jsonvalue.TypeName(a[1]))
}

func searched(u use) (needs, shows *fields.Set) {
	wanted, in := u.call.args[0], u.call.args[1]
	listed, constant := in.value.([]any)
	if constant && !slices.ContainsFunc(listed, func(v any) bool { return !kindOf(v).scalar() }) {
		return nil, nil
	}
	if key, err := jsonvalue.FormatScalar(wanted.value); err == nil && u.index == 1 {
		return fields.Under(fields.Path{key}, shape), nil
	}
	if wanted.kind.scalar() && (u.index == 0 || u.isList(in)) {
		return nil, nil
	}
	return fields.All(), nil
}

// key returns a scalar as the key of a map.
func (m *machine) key(v any) (string, error) {
	key, err := jsonvalue.FormatScalar(v)
	if err != nil {
		return "", fmt.Errorf("a key %w", err)
	}
	m.scan(len(key))
	return key, nil
}

func (m *machine) put(entries map[string]any, key, value any) error {
	text, err := m.key(key)
	entries[text] = value
	return err
}

// keyOrValue is the flow of a map literal, whose arguments alternate.
func keyOrValue(u use) (needs, shows *fields.Set) {
	if u.index%2 == 0 {
		return nil, shape
	}
	if key, err := jsonvalue.FormatScalar(u.call.args[u.index-1].value); err == nil {
		return nil, u.demand.Child(key)
	}
	return nil, u.demand.AnyChild()
}
