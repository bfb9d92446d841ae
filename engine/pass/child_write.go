package pass

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/pass/sharers"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// childWriter runs apply and create actions: it makes each child exist as the action renders it.
type childWriter struct {
	*passContext
	eval      *evaluator
	writer    *writer
	inventory *inventory
	renderer  *childRenderer
	receipts  *receiptStore
	guard     *guardClient
	explainer *explainer

	// completeActions holds the forEach actions of which every item rendered, so that all their children are known.
	completeActions map[string]bool
	// blockedNames becomes Report.BlockedNames.
	blockedNames int
	// onlyWritesFailed is true if the last action rendered all its children, but could not write one.
	onlyWritesFailed bool
	// fights holds an error for each child that the pass has not repaired, because someone keeps undoing that.
	// The child exists and has had this manifest, so the pass goes on, and reports these if nothing else goes wrong.
	fights errorList
	// drifts holds what is known about the children that the pass has found to have drifted.
	drifts map[object.Ref]drift
	// shared holds the shared children that the pass has rendered, without API versions.
	shared map[object.Ref]sharers.Want
}

// run renders every item of an action, and then writes the children that differ.
func (cw *childWriter) run(run *actionRun) {
	if cw.current == nil || isTerminating(cw.current) && !cw.finalizing {
		return // An earlier action of this pass has deleted the watched object.
	}
	var desired []*desiredChild
	var clusters []string
	run.each(func(e *env) error {
		d, err := cw.renderer.render(run.Action, e)
		if err == nil {
			desired = append(desired, d)
			clusters = append(clusters, d.ref.Cluster)
		}
		return err
	})
	if err := cw.receipts.addClusters(clusters...); err != nil {
		run.errs.add(err)
		return
	}

	if run.Child.Once {
		if _, err := cw.receipts.load(); err != nil {
			run.errs.add(err)
			return
		}
	}

	changesBefore := len(cw.changes)
	children := cw.writeAll(run, desired)
	delete(cw.eval.results, run.Name)
	if len(cw.changes) > changesBefore {
		cw.eval.resultChanged(run.Name)
	}
	if run.Child.Once {
		run.errs.add(cw.recordMade(run, desired, children))
	}

	failed := run.errs.count > 0
	if !failed || !run.incomplete && cw.inventory.unsyncedFor(run.Action) == nil {
		lazymap.Put(&cw.inventory.byAction, run.Name, children)
	}
	cw.onlyWritesFailed = failed && !run.incomplete
	if run.ForEach != nil && !run.incomplete {
		lazymap.Put(&cw.completeActions, run.Name, true)
	}
}

// writeAll marks the children of an action as rendered, which protects them from pruning, and writes them.
func (cw *childWriter) writeAll(run *actionRun, desired []*desiredChild) (children []*child) {
	inv := cw.inventory.load()
	var tasks []task
	for _, d := range desired {
		c := inv.entry(d.ref)
		if c.rendered {
			run.incomplete = true
			run.errs.add(fmt.Errorf("%s is rendered twice", d.ref))
			continue
		}
		c.rendered = true
		children = append(children, c)
		if d.mark.Shared {
			cw.share(d)
		}
		write := func() error { return run.blame(d.env, cw.write(d, c)) }
		tasks = append(tasks, task{ref: d.ref, do: write, alone: run.Child.Once})
	}
	cw.writer.runTasks(tasks, &run.errs)
	for _, c := range children {
		if c.Object != nil {
			lazymap.Put(&inv.renderedUIDs, c.UID, true)
		}
	}
	return children
}

// write makes one child as desired.
func (cw *childWriter) write(d *desiredChild, c *child) error {
	prepare := func() (*object.Object, error) { return nil, cw.World.Prepare(cw.ctx, scopeOf(d.ref), d.ref.Namespace) }
	if _, err := cw.writer.unlocked(prepare); err != nil {
		return err
	}
	switch {
	case d.mark.Shared:
		return cw.writeShared(d, c)
	case cw.wasMadeAndDeleted(d, c):
		return nil
	}
	return cw.writePrepared(d, c)
}

// writePrepared is write once the watch of the child's kind has synced.
func (cw *childWriter) writePrepared(d *desiredChild, c *child) error {
	// The garbage collector deletes or orphans children when their parent is deleted, and the cache may
	// show that before it shows the parent's deletion. Repairing such a child would undo the user's delete.
	vanished := c.Object == nil && d.mark.Owned && cw.State.children.lost[d.ref.Unversioned()] != ""
	if vanished || c.lostOwnerReference() {
		if err := cw.writer.confirmParent(); err != nil {
			return err
		}
	}
	if c.Object == nil {
		if err := cw.agreeWithSharers(d, c); err != nil {
			return err
		}
		if created, err := cw.createOrRead(d, c); created || err != nil {
			return err
		}
	}
	effect, err := cw.claim(d, c)
	if err != nil {
		if cw.State.children.taken[d.ref.Unversioned()] {
			cw.blockedNames++
		}
		return err
	}
	if isTerminating(c.Object) {
		return cw.waitUntilGone(c)
	}
	if err := cw.agreeWithSharers(d, c); err != nil {
		return err
	}
	if err := cw.regainFields(d, c); err != nil {
		return err
	}
	if err := cw.writeExisting(d, c, effect); err != nil {
		return cw.afterFailedUpdate(d, c, err)
	}
	return nil
}

// afterFailedUpdate returns the error that stops the pass, if any, for a child that could not be written.
func (cw *childWriter) afterFailedUpdate(d *desiredChild, c *child, err error) error {
	if reason, _ := classify(err); reason.Interrupted() || !c.isMine() {
		return err
	}
	if isFight(err) && !cw.finalizing {
		cw.fights.add(err)
		return nil
	}
	return combine(err, cw.keepDespiteFailure(d, c))
}

// keepDespiteFailure stores a change to reclaim: keep on a child whose update has failed.
// The child would otherwise still go with its parent.
func (cw *childWriter) keepDespiteFailure(d *desiredChild, c *child) error {
	if d.mark.Reclaim != marks.Keep || c.mark.Reclaim == marks.Keep {
		return nil
	}
	mark := c.mark
	mark.Reclaim, mark.Owned = marks.Keep, false
	return cw.writeMarks(c, mark, Updated)
}

// writeExisting updates or replaces a child that exists and that the rule may write.
func (cw *childWriter) writeExisting(d *desiredChild, c *child, effect Effect) error {
	keyChanged := c.signed && keysDiffer(c.mark.Key, d.mark.Key)
	if !d.update && cw.explainer.isExplaining() && (keyChanged || cw.isOutOfDate(d, c)) {
		cw.explainer.noteWithheld(d.ref)
	}
	if keyChanged {
		if d.update {
			return cw.replace(d, c)
		}
		d.mark.Key = c.mark.Key
	}
	if d.action.Child.IsCreate || !d.update {
		d.mark.Manifest = c.mark.Manifest
	} else if err := cw.update(d, c, effect); err != nil || c.Object == nil {
		return err
	}
	ownerAsDesired := hasOwner(c.Object, cw.parent.UID) == d.mark.Owned
	if c.mine && c.mark == d.mark && cw.hasInstanceLabel(c) && ownerAsDesired {
		return nil
	}
	return cw.writeMarks(c, d.mark, effect)
}

// isOutOfDate reports whether a child lacks the manifest, as far as can be told.
func (cw *childWriter) isOutOfDate(d *desiredChild, c *child) bool {
	drifted, _ := cw.hasDrifted(d, c)
	return drifted || c.mark.Manifest != d.mark.Manifest
}

func (cw *childWriter) hasInstanceLabel(c *child) bool {
	return c.Labels.Get(marks.InstanceLabel) == cw.instance()
}

// waitUntilGone ends the pass as Waiting for a terminating object. The deletion of the watched
// object's own child starts the next pass. No watch shows any other object, so for one of those it polls.
func (cw *childWriter) waitUntilGone(c *child) error {
	waiting := stopf(Waiting, "%s is being deleted", c.Ref)
	waiting.retry.Wanted = !cw.namesParent(c.mark.Claim) && !cw.isShared(c) || !cw.hasInstanceLabel(c)
	if waiting.retry.Wanted {
		cw.blockedNames++
	}
	return waiting
}

// createOrRead creates a child that the cache does not show. If its name is in use, it reads
// that object into c instead.
func (cw *childWriter) createOrRead(d *desiredChild, c *child) (created bool, err error) {
	key := d.ref.Unversioned()
	// If the watch has not synced, the child probably exists, and a settled cluster must get no write.
	unsynced := slices.ContainsFunc(cw.inventory.unsynced, func(scope world.UnsyncedScope) bool {
		return scope.ChildScope == scopeOf(d.ref)
	})
	if !unsynced && !cw.State.children.taken[key] {
		if err := cw.create(d, c); !apierrors.IsConflict(err) {
			return true, err
		}
	}
	found, err := cw.writer.get(d.ref, world.AsRule, "")
	if err != nil {
		return false, prefix(d.ref.String(), err)
	}
	if found == nil {
		delete(cw.State.children.taken, key)
		return true, cw.create(d, c)
	}
	*c = *cw.inventory.readChild(found)
	c.rendered = true
	c.mine = c.mine && (cw.namesParent(c.mark.Claim) || cw.isShared(c))
	return false, nil
}

func (cw *childWriter) create(d *desiredChild, c *child) error {
	if d.action.Child.Once {
		return cw.createOnce(d, c)
	}
	return cw.sendCreate(d, c)
}

func (cw *childWriter) sendCreate(d *desiredChild, c *child) error {
	d.mark.UID = "" // It may be that of a child which is being replaced.
	err := cw.apply(d, c, Created, world.Apply{CreateByPOST: merge.CanCreateByPOST(d.toCreate)})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		// That is no failure of the rule. The namespace may be created again later.
		cw.requeueAt(cw.Now.Add(maxBackoff))
		return nil
	}
	if err != nil {
		return err
	}
	return cw.recordUID(d, c)
}

// update applies the manifest to an existing child, unless the child has it already and has not drifted.
func (cw *childWriter) update(d *desiredChild, c *child, effect Effect) error {
	// A mark holds the digest of the manifest, so equal marks mean that this manifest has been applied.
	if c.mine && c.mark == d.mark {
		cw.logManifest(d, false)
		if drifted, err := cw.hasDrifted(d, c); !drifted || err != nil {
			return err
		}
		found := cw.findDrift(d) // Other tasks may change cw.drifts meanwhile.
		lazymap.Put(&cw.drifts, d.ref, found)
	}
	if stays, err := cw.staysHeadless(d, c); err != nil {
		return err
	} else if stays {
		return cw.replace(d, c)
	}
	if err := cw.takeOverFields(d, c, effect); err != nil {
		return err
	}
	if err := cw.stopSharing(d, c); err != nil {
		return err
	}
	if err := cw.handOver(d, c); err != nil {
		return err
	}
	err := cw.sendUpdate(d, c, effect)
	if apierrors.IsInvalid(err) {
		return cw.repair(d, c, effect, err)
	}
	return err
}

// sendUpdate writes the manifest to an existing child.
func (cw *childWriter) sendUpdate(d *desiredChild, c *child, effect Effect) error {
	if err := cw.dropPostedKeys(d, c); err != nil {
		return err
	}
	request := world.Apply{UID: c.UID}
	// Where the write depends on who owns the object, it must fail if the object has changed since it
	// was read. Otherwise it could put an owner reference back on a child that has just been orphaned.
	// The same goes for a write that repeats stored values.
	if !c.mine || effect == Adopted || d.mark.Owned || len(d.action.Child.CreateOnly) > 0 {
		request.ResourceVersion = c.ResourceVersion
	}
	return cw.apply(d, c, effect, request)
}

// ownership returns the fields of a child that the engine owns.
func (cw *childWriter) ownership(c *child) merge.Ownership {
	return merge.OwnershipOf(c.Kind, c.Managed, cw.childManager())
}

// hasDrifted reports whether someone has changed a field that the manifest sets. Comparing values cannot tell,
// because the server normalises them. Instead it checks managedFields: an edit takes the field from the engine.
// Only a change of order does not, so that is checked by value.
func (cw *childWriter) hasDrifted(d *desiredChild, c *child) (drifted bool, err error) {
	if known, found := cw.State.writes.noOps[keyOf(d.ref, "")]; found && known == cw.noOpHash(d, c) {
		return false, nil
	}
	lazySchema := sync.OnceValue(func() (schema *openapi.Schema) {
		schema, err = cw.World.Schema(cw.ctx, d.ref.Cluster, d.ref.Kind)
		return schema
	})
	drifted = !cw.ownership(c).Covers(d.manifest, lazySchema) || misordered(d, c) != ""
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
func (cw *childWriter) noOpHash(d *desiredChild, c *child) uint64 {
	var owned strings.Builder
	for _, entry := range c.Managed {
		if entry.Manager == cw.childManager() {
			owned.WriteString(entry.Fields)
		}
	}
	return hashOf(d.mark.Manifest, string(c.UID), owned.String()+misordered(d, c))
}

// dropPostedKeys removes the keys that the manifest no longer has from a ConfigMap or Secret that was created by POST,
// since an apply removes only what an apply wrote. The mark is left as it is, so after a crash the apply still follows.
func (cw *childWriter) dropPostedKeys(d *desiredChild, c *child) error {
	if !merge.IsPostedKind(c.Kind) {
		return nil
	}
	body := cw.ownership(c).DropKeysPatch(d.manifest)
	if body == nil {
		return nil
	}
	request := world.Patch{Target: c.Object, Body: body, Manager: cw.childManager()}
	dropped := slices.DeleteFunc(merge.LeafPaths(body), func(path fields.Path) bool { return path.Get(body) != nil })
	change := Change{Effect: Updated, Action: d.action.Name, Paths: cw.describePaths(d.ref, d.action, dropped)}
	after, err := cw.writer.patch(change, request)
	if after == nil {
		return cmp.Or(err, goneSinceRead(c.Ref))
	}
	c.Object = after
	return nil
}

// apply completes a request with the desired child, sends it, and stores the answer in c.
func (cw *childWriter) apply(d *desiredChild, c *child, effect Effect, request world.Apply) (err error) {
	write := desiredWrite{
		key:     keyOf(d.ref, ""),
		content: d.mark.Manifest + d.mark.Key,
		ref:     d.ref,
		fields:  d.manifest,
		manager: cw.childManager(),
		isChild: true,
	}
	if err := cw.writer.checkFight(write); err != nil {
		return err
	}
	request.Ref = d.ref
	request.Manager = write.manager
	request.Reads = d.action.Child.Cached(d.ref.Kind)
	if cw.hasTargets && cw.isTarget(d.action) {
		request.Reads = fields.All() // A later action may patch the child, and compares all that it sets.
	}
	manifest := d.toUpdate
	if request.UID == "" {
		manifest = d.toCreate
	}
	if request.Manifest, err = cw.renderer.withMarks(d, manifest); err != nil {
		return err
	}
	before := c.Object
	change := Change{Effect: effect, Action: d.action.Name, Ref: d.ref}
	after, err := cw.writer.write(change, before, func() (*object.Object, error) {
		return cw.World.Apply(cw.ctx, request)
	})
	if apierrors.IsInternalError(err) {
		return cmp.Or(cw.checkMergeKeys(d), prefix(d.ref.String(), err))
	} else if err != nil {
		return prefix(d.ref.String(), err)
	}
	*c = child{Object: after, mark: d.mark, signed: true, mine: true, rendered: true}
	if sameVersion(before, after) {
		lazymap.Put(&cw.State.writes.noOps, write.key, cw.noOpHash(d, c))
	} else {
		cw.writer.countRepeat(write)
		cw.describeUpdate(d, before, after)
	}
	cw.logManifest(d, true)
	return nil
}

// replace deletes a child and creates it again. It first has the server validate the new
// manifest in a dry run, so that an invalid one does not cost the existing child.
func (cw *childWriter) replace(d *desiredChild, c *child) error {
	switch {
	case d.mark.Reclaim == marks.Keep:
		return fmt.Errorf("%s would have to be deleted and made again, but its reclaim is keep", d.ref)
	case !c.mine:
		return conflictf("%s was made anew by someone else, so it is not replaced", d.ref)
	}
	if err := cw.writer.checkRate(); err != nil {
		return err
	}
	// The dry run is a POST, which accepts some lists that the apply would not.
	if err := cw.checkMergeKeys(d); err != nil {
		return err
	}
	if err := cw.validateAsNew(d); err != nil {
		return err
	}
	if err := cw.guard.checkReplacement(d, c); err != nil {
		return err
	}
	terminating, err := cw.writer.delete(Change{Effect: Replaced, Action: d.action.Name}, c.Object)
	if err != nil {
		return err
	}
	c.Object = terminating
	if terminating != nil {
		return cw.waitUntilGone(c)
	}
	return cw.create(d, c)
}

// writeMarks writes a child's label, mark and owner reference, and nothing else.
func (cw *childWriter) writeMarks(c *child, mark marks.Child, effect Effect) error {
	// A merge patch replaces the whole list of owner references, and the cache keeps only their UIDs.
	live, err := cw.writer.get(c.Ref, world.AsRule, "")
	if err != nil {
		return prefix(c.String(), err)
	}
	if !sameVersion(live, c.Object) {
		return changedSinceRead(c.Ref)
	}
	metadata := map[string]any{"ownerReferences": fields.Path{"metadata", "ownerReferences"}.Get(live.Value())}
	if err := cw.renderer.addMarks(metadata, c.Ref, mark); err != nil {
		return err
	}
	if _, hasOwners := metadata["ownerReferences"]; !hasOwners {
		metadata["ownerReferences"] = nil
	}
	request := world.Patch{Target: live, Body: map[string]any{"metadata": metadata}, Manager: cw.childManager()}
	after, err := cw.writer.patchDesired(Change{Effect: effect, Action: mark.Action}, request)
	if err == nil {
		*c = child{Object: after, mark: mark, signed: true, mine: true, rendered: c.rendered}
	}
	return err
}
