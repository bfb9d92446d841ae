package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// operators implements the operators, indexing, slicing, and list and map literals as functions without a name, so that
// evaluation and analysis treat them all alike. Only &&, ||, ?? and ?: have nodes of their own, because they
// short-circuit.
var operators = map[string]*Function{
	"unary !":   negation,
	"unary not": negation,
	"unary +":   unary(func(v any) (any, error) { return v, nil }),
	"unary -":   unary(func(v any) (any, error) { return subtract(int64(0), v) }),

	"+":  binary(aNumberOrText, disclosesShape, kindScalar, plus),
	"-":  arithmetic(subtract),
	"*":  arithmetic(multiply),
	"/":  arithmetic(divide),
	"**": arithmetic(power),
	"^":  arithmetic(power),
	"%":  binary(anInteger, disclosesShape, kindNumber, remainder),
	"..": binary(anInteger, disclosesShape, kindList, integerRange),

	"==": equality(true),
	"!=": equality(false),
	"<":  ordering(func(order int) bool { return order < 0 }),
	"<=": ordering(func(order int) bool { return order <= 0 }),
	">":  ordering(func(order int) bool { return order > 0 }),
	">=": ordering(func(order int) bool { return order >= 0 }),
	"in": binary(anyValue, inFlow, kindBool, isIn),

	"contains":   binary(orNil(aText), readsShape, kindBool, textTest(strings.Contains)),
	"startsWith": binary(orNil(aText), readsShape, kindBool, textTest(strings.HasPrefix)),
	"endsWith":   binary(orNil(aText), readsShape, kindBool, textTest(strings.HasSuffix)),
	"matches": {
		parameters: []parameter{
			{accepts: orNil(aText), flow: readsShape},
			{accepts: orNil(aPattern), flow: readsShape},
		},
		returns: kindBool,
		call:    matches,
	},

	"index": {
		parameters: []parameter{
			{accepts: anyValue, flow: indexFlow},
			{accepts: anyValue, flow: readsShape},
		},
		resultFrom: fromItem,
		call:       index,
	},
	"slice": {
		parameters: []parameter{
			{accepts: anyValue, flow: passesThrough},
			{accepts: anInteger, flow: readsShape},
		},
		resultFrom: fromSublist,
		call:       slice,
	},
	"list": {
		parameters: []parameter{{accepts: anyValue, flow: passesThrough}},
		returns:    kindList,
		call:       func(m *machine, a arguments) (any, error) { return append(m.newList(len(a)), a...), nil },
	},
	"map": {
		parameters: []parameter{{accepts: anyValue, flow: mapLiteralFlow}},
		returns:    kindMap,
		call: func(m *machine, a arguments) (any, error) {
			entries := m.newMap(len(a) / 2)
			for pair := range slices.Chunk(a, 2) {
				if err := m.setEntry(entries, pair[0], pair[1]); err != nil {
					return nil, err
				}
			}
			return entries, nil
		},
	},
}

var negation = &Function{
	parameters: []parameter{{accepts: aBool, flow: readsShape}},
	returns:    kindBool,
	call:       func(_ *machine, a arguments) (any, error) { return a[0] == false, nil },
}

// aNumberOrText is the operand type of + and of the ordering operators.
var aNumberOrText = &argType{convert: func(v any) (any, error) {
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
		parameters: []parameter{{accepts: aNumber, flow: disclosesShape}},
		returns:    kindNumber,
		call:       func(_ *machine, a arguments) (any, error) { return f(a[0]) },
	}
}

func binary(accepts *argType, flow flow, returns kind, call implementation) *Function {
	return &Function{
		parameters: []parameter{{accepts: accepts, flow: flow}},
		returns:    returns,
		call:       call,
	}
}

func arithmetic(f func(a, b any) (any, error)) *Function {
	return binary(aNumber, disclosesShape, kindNumber, func(_ *machine, a arguments) (any, error) {
		return f(a[0], a[1])
	})
}

func equality(want bool) *Function {
	return binary(anyValue, equalityFlow, kindBool, func(m *machine, a arguments) (any, error) {
		return m.equal(a[0], a[1]) == want, nil
	})
}

func ordering(holds func(order int) bool) *Function {
	return binary(aNumberOrText, readsShape, kindBool, func(m *machine, a arguments) (any, error) {
		order, err := m.compare(a[0], a[1])
		return holds(order), err
	})
}

// textTest builds an operator such as contains. Its result is false if either operand is nil.
func textTest(test func(text, part string) bool) implementation {
	return func(_ *machine, a arguments) (any, error) {
		return a[0] != nil && a[1] != nil && test(a.text(0), a.text(1)), nil
	}
}

func plus(m *machine, a arguments) (any, error) {
	if kindOf(a[0]) != kindOf(a[1]) {
		return nil, errors.New("cannot add text and a number; convert one with string or int, " +
			"or move a time with addDuration")
	}
	if kindOf(a[0]) == kindNumber {
		return add(a[0], a[1])
	}
	m.chargeWrite(len(a.text(0)) + len(a.text(1)))
	return a.text(0) + a.text(1), nil
}

// integerRange implements from..to, which includes both ends.
func integerRange(m *machine, a arguments) (any, error) {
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

// equalityFlow reads all of both operands, unless one is a scalar or an empty list. Then the shapes decide the result.
func equalityFlow(u argumentUse) (reads, discloses *fields.Set) {
	for _, side := range u.call.args {
		if side.kind.scalar() || jsonvalue.Equal(side.value, []any{}) {
			return nil, nil
		}
	}
	return fields.All(), nil
}

// isIn implements the in operator, which searches the items of a list or the keys of a map.
func isIn(m *machine, a arguments) (any, error) {
	switch in := a[1].(type) {
	case nil:
		return false, nil
	case []any:
		m.chargeRead(len(in) * bytesPerValue)
		return slices.ContainsFunc(in, func(item any) bool { return m.equal(a[0], item) }), nil
	case map[string]any:
		if a[0] == nil {
			return false, nil
		}
		key, err := m.mapKey(a[0])
		_, found := in[key]
		return found, err
	}
	return nil, fmt.Errorf("in looks in a list or a map, not in %s; for text, use contains", jsonvalue.TypeName(a[1]))
}

// inFlow is the flow of both operands of in. A search for a scalar needs only the shapes of a list's items, and a
// search for a constant key needs only that key of a map. Any other search reads everything.
func inFlow(u argumentUse) (reads, discloses *fields.Set) {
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

// mapKey converts a scalar to the string that is used as a map key.
func (m *machine) mapKey(v any) (string, error) {
	key, err := jsonvalue.FormatScalar(v)
	if err != nil {
		return "", fmt.Errorf("a key %w", err)
	}
	m.chargeRead(len(key))
	return key, nil
}

func (m *machine) setEntry(entries map[string]any, key, value any) error {
	text, err := m.mapKey(key)
	entries[text] = value
	return err
}

// mapLiteralFlow is the flow of a map literal, whose arguments alternate between keys and values.
func mapLiteralFlow(u argumentUse) (reads, discloses *fields.Set) {
	if u.index%2 == 0 {
		return nil, shape
	}
	if key, err := jsonvalue.FormatScalar(u.call.args[u.index-1].value); err == nil {
		return nil, u.demand.Child(key)
	}
	return nil, u.demand.AnyChild()
}
