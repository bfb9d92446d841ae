package pass

import (
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
)

// mayHoldLostFields selects the managers that may hold what the engine wrote to a child, once it has lost its own entry
// in managedFields.
func mayHoldLostFields(entry object.Ownership) bool {
	return merge.IsAnonymous(entry) || merge.OwnsMark(entry)
}

// isSetByOthers reports whether a manager owns an extra, and has not merely inherited it when managedFields were lost.
func (s *storedChild) isSetByOthers(extra merge.Extra) bool {
	return len(s.managers.Owning(extra, func(entry object.Ownership) bool { return !mayHoldLostFields(entry) })) > 0
}

// regainFields makes the engine the owner of its fields again, on a child whose managedFields have been reset, or
// rewritten by a restore. An apply alone would only share those fields, and could never remove them.
func (fm *fieldManager) regainFields(d *desiredChild, c *child) error {
	if !fm.namesParent(c.mark.Claim) || fm.mayOwn(c, marks.InstanceLabel) {
		return nil
	}
	var leftovers []string
	err := fm.editManagers(d, c, func(stored *storedChild) error {
		stored.managers.StartTracking(stored.schema)
		metadata := merge.CopyMap(d.manifest["metadata"])
		setMetadataKey(metadata, "labels", marks.InstanceLabel, fm.instance())
		setMetadataKey(metadata, "annotations", marks.ChildAnnotation, stored.Annotations.Get(marks.ChildAnnotation))
		declared := merge.Patch(d.manifest, map[string]any{"metadata": metadata})
		stored.managers.TakeDeclared(declared, stored.schema, mayHoldLostFields)
		// The digests of a lost ledger cannot be compared.
		changed := c.signed && c.mark.Manifest != d.mark.Manifest && c.mark.Manifest != "" && d.mark.Manifest != ""
		if !changed || fm.ownership(c).HasContent() {
			return nil
		}
		entries, err := fm.leftoverEntries(d, stored)
		stored.managers.TakeExtras(entries)
		for _, entry := range entries {
			leftovers = append(leftovers, entry.String())
		}
		return err
	})
	if err == nil {
		fm.reportRemoved(d, leftovers, "which the rule no longer sets, and for which no other manager is recorded")
	}
	return err
}

// leftoverEntries returns what an earlier manifest may have set, if that has changed while the engine owned nothing.
// Nothing records who set what. So these are the map keys and list items that no known manager owns, lest a key that
// was revoked stays in a Secret. Labels and annotations, which others add all the time, are not among them.
func (fm *fieldManager) leftoverEntries(d *desiredChild, stored *storedChild) ([]merge.Extra, error) {
	value := stored.Value()
	entries := slices.DeleteFunc(merge.Extras(value, d.toCreate, stored.schema), func(extra merge.Extra) bool {
		return !extra.IsEntry() || stored.isSetByOthers(extra) ||
			slices.ContainsFunc(append(d.createOnly(), replicasPath), extra.Overlaps)
	})
	if len(entries) == 0 {
		return nil, nil
	}
	// Some cannot go, such as the volume that admission adds to a Pod.
	updated := merge.Apply(merge.Without(value, entries, stored.schema), d.manifest, "", nil, stored.schema)
	if causes, err := fm.writer.trial(stored.Object, fm.childManager())(updated); err != nil || len(causes) > 0 {
		return nil, err
	}
	return entries, nil
}

// stopSharing takes the engine's fields away from the anonymous managers, which would keep them alive for ever.
func (fm *fieldManager) stopSharing(d *desiredChild, c *child) error {
	if !merge.SharesWithAnonymous(c.Managed, fm.childManager()) {
		return nil
	}
	return fm.editManagers(d, c, func(stored *storedChild) error {
		stored.managers.Unshare(merge.IsAnonymous)
		return nil
	})
}

// reportRemoved tells whoever has set a field of a child where it has gone.
func (fm *fieldManager) reportRemoved(d *desiredChild, removed []string, why string) {
	if len(removed) > 0 {
		fm.warn("Repaired", fmt.Sprintf("%s loses %s, %s", d.ref, strings.Join(removed, ", "), why))
	}
}
