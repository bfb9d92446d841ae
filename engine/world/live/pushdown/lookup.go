package pushdown

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/labelselector"
	"windvane.dev/windvane/rules/template"
)

// ForLookup returns the predicate of the objects that a look-up can find, whichever object it is made for.
func ForLookup(lookup *rules.Lookup) (p Predicate) {
	p.constraints = ofSelectorTemplate(lookup.Selector)
	if names, literal := lookup.Names.Literal(); literal {
		p.constraints = append(p.constraints, expression.Constraint{Path: namePath, Values: jsonvalue.List(names)})
	}
	for _, field := range lookup.Fields {
		if value, literal := field.Value.Literal(); literal {
			p.constraints = append(p.constraints, expression.Constraint{Path: field.Path, Values: []any{value}})
		}
	}
	// An item for which where fails with an error fails the pass, so such an item must not be left out.
	implied := lookup.Where.LeadingConstraints("item")
	if len(implied) > 0 && len(lookup.Triggers) > 0 {
		p.Withheld = "triggers also see the objects that where rejects"
	} else {
		p.constraints = append(p.constraints, implied...)
	}
	return p
}

// ofSelectorTemplate returns what holds for every selector that a template, which may be nil, can render.
func ofSelectorTemplate(t *template.Template) []expression.Constraint {
	if t == nil {
		return nil
	}
	if value, literal := t.Literal(); literal {
		return ofLiteralSelector(value)
	}
	if len(t.Keys()) == 0 {
		return ofAffixes(t.Affixes())
	}
	matchLabels, matchExpressions := t.Field("matchLabels"), t.Field("matchExpressions")
	if matchLabels == nil && matchExpressions == nil {
		return ofLabelMap(t)
	}
	constraints := ofLabelMap(matchLabels)
	for i := 0; matchExpressions.Field(strconv.Itoa(i)) != nil; i++ {
		if item, literal := matchExpressions.Field(strconv.Itoa(i)).Literal(); literal {
			constraints = append(constraints, ofLiteralSelector(map[string]any{"matchExpressions": []any{item}})...)
		}
	}
	return constraints
}

func ofLiteralSelector(value any) []expression.Constraint {
	selector, _ := labelselector.Parse(value) // With an invalid or empty selector, the look-up finds nothing anyway.
	return ofSelector(selector)
}

// ofLabelMap converts a map of labels. A label whose value is computed must at least exist.
func ofLabelMap(t *template.Template) (constraints []expression.Constraint) {
	for _, key := range t.Keys() {
		if value, literal := t.Field(key).Literal(); literal {
			constraints = append(constraints, ofLiteralSelector(map[string]any{key: value})...)
		} else {
			constraints = append(constraints, hasLabel(key))
		}
	}
	return constraints
}

// ofAffixes converts the complete terms before the first and after the last expression of a selector that is text.
// The terms between two expressions are left out, because they may be the values of a set.
func ofAffixes(prefix, suffix string) (constraints []expression.Constraint) {
	for i, c := range slices.Backward([]byte(prefix)) {
		if c != ',' {
			continue
		}
		if selector, err := labels.Parse(prefix[:i]); err == nil {
			constraints = ofSelector(selector)
			break
		}
	}
	for i, c := range []byte(suffix) {
		if c != ',' {
			continue
		}
		if selector, err := labels.Parse(suffix[i+1:]); err == nil {
			return append(constraints, ofSelector(selector)...)
		}
	}
	return constraints
}
