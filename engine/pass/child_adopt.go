package pass

import (
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules/fields"
)

// mayAdopt reports whether an action may take over an object that is no rule's child.
// Such an object is in no cache, so it has been read with all its fields.
func (cw *childWriter) mayAdopt(d *desiredChild, c *child) bool {
	if !d.action.Child.Adopt || cw.isFree(c) {
		return d.action.Child.Adopt
	}
	return slices.ContainsFunc(ownerReferences(c.Object), func(owner any) bool {
		return isController(owner) && d.action.Child.AdoptsFrom(merge.KindOf(owner).GroupKind())
	})
}

// removeController removes the reference to an object's earlier controller, so that the garbage
// collector does not delete the object with that owner. Other owner references stay.
func (cw *childWriter) removeController(d *desiredChild, c *child) error {
	if cw.isFree(c) || isTerminating(c.Object) {
		return nil
	}
	metadata := map[string]any{"ownerReferences": nil}
	if others := slices.DeleteFunc(ownerReferences(c.Object), isController); len(others) > 0 {
		metadata["ownerReferences"] = others
	}
	change := Change{Effect: Updated, Action: d.action.Name}
	return cw.manager.patchChild(c, change, c.Object, map[string]any{"metadata": metadata})
}

func ownerReferences(o *object.Object) []any {
	return merge.AsList(fields.Path{"metadata", "ownerReferences"}.Get(o.Value()))
}
