// Package jsonvalue compares, hashes, prints and decodes the values that unstructured objects and expressions hold.
//
// A value is nil, bool, int64, float64, string, []any or map[string]any, as in unstructured.Unstructured.
package jsonvalue

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Equal reports whether two values are deeply equal. Unlike reflect.DeepEqual, it compares an int64 and a float64 by
// their numeric value, and it does not distinguish a nil slice or map from an empty one.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case int64, float64:
		return IsNumber(b) && CompareNumbers(a, b) == 0
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	}
	return a == b
}

// Text formats a string, a boolean or a number as text, and never uses exponent notation. It returns an error for nil,
// a map and a list.
func Text(v any) (string, error) {
	text, err := FormatScalar(v)
	if err != nil {
		return "", fmt.Errorf("the value %w", err)
	}
	return text, nil
}

// FormatScalar is Text for callers that name the value themselves. Like that of TypeError, its error has no subject.
func FormatScalar(v any) (string, error) {
	switch v := v.(type) {
	case string:
		return v, nil
	case bool:
		return strconv.FormatBool(v), nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case float64:
		if n, ok := AsInt(v); ok {
			return strconv.FormatInt(n, 10), nil
		}
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	case nil:
		return "", TypeError(v, "text")
	}
	return "", fmt.Errorf("%w; write it with toJSON, toYAML or join", TypeError(v, "text"))
}

// TypeName names the type of a value for use in a message, such as "nil", "a number" or "a list".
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

// TypeError reports that v is not of the wanted type. The message has no subject ("is a list, not text"), so the
// caller must put the name of the value in front of it. It never includes the value, which may come from a Secret.
func TypeError(v any, want string) error {
	if v == nil {
		return fmt.Errorf("is nil, not %s; give it a default with ??", want)
	}
	return fmt.Errorf("is %s, not %s", TypeName(v), want)
}

// SortedKeys returns the keys of m in ascending order. Unlike slices.Sorted, it allocates only once.
func SortedKeys(m map[string]any) []string { return sortKeysInto(make([]string, 0, len(m)), m) }

// sortKeysInto is SortedKeys with an empty buffer from the caller, which can then stay on the stack.
func sortKeysInto(buffer []string, m map[string]any) []string {
	for key := range m {
		buffer = append(buffer, key)
	}
	slices.Sort(buffer)
	return buffer
}

// List returns v if it is a list, and otherwise a list whose only item is v.
func List(v any) []any {
	if items, isList := v.([]any); isList {
		return items
	}
	return []any{v}
}
