package lint

import (
	"fmt"
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
)

// incomparable says why a field never equals a literal. Such a comparison would give the same answer for every object.
func (v value) incomparable(comparison expression.Comparison) *expression.Error {
	stated := literalType(comparison.Literal)
	mayEqual := func(p part) bool {
		held := p.schema.Type()
		return held == "" || held == stated || held == openapi.TypeInteger && stated == openapi.TypeNumber
	}
	if len(v) == 0 || slices.ContainsFunc(v, mayEqual) || v[0].path == "" {
		return nil
	}
	held := v[0].schema.Type()
	problem := &expression.Error{
		Offset:  comparison.Offset,
		Message: fmt.Sprintf("%s is %s, and cannot be compared with %s", v[0], describeType(held), describeType(stated)),
	}
	switch {
	case held == openapi.TypeString && stated == openapi.TypeNumber:
		problem.Suggestion = "put the number in quotes, or convert the field with int()"
	case held == openapi.TypeString && v[0].path == "status.conditions[].status":
		problem.Suggestion = `write "True" or "False"`
	case held == openapi.TypeString:
		problem.Suggestion = "put it in quotes"
	case stated == openapi.TypeString && held != openapi.TypeObject && held != openapi.TypeArray:
		problem.Suggestion = "write it without quotes"
	}
	return problem
}
