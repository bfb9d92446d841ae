package pass

import (
	"cmp"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// fieldManager keeps the engine the manager of the fields that it sets in a child, and of no others. An apply removes
// only what its manager owns, so this prepares the managedFields before an update.
type fieldManager struct {
	*passContext
	writer *writer
}

// storedChild is a child with all its fields and managers, which the cache does not keep.
type storedChild struct {
	*object.Object
	schema *openapi.Schema
	// managers edits the child's managedFields on behalf of the engine. writeManagers stores the edit.
	managers *merge.Managers
}

// readStored reads a child from the API server. It ends the pass as Stale if whose child it is may have changed.
func (fm *fieldManager) readStored(c *child) (*storedChild, error) {
	live, err := fm.writer.getWhole(c.Ref)
	if err != nil {
		return nil, prefix(c.String(), err)
	}
	if live == nil || live.UID != c.UID || !live.Deleting.Equal(c.Deleting) ||
		!slices.Equal(live.Annotations, c.Annotations) || !slices.Equal(live.Owners, c.Owners) {
		return nil, changedSinceRead(c.Ref)
	}
	schema, err := fm.schemaOf(c.Ref)
	return &storedChild{Object: live, schema: schema, managers: merge.ManagersOf(live, fm.childManager())}, err
}

// mayOwn reports whether the engine owns a field of this name anywhere in a child. It saves parsing managedFields.
func (fm *fieldManager) mayOwn(c *child, field string) bool {
	return slices.ContainsFunc(c.Managed, func(entry object.Ownership) bool {
		return entry.Manager == fm.childManager() && strings.Contains(entry.Fields, `"f:`+field+`"`)
	})
}

// writeManagers stores the edit of a child's managedFields, if there is one, and puts the answer in c.
// That changes no value, so the apply that follows changes all in one step, and a workload rolls out once.
func (fm *fieldManager) writeManagers(d *desiredChild, c *child, stored *storedChild) error {
	body := stored.managers.Patch()
	if body == nil {
		return nil
	}
	return fm.patchChild(c, Change{Effect: Recorded, Action: d.action.Name, Detail: "managedFields"}, stored.Object, body)
}

// patchChild sends a merge patch for one version of a child, and puts the answer in c. It ends the pass as Stale if the
// child is gone.
func (fm *fieldManager) patchChild(c *child, change Change, version *object.Object, body map[string]any) error {
	after, err := fm.writer.patch(change, world.Patch{Target: version, Body: body, Manager: fm.childManager()})
	if after == nil {
		return cmp.Or(err, goneSinceRead(c.Ref))
	}
	c.Object = after
	return nil
}

// editManagers reads a child, has a function edit its managedFields, and stores them if they have changed.
func (fm *fieldManager) editManagers(d *desiredChild, c *child, edit func(*storedChild) error) error {
	stored, err := fm.readStored(c)
	if err != nil {
		return err
	}
	if err := edit(stored); err != nil {
		return err
	}
	return fm.writeManagers(d, c, stored)
}

// ownership returns the fields of a child that the engine owns.
func (fm *fieldManager) ownership(c *child) merge.Ownership {
	return merge.OwnershipOf(c.Kind, c.Managed, fm.childManager())
}

// takeOverFields prepares the first apply to an object that someone else has created, or the first with other
// managers in adopt. The engine becomes the only manager of what the manifest sets, and of all that those managers set.
//
// An apply alone would share a field whose value is equal already, and that field would stay when the rule drops it.
func (fm *fieldManager) takeOverFields(d *desiredChild, c *child, effect Effect) error {
	first := !c.signed && effect == Adopted || c.signed && c.mark.Manifest == ""
	if !first && (d.mark.Managers == "" || d.mark.Managers == c.mark.Managers) {
		return nil
	}
	// An apply cannot write the status of a kind that has the subresource.
	outsideStatus := func(entry object.Ownership) bool { return entry.Subresource() != "status" }
	return fm.editManagers(d, c, func(stored *storedChild) error {
		stored.managers.TakeAll(func(entry object.Ownership) bool {
			return outsideStatus(entry) && slices.Contains(d.action.Child.AdoptManagers, entry.Manager)
		})
		stored.managers.TakeDeclared(d.manifest, stored.schema, outsideStatus)
		return nil
	})
}

// dropPostedKeys removes the keys that the manifest no longer has from a ConfigMap or Secret that was created by POST,
// since an apply removes only what an apply wrote. The mark is left as it is, so after a crash the apply still follows.
func (fm *fieldManager) dropPostedKeys(d *desiredChild, c *child) error {
	if !merge.IsPostedKind(c.Kind) {
		return nil
	}
	body := fm.ownership(c).DropKeysPatch(d.manifest)
	if body == nil {
		return nil
	}
	dropped := slices.DeleteFunc(merge.LeafPaths(body), func(path fields.Path) bool { return path.Get(body) != nil })
	change := Change{Effect: Updated, Action: d.action.Name, Paths: fm.describePaths(d.ref, d.action, dropped)}
	return fm.patchChild(c, change, c.Object, body)
}
