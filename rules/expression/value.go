package expression

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// TypeName names the type of a value for a message: "nil", "a number", "a list".
func TypeName(v any) string {
	switch v.(type) {
	case nil:
		return "nil"
	case bool:
		return "a boolean"
	case int64, float64:
		return "a number"
	case string:
		return "text"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return fmt.Sprintf("a %T", v)
}

// mismatch says that a value has the wrong type. The message reads on from the value's name.
func mismatch(v any, want string) error {
	if v == nil {
		return fmt.Errorf("is nil, not %s; give it a default with ??", want)
	}
	return fmt.Errorf("is %s, not %s", TypeName(v), want)
}

// Truth returns a value as a condition. Nil is false, and any other value that is not a boolean is an error.
func Truth(v any) (bool, error) {
	holds, ok := v.(bool)
	if !ok && v != nil {
		return false, mismatch(v, "true or false")
	}
	return holds, nil
}

// Text returns a scalar as text. A number has no exponent. Nil, a map and a list are errors.
func Text(v any) (string, error) {
	text, err := scalarText(v)
	if err != nil {
		return "", fmt.Errorf("the value %w", err)
	}
	return text, nil
}

func scalarText(v any) (string, error) {
	switch v := v.(type) {
	case string:
		return v, nil
	case bool:
		return strconv.FormatBool(v), nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case float64:
		if n, ok := wholeNumber(v); ok {
			return strconv.FormatInt(n, 10), nil
		}
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	case nil:
		return "", mismatch(v, "text")
	}
	return "", fmt.Errorf("%w; write it with toJSON, toYAML or join", mismatch(v, "text"))
}

// Equal compares by value. Numbers are equal whatever their type; nil equals only nil.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case int64, float64:
		return kindOf(b) == kindNumber && compareNumbers(a, b) == 0
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	}
	return a == b
}

// equal is Equal, paid for.
func (m *machine) equal(a, b any) bool {
	if kindOf(a) != kindOf(b) {
		return false
	}
	if text, ok := a.(string); ok {
		m.scan(min(len(text), len(b.(string))))
	} else if !kindOf(a).scalar() {
		m.measure(a)
	}
	return Equal(a, b)
}

// compare orders two numbers, or two texts.
func (m *machine) compare(a, b any) (int, error) {
	switch kind := kindOf(a); {
	case a == nil || b == nil:
		return 0, errors.New("nil has no order; give it a default with ??")
	case kind == kindNumber && kindOf(b) == kind:
		return compareNumbers(a, b), nil
	case kind == kindText && kindOf(b) == kind:
		m.scan(min(len(a.(string)), len(b.(string))))
		return strings.Compare(a.(string), b.(string)), nil
	}
	return 0, fmt.Errorf("cannot order %s and %s", TypeName(a), TypeName(b))
}

// compareNumbers is exact, also for an integer that a float64 cannot hold.
func compareNumbers(a, b any) int {
	x, xWhole := wholeNumber(a)
	y, yWhole := wholeNumber(b)
	if xWhole && yWhole {
		return cmp.Compare(x, y)
	}
	if order := cmp.Compare(toFloat(a), toFloat(b)); order != 0 || xWhole == yWhole {
		return order
	}
	// The largest integers round up to 2^63, which is itself too large to be one.
	if xWhole {
		return -1
	}
	return 1
}

func wholeNumber(v any) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case float64:
		if v == math.Trunc(v) && v >= math.MinInt64 && v < math.MaxInt64 {
			return int64(v), true
		}
	}
	return 0, false
}

func toFloat(number any) float64 {
	if n, ok := number.(int64); ok {
		return float64(n)
	}
	return number.(float64)
}

// narrow returns a whole number as an integer, so that integers have one type.
func narrow(f float64) any {
	if n, ok := wholeNumber(f); ok {
		return n
	}
	return f
}

// finite is narrow for the result of arithmetic.
func finite(f float64) (any, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, errors.New("the result is not a finite number")
	}
	return narrow(f), nil
}

func sortedKeys(m map[string]any) []string { return appendSortedKeys(make([]string, 0, len(m)), m) }

// appendSortedKeys fills an empty slice.
func appendSortedKeys(keys []string, m map[string]any) []string {
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}
