package pushdown

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apifields "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// maxSelectorBytes is the length of the longest selector that is sent. A proxy may refuse a URL of more than a few KiB.
const maxSelectorBytes = 1 << 10

// Filter returns the part of the predicate that the server can judge for a resource, which is watched in a number of
// namespaces. published is the resource's schema if NeedsSchema is true and the server has one, and otherwise nil.
func (p Predicate) Filter(resource object.Resource, published *openapi.Schema, namespaces int) (f cache.Filter) {
	var labelTerms, fieldTerms []string
	for _, c := range p.constraints {
		switch {
		case len(c.Path) == 3 && slices.Equal(c.Path, labelPath(c.Path[2])):
			labelTerms = append(labelTerms, labelTermsOf(c)...)
		case slices.Equal(c.Path, namePath) && !c.Negated:
			// Each name takes a watch in each namespace.
			if names := namesOf(c); names != nil && (len(names) == 1 || len(names)*namespaces <= cache.MaxFilters) {
				f.Names = names
			}
		default:
			fieldTerms = append(fieldTerms, fieldTermsOf(c, resource, selectableType(resource, published, c.Path))...)
		}
	}
	f.LabelSelector, f.FieldSelector = joinTerms(labelTerms), joinTerms(fieldTerms)
	return f
}

// joinTerms returns the same text for the same terms in any order, so that equal filters share a watch. It leaves out
// the terms that do not fit in maxSelectorBytes.
func joinTerms(terms []string) string {
	var kept []string
	size := 0
	for _, term := range slices.Compact(slices.Sorted(slices.Values(terms))) {
		if size+len(term) < maxSelectorBytes {
			kept = append(kept, term)
			size += len(term) + 1
		}
	}
	return strings.Join(kept, ",")
}

// textsOf returns the values of a constraint as the server writes them, sorted, and whether nil is among them. The
// server cannot tell 1 from "1", so a negated constraint keeps only its strings.
func textsOf(c expression.Constraint) (texts []string, hasNil bool) {
	for _, value := range c.Values {
		_, isString := value.(string)
		if text, err := jsonvalue.Text(value); err != nil {
			hasNil = true
		} else if isString || !c.Negated {
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts), hasNil
}

func namesOf(c expression.Constraint) []string {
	names, _ := textsOf(c) // Every object has a name.
	if slices.ContainsFunc(names, func(name string) bool { return name == "" || content.IsPathSegmentName(name) != nil }) {
		return nil
	}
	return names
}

func labelTermsOf(c expression.Constraint) (terms []string) {
	key := c.Path[2]
	// Expressions cannot see the engine's own labels, so for them such a label is never set.
	if object.Hidden(key) {
		return nil
	}
	add := func(operator selection.Operator, values ...string) {
		// What is no valid label stays with the engine.
		if r, err := labels.NewRequirement(key, operator, values); err == nil {
			terms = append(terms, r.String())
		}
	}
	texts, hasNil := textsOf(c)
	switch {
	case c.Negated:
		add(selection.NotIn, texts...)
		if hasNil {
			add(selection.Exists)
		}
	case hasNil && texts == nil:
		add(selection.DoesNotExist)
	case hasNil:
	case len(texts) == 1:
		add(selection.Equals, texts...)
	default:
		add(selection.In, texts...)
	}
	return terms
}

// fieldTermsOf converts a constraint on a field of an OpenAPI type, which is "" if the server cannot select by it.
// The server reads a missing string as "", whereas an expression tells the two apart.
func fieldTermsOf(c expression.Constraint, resource object.Resource, fieldType string) (terms []string) {
	field, isString := strings.Join(c.Path, "."), fieldType == openapi.TypeString
	exclude := func(text string) { terms = append(terms, apifields.OneTermNotEqualSelector(field, text).String()) }
	texts, hasNil := textsOf(c)
	switch {
	case fieldType == "", !isString && (c.Negated || hasNil || slices.Contains(texts, "false")):
		// The server reads a missing boolean as "false" or as "", depending on the kind.
	case c.Negated:
		for _, text := range slices.DeleteFunc(texts, func(text string) bool { return text == "" }) {
			exclude(text)
		}
	case len(texts) == 1 && !hasNil:
		terms = append(terms, apifields.OneTermEqualSelector(field, texts[0]).String())
	case texts == nil && hasNil:
		terms = append(terms, apifields.OneTermEqualSelector(field, "").String())
	case resource.Kind == podKind && field == "status.phase":
		for _, phase := range podPhases {
			if !slices.Contains(texts, string(phase)) {
				exclude(string(phase))
			}
		}
	}
	return terms
}
