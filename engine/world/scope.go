package world

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

// ChildScope is a kind in a cluster of which a rule has children. The engine keeps a watch on each.
type ChildScope struct {
	Cluster string
	Kind    schema.GroupVersionKind
	// Patched is true if the scope holds the targets of patches with revert, instead of children.
	Patched bool
}

// View returns an object as a scope shows it to a pass, or nil if the scope does not include it.
//
// A Patched scope includes the objects that have a revert record. It hides their child mark, because it
// does not keep the fields that a pass needs of a child.
func (scope ChildScope) View(o *object.Object) *object.Object {
	if o == nil || !scope.Patched {
		return o
	}
	if !slices.ContainsFunc(o.Annotations, marks.IsRevert) {
		return nil
	}
	target := *o
	isOther := func(annotation object.Pair) bool { return !marks.IsRevert(annotation) }
	target.Annotations = slices.DeleteFunc(slices.Clone(o.Annotations), isOther)
	return &target
}

// UnsyncedScope is a scope whose watch has not synced or has failed, so that its objects are not known.
type UnsyncedScope struct {
	ChildScope
	Err error
}
