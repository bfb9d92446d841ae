package pass

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// driftFinder tells whether an existing child differs from its manifest, and describes how.
type driftFinder struct {
	*passContext
	writer    *writer
	inventory *inventory
	manager   *fieldManager
	explainer *explainer

	// drifts holds what is known about the children that the pass has found to have drifted.
	drifts map[object.Ref]drift
}

// hasDrifted reports whether someone has changed a field that the manifest sets. Comparing values cannot tell,
// because the server normalises them. Instead it checks managedFields: an edit takes the field from the engine.
// Only a change of order does not, so that is checked by value.
func (df *driftFinder) hasDrifted(d *desiredChild, c *child) (drifted bool, err error) {
	if known, found := df.State.writes.noOps[keyOf(d.ref, "")]; found && known == df.noOpHash(d, c) {
		return false, nil
	}
	lazySchema := sync.OnceValue(func() (schema *openapi.Schema) {
		schema, err = df.World.Schema(df.ctx, d.ref.Cluster, d.ref.Kind)
		return schema
	})
	drifted = !df.manager.ownership(c).Covers(d.manifest, lazySchema) || misordered(d, c) != ""
	return drifted, err
}

// misordered returns the names in those lists of a child that are not in the manifest's order, or "" if all are.
func misordered(d *desiredChild, c *child) string {
	if !d.action.Child.HasOrderedLists() {
		return ""
	}
	return strings.Join(merge.Misordered(c.Value(), d.manifest), ",")
}

// noOpHash identifies an apply of this manifest to this child with the fields that the engine now owns.
func (df *driftFinder) noOpHash(d *desiredChild, c *child) uint64 {
	var owned strings.Builder
	for _, entry := range c.Managed {
		if entry.Manager == df.childManager() {
			owned.WriteString(entry.Fields)
		}
	}
	return hashOf(d.mark.Manifest, string(c.UID), owned.String()+misordered(d, c))
}

// isOutOfDate reports whether a child lacks the manifest, as far as can be told.
func (df *driftFinder) isOutOfDate(d *desiredChild, c *child) bool {
	drifted, _ := df.hasDrifted(d, c)
	return drifted || c.mark.Manifest != d.mark.Manifest
}

// manifestLog holds a fingerprint of the manifest that each child of an object has, sorted by key. The cache keeps only
// the fields of a child that expressions read, so nothing else can say what an update changes.
type manifestLog []loggedManifest

type loggedManifest struct {
	key         writeKey
	fingerprint merge.Fingerprint
}

func (l manifestLog) find(child object.Ref) (i int, key writeKey, found bool) {
	key = keyOf(child, "")
	i, found = slices.BinarySearchFunc(l, key, func(m loggedManifest, key writeKey) int { return cmp.Compare(m.key, key) })
	return i, key, found
}

// logManifest records that a child has the desired manifest. Unless replace is set, an earlier record stands.
func (df *driftFinder) logManifest(d *desiredChild, replace bool) {
	log := &df.State.children.manifests
	i, key, found := log.find(d.ref)
	switch {
	case df.explainer.isExplaining():
	case !found:
		*log = slices.Insert(*log, i, loggedManifest{key: key, fingerprint: merge.FingerprintOf(hashSeed, d.manifest)})
	case replace:
		(*log)[i].fingerprint = merge.FingerprintOf(hashSeed, d.manifest)
	}
}

// trimManifestLog forgets the children that are gone, once they are many.
func (df *driftFinder) trimManifestLog() {
	log, children := &df.State.children.manifests, df.inventory.children
	if !df.inventory.loaded || len(*log) <= 2*len(children) {
		return
	}
	present := map[writeKey]bool{}
	for ref := range children {
		present[keyOf(ref, "")] = true
	}
	*log = slices.Clone(slices.DeleteFunc(*log, func(m loggedManifest) bool { return !present[m.key] }))
}

// drift is what others have changed in a child.
type drift struct {
	cause string
	paths []fields.Path
}

// noteDrift remembers for describeUpdate how a child has drifted.
func (df *driftFinder) noteDrift(d *desiredChild) {
	found := df.findDrift(d) // Other tasks may change df.drifts meanwhile.
	lazymap.Put(&df.drifts, d.ref, found)
}

// findDrift reads a child that has drifted, to see who has changed what. The cache has neither the values nor the
// other field managers, and the repair removes both.
func (df *driftFinder) findDrift(d *desiredChild) drift {
	write := desiredWrite{key: keyOf(d.ref, ""), content: d.mark.Manifest + d.mark.Key}
	if df.explainer.isExplaining() || df.writer.repeatsOf(write).count >= freeRepeats {
		return drift{cause: "drift"} // A Fight Event has named the other side.
	}
	live, err := df.writer.getWhole(d.ref)
	if err != nil || live == nil {
		return drift{cause: "drift"}
	}
	schema, _ := df.schemaOf(d.ref) // Without the kind's schema, a list is named in place of its items' fields.
	found := drift{cause: "drift", paths: merge.Differing(live.Value(), d.manifest, schema)}
	// Nobody owns a field that was removed.
	if len(found.paths) > 0 {
		found.cause += " by " + rivals(live, desiredWrite{manager: df.childManager()}, found.paths)
	}
	return found
}

// describeUpdate adds to the last change, an apply of the desired manifest to a child, what that has changed.
// For a creation, before is nil.
func (df *driftFinder) describeUpdate(d *desiredChild, before, after *object.Object) {
	if before == nil || after == nil || df.explainer.isExplaining() {
		return
	}
	change := &df.changes[len(df.changes)-1]
	paths := df.drifts[d.ref].paths
	change.Cause = df.drifts[d.ref].cause
	if i, _, found := df.State.children.manifests.find(d.ref); found {
		paths = append(paths, df.State.children.manifests[i].fingerprint.Changed(hashSeed, d.manifest)...)
	}
	if !slices.EqualFunc(before.Managed, after.Managed, func(a, b object.Ownership) bool { return a.Fields == b.Fields }) {
		owned := func(o *object.Object) merge.Ownership { return merge.OwnershipOf(o.Kind, o.Managed, df.childManager()) }
		paths = append(paths, owned(before).Dropped(owned(after))...)
	}
	change.Paths = df.describePaths(d.ref, d.action, paths)
}

// describePaths lists the first few of the paths that an action has changed in an object, with no Secret value.
func (c *passContext) describePaths(ref object.Ref, action *rules.Action, paths []fields.Path) string {
	if len(paths) == 0 || action == nil {
		return ""
	}
	mask := redact.ObjectMask(ref.Kind, []*rules.Action{action}, c.secrets.Field)
	var names []string
	for _, path := range paths {
		if shown := mask.Path(path); len(shown) > 0 && !object.Hidden(path[len(path)-1]) {
			names = append(names, shown.String())
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if more := len(names) - maxNamedFields; more > 0 {
		return shorten(fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamedFields], ", "), more))
	}
	return shorten(strings.Join(names, ", "))
}
