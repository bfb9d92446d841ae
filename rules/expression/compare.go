package expression

import (
	"errors"
	"fmt"
	"strings"

	"windvane.dev/windvane/rules/jsonvalue"
)

// truth interprets a value as a condition. Nil is false, and any other value that is not a boolean is an error.
func truth(v any) (bool, error) {
	holds, ok := v.(bool)
	if !ok && v != nil {
		return false, jsonvalue.TypeError(v, "true or false")
	}
	return holds, nil
}

// equal is jsonvalue.Equal, with its cost charged to the budget.
func (m *machine) equal(a, b any) bool {
	if kindOf(a) != kindOf(b) {
		return false
	}
	if text, ok := a.(string); ok {
		m.chargeRead(min(len(text), len(b.(string))))
	} else if !kindOf(a).scalar() {
		m.chargeWalk(a)
	}
	return jsonvalue.Equal(a, b)
}

// compare orders two numbers or two strings as cmp.Compare does. Any other pair of values is an error.
func (m *machine) compare(a, b any) (int, error) {
	switch kind := kindOf(a); {
	case a == nil || b == nil:
		return 0, errors.New("nil has no order; give it a default with ??")
	case kind == kindNumber && kindOf(b) == kind:
		return jsonvalue.CompareNumbers(a, b), nil
	case kind == kindText && kindOf(b) == kind:
		m.chargeRead(min(len(a.(string)), len(b.(string))))
		return strings.Compare(a.(string), b.(string)), nil
	}
	return 0, fmt.Errorf("cannot order %s and %s", jsonvalue.TypeName(a), jsonvalue.TypeName(b))
}
