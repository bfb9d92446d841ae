package pass

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/pass/sharers"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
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
	manager   *fieldManager
	drift     *driftFinder
	once      *onceRecorder

	// completeActions holds the forEach actions of which every item rendered, so that all their children are known.
	completeActions map[string]bool
	// blockedNames becomes Report.BlockedNames.
	blockedNames int
	// onlyWritesFailed is true if the last action rendered all its children, but could not write one.
	onlyWritesFailed bool
	// fights holds an error for each child that the pass has not repaired, because someone keeps undoing that.
	// The child exists and has had this manifest, so the pass goes on, and reports these if nothing else goes wrong.
	fights errorList
	// shared holds the shared children that the pass has rendered, without API versions.
	shared map[object.Ref]sharers.Want
	// updateIsFalse is true if the update of some child was false. withheldBy names an action for which that has kept
	// a new manifest or key from a child.
	updateIsFalse bool
	withheldBy    string
	// keptStableShared is true if a shared child has kept the stable revision's manifest for its other parents.
	keptStableShared bool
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
		run.errs.add(cw.once.recordMade(run, desired, children))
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
	case cw.once.wasMadeAndDeleted(d, c):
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
	cw.noteFalseUpdate(d, c)
	if err := cw.agreeWithSharers(d, c); err != nil {
		return err
	}
	if err := cw.manager.regainFields(d, c); err != nil {
		return err
	}
	if err := cw.writeExisting(d, c, effect); err != nil {
		return cw.afterFailedUpdate(d, c, err)
	}
	return nil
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
	found, err := cw.writer.getWhole(d.ref)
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
		return cw.once.create(d, c, cw.sendCreate)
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
		lazymap.Put(&cw.State.writes.noOps, write.key, cw.drift.noOpHash(d, c))
	} else {
		cw.writer.countRepeat(write)
		cw.drift.describeUpdate(d, before, after)
	}
	cw.drift.logManifest(d, true)
	return nil
}

// writeMarks writes a child's label, mark and owner reference, and nothing else.
func (cw *childWriter) writeMarks(c *child, mark marks.Child, effect Effect) error {
	// A merge patch replaces the whole list of owner references, and the cache keeps only their UIDs.
	live, err := cw.writer.getUnchanged(c.Object)
	if err != nil {
		return err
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

// markAsKept stores reclaim: keep in a child's mark, and removes its owner reference, so that it outlasts its parent.
func (cw *childWriter) markAsKept(c *child) error {
	mark := c.mark
	mark.Reclaim, mark.Owned = marks.Keep, false
	return cw.writeMarks(c, mark, Updated)
}
