package expression

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"windvane.dev/windvane/rules/jsonvalue"
)

var numberFunctions = []*Function{
	{
		Name: "int", Doc: "A number without its fraction, or the integer that a text spells.",
		Example: `int("42") + int(1.9)`, Result: `43`,
		parameters: []parameter{{"value", aNumeral, shown}}, gives: kindNumber, call: rounding(math.Trunc),
	},
	{
		Name: "float", Doc: "The number that a text spells.",
		Example: `float("1.5")`, Result: `1.5`,
		parameters: []parameter{{"value", aNumeral, shown}}, gives: kindNumber, call: firstArgument,
	},
	{
		Name: "quantity", Doc: "A Kubernetes quantity as a number.",
		Example: `[quantity("1Ki"), quantity("250m")]`, Result: `[1024,0.25]`,
		parameters: []parameter{{"value", aQuantity, shown}}, gives: kindNumber, call: firstArgument,
	},
	{
		Name: "abs", Doc: "A number without its sign.",
		Example: `abs(-3)`, Result: `3`,
		parameters: oneNumber, gives: kindNumber,
		call: func(_ *machine, a arguments) (any, error) {
			if jsonvalue.Float(a[0]) < 0 {
				return subtract(int64(0), a[0])
			}
			return a[0], nil
		},
	},
	{
		Name: "ceil", Doc: "Rounds up.", Example: `ceil(5 / 2)`, Result: `3`,
		parameters: oneNumber, gives: kindNumber, call: rounding(math.Ceil),
	},
	{
		Name: "floor", Doc: "Rounds down.", Example: `floor(5 / 2)`, Result: `2`,
		parameters: oneNumber, gives: kindNumber, call: rounding(math.Floor),
	},
	{
		Name: "round", Doc: "Rounds to the nearest integer, and a half away from zero.", Example: `round(2.5)`, Result: `3`,
		parameters: oneNumber, gives: kindNumber, call: rounding(math.Round),
	},
	{
		Name: "log2", Doc: "The logarithm to base 2.", Example: `log2(1024)`, Result: `10`,
		parameters: oneNumber, gives: kindNumber,
		call: func(_ *machine, a arguments) (any, error) { return finite(math.Log2(jsonvalue.Float(a[0]))) },
	},
	{
		Name: "max", Doc: "The greatest of numbers, texts or times, given one by one or in lists. Nil if there are none.",
		Example: `max(1, [5, 3])`, Result: `5`,
		parameters: someValues, gives: kindScalar, call: extreme(1),
	},
	{
		Name: "min", Doc: "The least, as for `max`.", Example: `min(object.spec.replicas, 2)`, Result: `2`,
		parameters: someValues, gives: kindScalar, call: extreme(-1),
	},
	{
		Name: "mean", Doc: "The average of numbers, given as for `max`.", Example: `mean([1, 2])`, Result: `1.5`,
		parameters: someValues, gives: kindNumber,
		call: func(m *machine, a arguments) (any, error) { return mean(m.operands(a)) },
	},
	{
		Name: "median", Doc: "The middle one of numbers, given as for `max`.", Example: `median([9, 1, 2])`, Result: `2`,
		parameters: someValues, gives: kindNumber,
		call: func(m *machine, a arguments) (any, error) {
			numbers := m.operands(a)
			sorted, err := m.sort(numbers, numbers, false)
			if err != nil || len(sorted) == 0 {
				return nil, err
			}
			return mean(sorted[(len(sorted)-1)/2 : len(sorted)/2+1])
		},
	},
	bitwise("bitand", "The bits that are set in both.", "4", func(a, b int64) int64 { return a & b }),
	bitwise("bitor", "The bits that are set in either.", "7", func(a, b int64) int64 { return a | b }),
	bitwise("bitxor", "The bits that are set in just one.", "3", func(a, b int64) int64 { return a ^ b }),
	bitwise("bitnand", "The bits of `a` that are not set in `b`.", "2", func(a, b int64) int64 { return a &^ b }),
	shift("bitshl", "Shifts bits to the left.", "24", func(a, b int64) int64 { return a << b }),
	shift("bitshr", "Shifts bits to the right, and keeps the sign.", "1", func(a, b int64) int64 { return a >> b }),
	shift("bitushr", "Shifts bits to the right, and fills with zeros.", "1", func(a, b int64) int64 { return int64(uint64(a) >> b) }),
	{
		Name: "bitnot", Doc: "Flips every bit.", Example: `bitnot(0)`, Result: `-1`,
		parameters: []parameter{{"a", anInteger, shown}}, gives: kindNumber,
		call: func(_ *machine, a arguments) (any, error) { return ^a.integer(0), nil },
	},
}

var (
	oneNumber  = []parameter{{"number", aNumber, shown}}
	someValues = []parameter{{"values...", anyValue, shown}}

	// decimal keeps the exponent short: a quantity with a long one takes minutes to parse.
	decimal = regexp.MustCompile(`^[-+]?(\d{1,400}\.?\d{0,400}|\.\d{1,400})([eE][-+]?\d{1,3}|[a-zA-Z]{1,2})?$`)

	aNumeral = numberOr("a number", jsonvalue.ParseNumber)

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

	aCount = &valueType{convert: func(v any) (any, error) {
		n, err := anInteger.convert(v)
		if err == nil && n.(int64) < 0 {
			return nil, errors.New("is negative")
		}
		return n, err
	}}
)

// numberOr accepts a number, or a text that spells one.
func numberOr(want string, parse func(string) (any, error)) *valueType {
	fromText := parsed(want, func(text string) (any, error) {
		if text = strings.TrimSpace(text); !decimal.MatchString(text) {
			return nil, strconv.ErrSyntax
		}
		return parse(text)
	})
	return &valueType{convert: func(v any) (any, error) {
		if kindOf(v) == kindNumber {
			return aNumber.convert(v)
		}
		return fromText.convert(v)
	}}
}

func firstArgument(_ *machine, a arguments) (any, error) { return a[0], nil }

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

// operands flattens the arguments of max and its like. A lone nil is an empty list.
func (m *machine) operands(a arguments) []any {
	if len(a) == 1 && a[0] == nil {
		return nil
	}
	return m.flatten(nil, a, 0)
}

func extreme(sign int) implementation {
	return func(m *machine, a arguments) (any, error) {
		values := m.operands(a)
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

func bitwise(name, doc, result string, f func(a, b int64) int64) *Function {
	return &Function{
		Name: name, Doc: doc, Example: name + "(6, 5)", Result: result,
		parameters: []parameter{{"a", anInteger, shown}, {"b", anInteger, shown}}, gives: kindNumber,
		call: func(_ *machine, a arguments) (any, error) { return f(a.integer(0), a.integer(1)), nil },
	}
}

func shift(name, doc, result string, by func(a, b int64) int64) *Function {
	f := bitwise(name, doc, result, by)
	f.Example = name + "(6, 2)"
	f.parameters = slices.Replace(f.parameters, 1, 2, parameter{"count", aCount, shown})
	return f
}
