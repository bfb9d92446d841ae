package marks

import "windvane.dev/windvane/engine/object"

// UnverifiedChild returns an object's mark without checking its signature, or nil if it has no readable one. Anyone
// who can edit the object may have written it, so it is only for display.
func UnverifiedChild(o *object.Object) *Child {
	mark := new(Child)
	if _, err := unseal(o.Annotations.Get(ChildAnnotation), mark); err != nil {
		return nil
	}
	return mark
}
