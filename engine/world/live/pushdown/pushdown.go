// Package pushdown works out which part of a rule's selection the API server can do, as a database pushes a query's
// predicates down to its storage.
//
// The result always covers every object that the rule could select, and may cover more: the engine still judges each
// object that it gets.
package pushdown

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// Predicate is what holds of every object that a watch must deliver. The zero value holds of all objects.
type Predicate struct {
	constraints []expression.Constraint
	// Withheld says why a filter of the rule is no part of the predicate. It is empty if none has been left out.
	Withheld string
}

// IsEmpty reports whether the predicate holds of all objects.
func (p Predicate) IsEmpty() bool { return len(p.constraints) == 0 }

var namePath = fields.Path{"metadata", "name"}

// ForWatch returns the predicate of the objects of one kind that a rule can match.
func ForWatch(rule *rules.Rule, kind schema.GroupKind) (p Predicate) {
	sources := slices.DeleteFunc(slices.Clone(rule.Watch), func(source *rules.Source) bool {
		return source.Kind.GroupKind() != kind
	})
	for i, source := range sources {
		if i == 0 {
			p.constraints = ofSource(source)
		} else {
			p.constraints = expression.EitherOf(p.constraints, ofSource(source))
		}
	}
	implied := rule.Match.Constraints("object")
	if why := needsUnselected(rule, sources); why != "" && len(p.constraints)+len(implied) > 0 {
		return Predicate{Withheld: why}
	}
	if why := needsUnmatched(rule, sources); why != "" && len(implied) > 0 {
		p.Withheld = why
	} else {
		p.constraints = append(p.constraints, implied...)
	}
	if rule.Definition != nil {
		// The CRD of define has no selectableFields, which saves asking the server for them.
		p.constraints = slices.DeleteFunc(p.constraints, isOutsideMetadata)
	}
	return p
}

// needsUnselected says why a rule must see the objects that its watch does not select, or returns "".
func needsUnselected(rule *rules.Rule, sources []*rules.Source) string {
	switch {
	case len(rule.Hooks) > 0:
		return "hooks must tell an object that is created or deleted from one that enters or leaves the selection"
	case slices.ContainsFunc(sources, func(source *rules.Source) bool { return source.Triggers[rules.Added] != nil }):
		return "the added trigger needs the state of an object from before it entered the selection"
	}
	return ""
}

// needsUnmatched says why a rule must see the selected objects for which its match is false, or returns "".
func needsUnmatched(rule *rules.Rule, sources []*rules.Source) string {
	switch {
	case slices.ContainsFunc(sources, func(source *rules.Source) bool { return len(source.Triggers) > 0 }):
		return "triggers also see the objects that do not match"
	case rule.HasShared():
		return "a shared child is kept for a paused object, even if that does not match"
	case rule.KeepsReceipts() && rule.Finalizer == nil:
		return "without a finalizer, only a watch finds the receipts on objects that have stopped matching"
	}
	return ""
}

func ofSource(source *rules.Source) []expression.Constraint {
	constraints := ofSelector(source.Selector)
	if source.Names != nil {
		constraints = append(constraints, expression.Constraint{Path: namePath, Values: toValues(source.Names)})
	}
	for _, field := range source.Fields {
		constraints = append(constraints, expression.Constraint{Path: field.Path, Values: []any{field.Value}})
	}
	return constraints
}

// ofSelector converts a label selector, which may be nil.
func ofSelector(selector labels.Selector) (constraints []expression.Constraint) {
	if selector == nil {
		return nil
	}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		c := expression.Constraint{Path: labelPath(r.Key()), Values: toValues(r.ValuesUnsorted())}
		switch r.Operator() {
		case selection.NotEquals, selection.NotIn:
			c.Negated = true
		case selection.DoesNotExist:
			c.Values = []any{nil}
		case selection.Exists, selection.GreaterThan, selection.LessThan:
			c = hasLabel(r.Key())
		}
		constraints = append(constraints, c)
	}
	return constraints
}

func labelPath(key string) fields.Path { return fields.Path{"metadata", "labels", key} }

func hasLabel(key string) expression.Constraint {
	return expression.Constraint{Path: labelPath(key), Values: []any{nil}, Negated: true}
}

func isOutsideMetadata(c expression.Constraint) bool { return c.Path[0] != "metadata" }

func toValues(texts []string) (values []any) {
	for _, text := range texts {
		values = append(values, text)
	}
	return values
}
