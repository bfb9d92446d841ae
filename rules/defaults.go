package rules

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
)

// SetDefaults adds to a watched object, in place, the defaults of define that it lacks and that the rule reads.
//
// The API server adds them when it serves an object, but a watch sends nothing when a CRD gains a default, and a dry
// run comes before the CRD is updated. A revision that adds a field would otherwise read nil in place of its default.
func (r *Rule) SetDefaults(object any) { r.defined.SetDefaults(object, r.Reads.Object) }

// SetDefaultsIn is SetDefaults for some fields of an object of any kind. It adds none unless the rule defines that
// kind.
func (r *Rule) SetDefaultsIn(object any, kind schema.GroupVersionKind, reads *fields.Set) {
	if kind == r.Watch[0].Kind {
		r.defined.SetDefaults(object, reads)
	}
}

// DefaultsAt returns a function that adds the default at one path to an object of a kind, or nil if define has none.
func (r *Rule) DefaultsAt(kind schema.GroupVersionKind, path fields.Path) func(object any) {
	if kind != r.Watch[0].Kind || !r.defined.HasDefaultAt(path) {
		return nil
	}
	return func(object any) { r.defined.SetDefaults(object, fields.Of(path)) }
}
