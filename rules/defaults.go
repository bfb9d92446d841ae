package rules

// SetDefaults adds to a watched object, in place, the defaults of define that it lacks and that the rule reads.
//
// The API server adds them when it serves an object, but a watch sends nothing when a CRD gains a default, and a dry
// run comes before the CRD is updated. A revision that adds a field would otherwise read nil in place of its default.
func (r *Rule) SetDefaults(object any) { r.defined.SetDefaults(object, r.Reads.Object) }
