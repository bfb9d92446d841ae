package expression

import (
	"errors"
	"slices"

	"windvane.dev/windvane/rules/jsonvalue"
)

// valueType checks an argument and turns it into what the function works on.
type valueType struct {
	// convert's error reads on from the argument's name.
	convert func(any) (any, error)
	// costly marks a conversion that parses.
	costly bool
}

func only[T any](want string, ifNil any) *valueType {
	return &valueType{convert: func(v any) (any, error) {
		if _, ok := v.(T); ok {
			return v, nil
		}
		if v == nil && ifNil != nil {
			return ifNil, nil
		}
		return nil, jsonvalue.TypeError(v, want)
	}}
}

// parsed accepts text that parse understands.
func parsed[T any](want string, parse func(string) (T, error)) *valueType {
	return &valueType{costly: true, convert: func(v any) (any, error) {
		text, ok := v.(string)
		if !ok {
			return nil, jsonvalue.TypeError(v, want)
		}
		result, err := parse(text)
		if limit, ok := errors.AsType[limitError](err); ok {
			return nil, limit
		}
		if err != nil {
			return nil, invalid(want, err)
		}
		return result, nil
	}}
}

func orNil(t *valueType) *valueType {
	return &valueType{costly: t.costly, convert: func(v any) (any, error) {
		if v == nil {
			return nil, nil
		}
		return t.convert(v)
	}}
}

var (
	anyValue = &valueType{convert: func(v any) (any, error) { return v, nil }}
	aBool    = only[bool]("true or false", false)
	aText    = only[string]("text", nil)
	aList    = only[[]any]("a list", []any{})
	aMap     = only[map[string]any]("a map", map[string]any{})
	aScalar  = &valueType{convert: func(v any) (any, error) {
		if kindOf(v) == kindText {
			return v, nil
		}
		return jsonvalue.FormatScalar(v)
	}}
	aNumber = &valueType{convert: func(v any) (any, error) {
		if f, ok := v.(float64); ok {
			return jsonvalue.Normalize(f), nil
		}
		if _, ok := v.(int64); !ok {
			return nil, jsonvalue.TypeError(v, "a number")
		}
		return v, nil
	}}
	anInteger = &valueType{convert: func(v any) (any, error) {
		n, ok := jsonvalue.AsInt(v)
		if !ok {
			return nil, jsonvalue.TypeError(v, "a whole number")
		}
		return n, nil
	}}
	// someKeys accepts one key, a list of them or nil, and gives a list.
	someKeys = &valueType{convert: func(v any) (any, error) {
		if _, ok := v.(string); ok {
			return []any{v}, nil
		}
		keys, ok := v.([]any)
		if !ok && v != nil || slices.ContainsFunc(keys, func(key any) bool { return kindOf(key) != kindText }) {
			return nil, invalid("a key or a list of keys", nil)
		}
		return keys, nil
	}}
)
