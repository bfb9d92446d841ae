package rules

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
)

// Kinds returns the kinds that the rule names: those of watch, then of the look-ups by name, then of the children.
// A kind that is named twice is listed twice.
func (r *Rule) Kinds() (kinds []schema.GroupVersionKind) {
	for _, source := range r.Watch {
		kinds = append(kinds, source.Kind)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Related)) {
		kinds = append(kinds, r.Related[name].Kind)
	}
	for _, action := range r.AllActions() {
		if action.Child != nil {
			kinds = append(kinds, action.Child.Kinds...)
		}
	}
	return kinds
}

// SourceOf returns the first entry of watch for a kind, or nil if the rule does not watch it.
func (r *Rule) SourceOf(kind schema.GroupKind) *Source {
	for _, source := range r.Watch {
		if source.Kind.GroupKind() == kind {
			return source
		}
	}
	return nil
}

// LooksUp reports whether an entry of related is of a kind.
func (r *Rule) LooksUp(kind schema.GroupKind) bool {
	for _, lookup := range r.Related {
		if lookup.Kind.GroupKind() == kind {
			return true
		}
	}
	return false
}

// KindsOf returns the possible kinds of object, old, a look-up or a child. anyKind is true for a child that may be of
// any kind. In a look-up's trigger, object is the looked-up object, so callers must pass the look-up's root.
func (r *Rule) KindsOf(root expression.Root) (kinds []schema.GroupVersionKind, anyKind bool) {
	switch root.Variable {
	case varObject, varOld:
		for _, source := range r.Watch {
			if !slices.Contains(kinds, source.Kind) {
				kinds = append(kinds, source.Kind)
			}
		}
	case varRelated:
		if lookup := r.Related[root.Member]; lookup != nil {
			kinds = append(kinds, lookup.Kind)
		}
	case varActions:
		if action := r.Named[root.Member]; action != nil && action.Child != nil {
			return action.Child.Kinds, action.Child.AnyKind
		}
	}
	return kinds, false
}

// mayBe reports whether the objects of a root may be of the given kind in the core API group.
func (r *Rule) mayBe(root expression.Root, kind string) bool {
	kinds, anyKind := r.KindsOf(root)
	return anyKind ||
		slices.ContainsFunc(kinds, func(k schema.GroupVersionKind) bool { return k.Group == "" && k.Kind == kind })
}
