package lint

import (
	"fmt"
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
)

// condition reports a field that stands for a whole condition, and is no boolean.
func (c *checker) condition(site rules.Site) {
	tests := []*expression.Expression{c.rule.Match}
	if site.Action != nil {
		tests = append(tests, site.Action.When)
		if site.Action.Wait != nil {
			tests = append(tests, site.Action.Wait.Until)
		}
	}
	if site.Lookup != nil {
		tests = append(tests, site.Lookup.Where)
	}
	if !slices.Contains(tests, site.Expression) {
		return
	}
	references, _ := site.Expression.Results()
	if v := c.at(site).all(references); v.neverHolds(openapi.TypeBoolean) {
		c.report(site.Path, site.InKey, site.Offset, &expression.Error{
			Message:    fmt.Sprintf("%s is %s, not true or false", v[0], describeType(v[0].schema.Type())),
			Suggestion: "compare it with a value, or with != nil to see that it is there",
		})
	}
}

// neverHolds reports whether the value is a field whose type is known to be another.
func (v value) neverHolds(wanted string) bool {
	return len(v) > 0 && v[0].path != "" && !slices.ContainsFunc(v, func(p part) bool {
		held := p.schema.Type()
		return held == "" || held == wanted || held == openapi.TypeInteger && wanted == openapi.TypeNumber
	})
}

// incomparable says why a field never equals a literal. Such a comparison would give the same answer for every object.
func (v value) incomparable(comparison expression.Comparison) *expression.Error {
	stated := literalType(comparison.Literal)
	if !v.neverHolds(stated) {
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
