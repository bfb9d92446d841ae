package pass

import (
	"cmp"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/openapi"
)

// storedChild is a child with all its fields and managers, which the cache does not keep.
type storedChild struct {
	*object.Object
	schema *openapi.Schema
	// managers edits the child's managedFields on behalf of the engine. writeManagers stores the edit.
	managers *merge.Managers
}

// readStored reads a child from the API server. It ends the pass as Stale if whose child it is may have changed.
func (cw *childWriter) readStored(c *child) (*storedChild, error) {
	live, err := cw.writer.getWhole(c.Ref)
	if err != nil {
		return nil, prefix(c.String(), err)
	}
	if live == nil || live.UID != c.UID || !live.Deleting.Equal(c.Deleting) ||
		!slices.Equal(live.Annotations, c.Annotations) || !slices.Equal(live.Owners, c.Owners) {
		return nil, changedSinceRead(c.Ref)
	}
	schema, err := cw.schemaOf(c.Ref)
	return &storedChild{Object: live, schema: schema, managers: merge.ManagersOf(live, cw.childManager())}, err
}

// mayOwn reports whether the engine owns a field of this name anywhere in a child. It saves parsing managedFields.
func (cw *childWriter) mayOwn(c *child, field string) bool {
	return slices.ContainsFunc(c.Managed, func(entry object.Ownership) bool {
		return entry.Manager == cw.childManager() && strings.Contains(entry.Fields, `"f:`+field+`"`)
	})
}

// writeManagers stores the edit of a child's managedFields, if there is one, and puts the answer in c.
// That changes no value, so the apply that follows changes all in one step, and a workload rolls out once.
func (cw *childWriter) writeManagers(d *desiredChild, c *child, stored *storedChild) error {
	body := stored.managers.Patch()
	if body == nil {
		return nil
	}
	return cw.patchChild(c, Change{Effect: Recorded, Action: d.action.Name, Detail: "managedFields"}, stored.Object, body)
}

// patchChild sends a merge patch for one version of a child, and puts the answer in c. It ends the pass as Stale if the
// child is gone.
func (cw *childWriter) patchChild(c *child, change Change, version *object.Object, body map[string]any) error {
	after, err := cw.writer.patch(change, world.Patch{Target: version, Body: body, Manager: cw.childManager()})
	if after == nil {
		return cmp.Or(err, goneSinceRead(c.Ref))
	}
	c.Object = after
	return nil
}

// editManagers reads a child, has a function edit its managedFields, and stores them if they have changed.
func (cw *childWriter) editManagers(d *desiredChild, c *child, edit func(*storedChild) error) error {
	stored, err := cw.readStored(c)
	if err != nil {
		return err
	}
	if err := edit(stored); err != nil {
		return err
	}
	return cw.writeManagers(d, c, stored)
}

// ownership returns the fields of a child that the engine owns.
func (cw *childWriter) ownership(c *child) merge.Ownership {
	return merge.OwnershipOf(c.Kind, c.Managed, cw.childManager())
}
