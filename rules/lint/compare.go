package lint

import (
	"cmp"
	"fmt"
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
)

// checkCondition reports a condition, such as match or when, that consists of a field that is not a boolean.
func (c *checker) checkCondition(site rules.Site) {
	action, lookup := cmp.Or(site.Action, &rules.Action{}), cmp.Or(site.Lookup, &rules.Lookup{})
	conditions := []*expression.Expression{c.rule.Match, action.When, lookup.Where}
	if action.Wait != nil {
		conditions = append(conditions, action.Wait.Until)
	}
	for _, group := range c.rule.Groups {
		conditions = append(conditions, group.When)
	}
	if !slices.Contains(conditions, site.Expression) {
		return
	}
	references, _ := site.Expression.Results()
	if v := c.resolverAt(site).all(references); v.neverHasType(openapi.TypeBoolean) {
		c.report(site.Path, site.InKey, site.Offset, &expression.Error{
			Message:    fmt.Sprintf("%s is %s, not true or false", v[0], describeType(v[0].schema.Type())),
			Suggestion: "compare it with a value, or with != nil to see that it is there",
		})
	}
}

// neverHasType reports whether every candidate is a field that is known to have a type other than the wanted one.
func (v candidates) neverHasType(wanted string) bool {
	return len(v) > 0 && v[0].path != "" && !slices.ContainsFunc(v, func(p candidate) bool {
		actual := p.schema.Type()
		return actual == "" || actual == wanted || actual == openapi.TypeInteger && wanted == openapi.TypeNumber
	})
}

// incomparable returns an error if a field is compared with a literal of another type, as in labels.keep == true. Such
// a comparison has the same result for every object.
func (v candidates) incomparable(comparison expression.Comparison) *expression.Error {
	literal := literalType(comparison.Literal)
	if !v.neverHasType(literal) {
		return nil
	}
	actual := v[0].schema.Type()
	problem := &expression.Error{
		Offset:  comparison.Offset,
		Message: fmt.Sprintf("%s is %s, and cannot be compared with %s", v[0], describeType(actual), describeType(literal)),
	}
	switch {
	case actual == openapi.TypeString && literal == openapi.TypeNumber:
		problem.Suggestion = "put the number in quotes, or convert the field with int()"
	case actual == openapi.TypeString && v[0].path == "status.conditions[].status":
		problem.Suggestion = `write "True" or "False"`
	case actual == openapi.TypeString:
		problem.Suggestion = "put it in quotes"
	case literal == openapi.TypeString && actual != openapi.TypeObject && actual != openapi.TypeArray:
		problem.Suggestion = "write it without quotes"
	}
	return problem
}
