package expression

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"windvane.dev/windvane/rules/jsonvalue"
)

var numberFunctions = []*Function{
	{
		Name:       "int",
		Doc:        "A number or a numeric string, truncated to an integer.",
		Example:    `int("42") + int(1.9)`,
		Result:     `43`,
		parameters: []parameter{{name: "value", accepts: aNumberOrNumericText, flow: disclosesShape}},
		returns:    kindNumber,
		call:       rounding(math.Trunc),
	},
	{
		Name:       "float",
		Doc:        "A numeric string converted to a number.",
		Example:    `float("1.5")`,
		Result:     `1.5`,
		parameters: []parameter{{name: "value", accepts: aNumberOrNumericText, flow: disclosesShape}},
		returns:    kindNumber,
		call:       firstArgument,
	},
	{
		Name:       "quantity",
		Doc:        "A Kubernetes resource quantity converted to a number.",
		Example:    `[quantity("1Ki"), quantity("250m")]`,
		Result:     `[1024,0.25]`,
		parameters: []parameter{{name: "value", accepts: aQuantity, flow: disclosesShape}},
		returns:    kindNumber,
		call:       firstArgument,
	},
	{
		Name:       "abs",
		Doc:        "The absolute value.",
		Example:    `abs(-3)`,
		Result:     `3`,
		parameters: numberParam,
		returns:    kindNumber,
		call: func(_ *machine, a arguments) (any, error) {
			if jsonvalue.Float(a[0]) < 0 {
				return subtract(int64(0), a[0])
			}
			return a[0], nil
		},
	},
	{
		Name:       "ceil",
		Doc:        "The number rounded up.",
		Example:    `ceil(5 / 2)`,
		Result:     `3`,
		parameters: numberParam,
		returns:    kindNumber,
		call:       rounding(math.Ceil),
	},
	{
		Name:       "floor",
		Doc:        "The number rounded down.",
		Example:    `floor(5 / 2)`,
		Result:     `2`,
		parameters: numberParam,
		returns:    kindNumber,
		call:       rounding(math.Floor),
	},
	{
		Name:       "round",
		Doc:        "The nearest integer. A half is rounded away from zero.",
		Example:    `round(2.5)`,
		Result:     `3`,
		parameters: numberParam,
		returns:    kindNumber,
		call:       rounding(math.Round),
	},
	{
		Name:       "log2",
		Doc:        "The logarithm to base 2.",
		Example:    `log2(1024)`,
		Result:     `10`,
		parameters: numberParam,
		returns:    kindNumber,
		call:       func(_ *machine, a arguments) (any, error) { return finite(math.Log2(jsonvalue.Float(a[0]))) },
	},
	{
		Name: "max",
		Doc: "The largest of some numbers, strings or times, passed as separate arguments or in lists. " +
			"It is nil if there are none.",
		Example:    `max(1, [5, 3])`,
		Result:     `5`,
		parameters: valuesParam,
		returns:    kindScalar,
		call:       extreme(1),
	},
	{
		Name:       "min",
		Doc:        "The smallest of the values, which are passed as for `max`.",
		Example:    `min(object.spec.replicas, 2)`,
		Result:     `2`,
		parameters: valuesParam,
		returns:    kindScalar,
		call:       extreme(-1),
	},
	{
		Name:       "mean",
		Doc:        "The average of the numbers, which are passed as for `max`.",
		Example:    `mean([1, 2])`,
		Result:     `1.5`,
		parameters: valuesParam,
		returns:    kindNumber,
		call:       func(m *machine, a arguments) (any, error) { return mean(m.flattenArguments(a)) },
	},
	{
		Name:       "median",
		Doc:        "The median of the numbers, which are passed as for `max`.",
		Example:    `median([9, 1, 2])`,
		Result:     `2`,
		parameters: valuesParam,
		returns:    kindNumber,
		call: func(m *machine, a arguments) (any, error) {
			numbers := m.flattenArguments(a)
			sorted, err := m.sort(numbers, numbers, false)
			if err != nil || len(sorted) == 0 {
				return nil, err
			}
			return mean(sorted[(len(sorted)-1)/2 : len(sorted)/2+1])
		},
	},
	bitwise("bitand", "The bitwise AND.", "4", func(a, b int64) int64 { return a & b }),
	bitwise("bitor", "The bitwise OR.", "7", func(a, b int64) int64 { return a | b }),
	bitwise("bitxor", "The bitwise XOR.", "3", func(a, b int64) int64 { return a ^ b }),
	bitwise("bitnand", "The bits of `a` that are not set in `b`.", "2", func(a, b int64) int64 { return a &^ b }),
	shift("bitshl", "The integer shifted left.", "24", func(a, b int64) int64 { return a << b }),
	shift("bitshr", "The integer shifted right, keeping its sign.", "1", func(a, b int64) int64 { return a >> b }),
	shift("bitushr",
		"The integer shifted right, filled with zeros.", "1", func(a, b int64) int64 { return int64(uint64(a) >> b) }),
	{
		Name:       "bitnot",
		Doc:        "The integer with every bit inverted.",
		Example:    `bitnot(0)`,
		Result:     `-1`,
		parameters: []parameter{{name: "a", accepts: anInteger, flow: disclosesShape}},
		returns:    kindNumber,
		call:       func(_ *machine, a arguments) (any, error) { return ^a.integer(0), nil },
	},
}

var (
	numberParam = []parameter{{name: "number", accepts: aNumber, flow: disclosesShape}}
	valuesParam = []parameter{{name: "values...", accepts: anyValue, flow: disclosesShape}}

	// decimal matches a number with an optional exponent or quantity suffix. It limits their lengths, because
	// resource.ParseQuantity takes minutes on input such as 1e999999999.
	decimal = regexp.MustCompile(`^[-+]?(\d{1,400}\.?\d{0,400}|\.\d{1,400})([eE][-+]?\d{1,3}|[a-zA-Z]{1,2})?$`)

	aNumberOrNumericText = numberOr("a number", jsonvalue.ParseNumber)

	aQuantity = numberOr("a quantity such as 500m or 1Gi", func(text string) (any, error) {
		q, err := resource.ParseQuantity(text)
		if err != nil {
			return nil, err
		}
		digits := q.AsDec().String()
		if whole, fraction, _ := strings.Cut(digits, "."); strings.Trim(fraction, "0") == "" {
			digits = whole
		}
		return jsonvalue.ParseNumber(digits)
	})

	// aCount accepts an integer that is not negative.
	aCount = &argType{convert: func(v any) (any, error) {
		n, err := anInteger.convert(v)
		if err == nil && n.(int64) < 0 {
			return nil, errors.New("is negative")
		}
		return n, err
	}}
)

// numberOr accepts a number, or a string that parse converts to one.
func numberOr(want string, parse func(string) (any, error)) *argType {
	fromText := parsedText(want, func(text string) (any, error) {
		if text = strings.TrimSpace(text); !decimal.MatchString(text) {
			return nil, strconv.ErrSyntax
		}
		return parse(text)
	})
	return &argType{convert: func(v any) (any, error) {
		if kindOf(v) == kindNumber {
			return aNumber.convert(v)
		}
		return fromText.convert(v)
	}}
}

func firstArgument(_ *machine, a arguments) (any, error) { return a[0], nil }

// rounding builds a function that rounds a float to an integer. An integer is returned unchanged.
func rounding(round func(float64) float64) implementation {
	return func(_ *machine, a arguments) (any, error) {
		f, fractional := a[0].(float64)
		if !fractional {
			return a[0], nil
		}
		n, ok := jsonvalue.AsInt(round(f))
		if !ok {
			return nil, errOverflow
		}
		return n, nil
	}
}

// flattenArguments collects the values for max, min, mean and median. A single nil argument counts as an empty list.
func (m *machine) flattenArguments(a arguments) []any {
	if len(a) == 1 && a[0] == nil {
		return nil
	}
	return m.flatten(nil, a, 0)
}

// extreme builds max if sign is 1, and min if it is -1.
func extreme(sign int) implementation {
	return func(m *machine, a arguments) (any, error) {
		values := m.flattenArguments(a)
		best := itemAt(values, 0)
		for _, v := range values {
			order, err := m.compare(v, best)
			if err != nil {
				return nil, err
			}
			if order*sign > 0 {
				best = v
			}
		}
		return best, nil
	}
}

func total(numbers []any) (any, error) {
	var sum any = int64(0)
	for _, v := range numbers {
		n, err := aNumber.convert(v)
		if err != nil {
			return nil, fmt.Errorf("an item %w", err)
		}
		if sum, err = add(sum, n); err != nil {
			return nil, err
		}
	}
	return sum, nil
}

func mean(numbers []any) (any, error) {
	sum, err := total(numbers)
	if err != nil || len(numbers) == 0 {
		return nil, err
	}
	return divide(sum, int64(len(numbers)))
}

// bitwise builds the table entry for an operation on two integers. result is its value for the arguments 6 and 5.
func bitwise(name, doc, result string, f func(a, b int64) int64) *Function {
	return &Function{
		Name:    name,
		Doc:     doc,
		Example: name + "(6, 5)",
		Result:  result,
		parameters: []parameter{
			{name: "a", accepts: anInteger, flow: disclosesShape},
			{name: "b", accepts: anInteger, flow: disclosesShape},
		},
		returns: kindNumber,
		call:    func(_ *machine, a arguments) (any, error) { return f(a.integer(0), a.integer(1)), nil },
	}
}

// shift builds the table entry for a bit shift. result is its value for the arguments 6 and 2.
func shift(name, doc, result string, by func(a, b int64) int64) *Function {
	f := bitwise(name, doc, result, by)
	f.Example = name + "(6, 2)"
	f.parameters[1] = parameter{name: "count", accepts: aCount, flow: disclosesShape}
	return f
}
