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
	return cw.patchChild(c, Change{Effect: Updated, Action: d.action.Name}, c.Object, map[string]any{"metadata": metadata})
}

func ownerReferences(o *object.Object) []any {
	return merge.AsList(fields.Path{"metadata", "ownerReferences"}.Get(o.Value()))
}

// takeOverFields prepares the first apply to an object that someone else has created, or the first with other
// managers in adopt. The engine becomes the only manager of what the manifest sets, and of all that those managers set.
//
// An apply alone would share a field whose value is equal already, and that field would stay when the rule drops it.
func (cw *childWriter) takeOverFields(d *desiredChild, c *child, effect Effect) error {
	first := !c.signed && effect == Adopted || c.signed && c.mark.Manifest == ""
	if !first && (d.mark.Managers == "" || d.mark.Managers == c.mark.Managers) {
		return nil
	}
	// An apply cannot write the status of a kind that has the subresource.
	outsideStatus := func(entry object.Ownership) bool { return entry.Subresource() != "status" }
	return cw.editManagers(d, c, func(stored *storedChild) error {
		stored.managers.TakeAll(func(entry object.Ownership) bool {
			return outsideStatus(entry) && slices.Contains(d.action.Child.AdoptManagers, entry.Manager)
		})
		stored.managers.TakeDeclared(d.manifest, stored.schema, outsideStatus)
		return nil
	})
}
