package jsonvalue

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// IsNumber reports whether v is an int64 or a float64.
func IsNumber(v any) bool {
	switch v.(type) {
	case int64, float64:
		return true
	}
	return false
}

// AsInt returns v as an int64 if it is one, or if it is a float64 that converts to one without loss.
func AsInt(v any) (int64, bool) {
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

// Float converts a number to a float64. It panics if the value is not a number.
func Float(number any) float64 {
	if n, ok := number.(int64); ok {
		return float64(n)
	}
	return number.(float64)
}

// Normalize returns f as an int64 if it is a whole number that fits, so that integers always have the same Go type.
func Normalize(f float64) any {
	if n, ok := AsInt(f); ok {
		return n
	}
	return f
}

// CompareNumbers orders two numbers as cmp.Compare does. It is exact even for integers that a float64 cannot represent.
func CompareNumbers(a, b any) int {
	x, aIsInt := AsInt(a)
	y, bIsInt := AsInt(b)
	if aIsInt && bIsInt {
		return cmp.Compare(x, y)
	}
	if order := cmp.Compare(Float(a), Float(b)); order != 0 || aIsInt == bIsInt {
		return order
	}
	// One side is the float 2^63, and the other is a smaller integer that was rounded up to it by the conversion.
	if aIsInt {
		return -1
	}
	return 1
}

// ParseNumber parses a decimal number. An integer that does not fit in an int64 is an error instead of being rounded.
func ParseNumber(text string) (any, error) {
	if !strings.ContainsAny(text, ".eE") {
		return strconv.ParseInt(text, 10, 64)
	}
	f, err := strconv.ParseFloat(text, 64)
	return Normalize(f), err
}
