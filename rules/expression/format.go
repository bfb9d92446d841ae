package expression

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"windvane.dev/windvane/rules/jsonvalue"
)

var formatFunctions = []*Function{
	{
		Name: "format",
		Doc: "The layout with a value in place of each verb, as by printf: `%s` for a string, number or boolean, " +
			"`%d` and `%x` for an integer, `%f` for a number, and `%%` for a percent sign. " +
			"A verb may have the flags `-`, `+` and `0`, a width up to 999 and a precision up to 99.",
		Example: `format("%s-%03d at %.1f%%", "web", 7, 99.54)`,
		Result:  `"web-007 at 99.5%"`,
		parameters: []parameter{
			{name: "layout", accepts: aLayout, flow: disclosesShape},
			{name: "values...", accepts: aTypedScalar, flow: disclosesShape},
		},
		returns: kindText,
		call:    format,
	},
	{
		Name: "indent",
		Doc: "The string with `count` spaces before each line that is not empty. It is for a file inside a string: " +
			"a map or a list in a template needs no indenting.",
		Example: `indent("a: 1\nb: 2\n", 2)`,
		Result:  `"  a: 1\n  b: 2\n"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "count", accepts: aCount, flow: readsShape},
		},
		returns: kindText,
		call:    indent,
	},
}

var (
	// layoutVerb matches a verb. If there is none at a percent sign, it matches only that sign.
	layoutVerb = regexp.MustCompile(`%(%|[-+0]{0,3}([1-9]\d{0,2})?(\.\d{1,2})?[sdxf])?`)

	// aLayout is uncached, because the cache would keep long texts in memory.
	aLayout = uncached(parsedText("a layout", checkLayout))
	// aTypedScalar accepts what aScalar does, and leaves it as it is.
	aTypedScalar = &argType{convert: func(v any) (any, error) {
		_, err := aScalar.convert(v)
		return v, err
	}}
)

// maxLayout limits the length of a layout, in bytes.
const maxLayout = 64 << 10

func checkLayout(layout string) (string, error) {
	if len(layout) > maxLayout {
		return "", limitError(fmt.Sprintf("is over the limit of %d KiB for a layout", maxLayout>>10))
	}
	for _, verb := range layoutVerb.FindAllString(layout, -1) {
		if verb == "%" {
			return "", errors.New("the verbs are %s, %d, %x, %f and %%")
		}
	}
	return layout, nil
}

func format(m *machine, a arguments) (any, error) {
	m.charge(parseSteps + len(a.text(0)))
	var verbs []string
	for _, verb := range layoutVerb.FindAllString(a.text(0), -1) {
		if verb != "%%" {
			verbs = append(verbs, verb)
		}
	}
	if len(verbs) != len(a)-1 {
		return nil, fmt.Errorf("the layout does not have one verb for each of the %d values", len(a)-1)
	}
	operands := make([]any, len(verbs))
	for i, verb := range verbs {
		const widestVerb = 1000
		text, _ := a[i+1].(string)
		m.chargeWrite(widestVerb + len(text))
		var err error
		if operands[i], err = operandFor(verb, a[i+1]); err != nil {
			return nil, fmt.Errorf("value %d %w", i+1, err)
		}
	}
	return fmt.Sprintf(a.text(0), operands...), nil
}

// operandFor converts a scalar to the Go type that a verb formats.
func operandFor(verb string, v any) (any, error) {
	switch verb[len(verb)-1] {
	case 's':
		return aScalar.convert(v)
	case 'f':
		switch v := v.(type) {
		case int64:
			return float64(v), nil
		case float64:
			return v, nil
		}
		return nil, jsonvalue.TypeError(v, "a number")
	}
	return anInteger.convert(v)
}

func indent(m *machine, a arguments) (any, error) {
	count, lines := atMost(maxBytes, a.integer(1)), strings.Count(a.text(0), "\n")+1
	m.charge(lines)
	m.chargeWrite(lines*count + len(a.text(0)))
	spaces := strings.Repeat(" ", count)
	var indented strings.Builder
	indented.Grow(lines*count + len(a.text(0)))
	for line := range strings.Lines(a.text(0)) {
		if line != "\n" && line != "\r\n" {
			indented.WriteString(spaces)
		}
		indented.WriteString(line)
	}
	return indented.String(), nil
}
