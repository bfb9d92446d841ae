package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/jsonvalue"
)

// argType is the type of a function parameter. It validates an argument and converts it to the Go value that the
// implementation expects.
type argType struct {
	// convert returns an error with no subject ("is a list, not text"). The caller prefixes the argument's source.
	convert func(any) (any, error)
	// expensive marks a conversion that parses text. It costs extra steps, and the machine caches its result.
	expensive bool
}

// exactType accepts only values of the Go type T. If ifNil is set, it is substituted for a nil argument.
func exactType[T any](want string, ifNil any) *argType {
	return &argType{convert: func(v any) (any, error) {
		if _, ok := v.(T); ok {
			return v, nil
		}
		if v == nil && ifNil != nil {
			return ifNil, nil
		}
		return nil, jsonvalue.TypeError(v, want)
	}}
}

// parsedText accepts a string and converts it with parse. want describes the format in error messages.
func parsedText[T any](want string, parse func(string) (T, error)) *argType {
	return &argType{expensive: true, convert: func(v any) (any, error) {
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

// uncached accepts what t accepts, but is not expensive, so the machine keeps none of its arguments.
func uncached(t *argType) *argType { return &argType{convert: t.convert} }

// shortText returns a parser that ignores white space around its text, and refuses a text that is over a limit.
func shortText[T any](limit int, parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (none T, err error) {
		if len(text) > limit {
			return none, limitError(fmt.Sprintf("is over the limit of %d bytes", limit))
		}
		return parse(strings.TrimSpace(text))
	}
}

// orNil accepts what t accepts, and passes nil through unchanged.
func orNil(t *argType) *argType {
	return &argType{expensive: t.expensive, convert: func(v any) (any, error) {
		if v == nil {
			return nil, nil
		}
		return t.convert(v)
	}}
}

// These are the general argument types. Those that only one group of functions needs are declared with that group.
var (
	anyValue = &argType{convert: func(v any) (any, error) { return v, nil }}
	aBool    = exactType[bool]("true or false", false)
	aText    = exactType[string]("text", nil)
	aList    = exactType[[]any]("a list", []any{})
	aMap     = exactType[map[string]any]("a map", map[string]any{})
	// aScalar accepts a string, a number or a boolean, and converts it to a string.
	aScalar = &argType{convert: func(v any) (any, error) {
		if kindOf(v) == kindText {
			return v, nil
		}
		return jsonvalue.FormatScalar(v)
	}}
	aNumber = &argType{convert: func(v any) (any, error) {
		if f, ok := v.(float64); ok {
			return jsonvalue.Normalize(f), nil
		}
		if _, ok := v.(int64); !ok {
			return nil, jsonvalue.TypeError(v, "a number")
		}
		return v, nil
	}}
	anInteger = &argType{convert: func(v any) (any, error) {
		n, ok := jsonvalue.AsInt(v)
		if !ok {
			return nil, jsonvalue.TypeError(v, "a whole number")
		}
		return n, nil
	}}
	// someKeys accepts one key, a list of keys or nil, and converts it to a list.
	someKeys = &argType{convert: func(v any) (any, error) {
		if _, ok := v.(string); ok {
			return []any{v}, nil
		}
		keys, isList := v.([]any)
		notText := func(key any) bool { return kindOf(key) != kindText }
		if (v != nil && !isList) || slices.ContainsFunc(keys, notText) {
			return nil, invalid("a key or a list of keys", nil)
		}
		return keys, nil
	}}
)
