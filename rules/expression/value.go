package expression

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"windvane.dev/windvane/rules/jsonvalue"
)

// Truth returns a value as a condition. Nil is false, and any other value that is not a boolean is an error.
func Truth(v any) (bool, error) {
	holds, ok := v.(bool)
	if !ok && v != nil {
		return false, jsonvalue.TypeError(v, "true or false")
	}
	return holds, nil
}

// equal is jsonvalue.Equal, paid for.
func (m *machine) equal(a, b any) bool {
	if kindOf(a) != kindOf(b) {
		return false
	}
	if text, ok := a.(string); ok {
		m.scan(min(len(text), len(b.(string))))
	} else if !kindOf(a).scalar() {
		m.measure(a)
	}
	return jsonvalue.Equal(a, b)
}

// compare orders two numbers, or two texts.
func (m *machine) compare(a, b any) (int, error) {
	switch kind := kindOf(a); {
	case a == nil || b == nil:
		return 0, errors.New("nil has no order; give it a default with ??")
	case kind == kindNumber && kindOf(b) == kind:
		return jsonvalue.CompareNumbers(a, b), nil
	case kind == kindText && kindOf(b) == kind:
		m.scan(min(len(a.(string)), len(b.(string))))
		return strings.Compare(a.(string), b.(string)), nil
	}
	return 0, fmt.Errorf("cannot order %s and %s", jsonvalue.TypeName(a), jsonvalue.TypeName(b))
}

// finite is jsonvalue.Normalize for the result of arithmetic.
func finite(f float64) (any, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, errors.New("the result is not a finite number")
	}
	return jsonvalue.Normalize(f), nil
}
