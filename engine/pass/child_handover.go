package pass

import (
	"slices"

	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/rules/fields"
)

// replicasPath is the one field that is handed over without createOnly. A rule stops setting it for the sake of an
// autoscaler, and its removal would scale the workload down to one replica until that notices.
var replicasPath = fields.Path{"spec", "replicas"}

// createOnly returns the paths of the action's createOnly, as they are in the manifest that is sent.
func (d *desiredChild) createOnly() []fields.Path {
	paths := slices.Clone(d.action.Child.CreateOnly)
	for i, path := range paths {
		if path[0] == "stringData" && redact.IsSecret(d.ref.Kind) {
			paths[i] = slices.Concat(fields.Path{"data"}, path[1:])
		}
	}
	return paths
}

// handOver prepares an update so that it leaves the fields of createOnly as they are, and replicas if the rule no
// longer sets them. An apply removes what the engine owns and does not declare, so the engine first gives those up.
func (fm *fieldManager) handOver(d *desiredChild, c *child) error {
	paths := d.createOnly()
	if len(paths) == 0 && (replicasPath.Get(d.manifest) != nil || !fm.mayOwn(c, "replicas")) {
		return nil
	}
	owned := fm.ownership(c)
	dropsReplicas := owned.Has(replicasPath) && replicasPath.Get(d.manifest) == nil
	needed := dropsReplicas || slices.ContainsFunc(paths, owned.Has)
	if !needed && len(paths) > 0 {
		schema, err := fm.schemaOf(d.ref)
		if err != nil {
			return err
		}
		needed = slices.ContainsFunc(paths, func(path fields.Path) bool { return !owned.CanOmit(d.toCreate, path, schema) })
	}
	if !needed {
		return nil
	}
	return fm.editManagers(d, c, func(stored *storedChild) error {
		value := stored.Value()
		// An autoscaler does not start a workload that has no replica, so 0 would stay for good.
		if dropsReplicas && replicasPath.Get(value) != int64(0) {
			stored.managers.HandOver(replicasPath)
		}
		d.toUpdate = d.toCreate
		for _, path := range paths {
			stored.managers.HandOver(path)
			d.toUpdate = merge.WithStored(d.toUpdate, value, path, stored.schema)
		}
		return nil
	})
}
