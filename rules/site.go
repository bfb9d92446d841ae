package rules

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
)

// Site is one expression of a rule, and where it is written.
type Site struct {
	// Path is the keys under spec of the string that holds it. List indexes are in decimal.
	Path []string
	// InKey says that the string is the last key, not its value.
	InKey bool
	// Offset is the byte of that string from which the expression's own offsets count.
	Offset     int
	Expression *expression.Expression
	// Action and Lookup are those that it belongs to, if any.
	Action *Action
	Lookup *Lookup
}

// ErrorAt gives an error at a byte of the string under a path of spec, or of the
// path's last key if inKey is set. With a negative offset it is at that key
// itself. Where the path leaves the YAML, it is in the last value that is
// there if that is a scalar, and otherwise at its key.
func (r *Rule) ErrorAt(path []string, inKey bool, offset int, message string) *Error {
	if len(path) > 1 && path[0] == "watch" && path[1] == "0" && r.spec.get("watch").jsonType() == "object" {
		path = slices.Delete(slices.Clone(path), 1, 2)
	}
	at := r.spec.keyAt(path...)
	if holder := r.spec.stringAt(path, inKey); holder.raw != "" && offset >= 0 {
		at = holder.within(offset)
	}
	err := at.errorf("%s", message)
	err.Rule = r.Name
	return err
}

// PositionOf gives the position of a key under spec, as ErrorAt finds it.
func (r *Rule) PositionOf(path ...string) Position {
	return r.ErrorAt(path, false, -1, "").Position
}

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

// KindsOf gives the kinds that the objects behind object, old, a look-up or a
// child may have. anyKind says that a child may be of any kind. In the trigger
// of a look-up, object is that look-up's instead.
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

// mayBe reports whether the objects behind a root may be of a kind of the core group.
func (r *Rule) mayBe(root expression.Root, kind string) bool {
	kinds, anyKind := r.KindsOf(root)
	return anyKind || slices.ContainsFunc(kinds, func(k schema.GroupVersionKind) bool { return k.Group == "" && k.Kind == kind })
}
