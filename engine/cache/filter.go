package cache

import (
	"slices"
	"strings"

	apifields "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/selection"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// Filter describes objects in terms that the API server can judge. The zero value describes all objects.
//
// The cache sends a Filter to the server unless a wider watch is cheaper, so a subscriber may get other objects too.
// While Subscription.Filtered is true, an object that stops matching appears deleted, with its last matching state.
type Filter struct {
	LabelSelector string
	// FieldSelector names each field by its path in the object.
	FieldSelector string
	// Names lists distinct names. Each takes a watch of its own, because a field selector cannot hold a set.
	Names []string
}

// IsEmpty reports whether the filter describes all objects.
func (f Filter) IsEmpty() bool {
	return f.LabelSelector == "" && f.FieldSelector == "" && f.Names == nil
}

// narrow returns the scopes that hold the filter's objects within a scope.
func (f Filter) narrow(sc scope) (scopes []scope) {
	sc.labelSelector, sc.fieldSelector = f.LabelSelector, f.FieldSelector
	if f.Names == nil {
		return []scope{sc}
	}
	for _, name := range f.Names {
		sc.name = name
		scopes = append(scopes, sc)
	}
	return scopes
}

// allFields returns the field selector of the scope's requests, which includes its name.
func (s scope) allFields() string {
	if s.name == "" {
		return s.fieldSelector
	}
	byName := apifields.OneTermEqualSelector("metadata.name", s.name).String()
	return strings.TrimSuffix(byName+","+s.fieldSelector, ",")
}

// fieldSelector judges an object as the API server would. The zero value selects everything.
type fieldSelector struct {
	terms apifields.Requirements
	// projection holds the fields of the terms.
	projection object.Projection
}

func parseFieldSelector(text string) (f fieldSelector) {
	selector, err := apifields.ParseSelector(text)
	if err != nil {
		return f // The server will reject the list for the same reason, and that error is reported.
	}
	f.terms = selector.Requirements()
	for _, term := range f.terms {
		f.projection.Fields = fields.Union(f.projection.Fields, fields.Of(strings.Split(term.Field, ".")))
	}
	return f
}

// selects reports whether the watch would deliver the object of a response.
func (s *store) selects(r *response) bool {
	if !s.selector.Matches(r.Labels) {
		return false
	}
	// The fields of another API version say nothing about this one. A reader then fetches the object again.
	if len(s.fieldSelector.terms) == 0 || r.Kind != s.resource.Kind {
		return true
	}
	o, err := object.Decode(s.cluster, r.Kind, r.json, s.fieldSelector.projection)
	return err != nil || s.fieldSelector.matches(o)
}

// matches judges an object that has the fields of the terms.
func (f fieldSelector) matches(o *object.Object) bool {
	return !slices.ContainsFunc(f.terms, func(term apifields.Requirement) bool {
		text, _ := o.Text(strings.Split(term.Field, ".")) // The server reads a missing field as empty too.
		return (text == term.Value) == (term.Operator == selection.NotEquals)
	})
}
