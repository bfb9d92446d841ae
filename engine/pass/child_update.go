package pass

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
)

// noteFalseUpdate records, for a rollout, that the update option keeps an existing child as it is.
func (cw *childWriter) noteFalseUpdate(d *desiredChild, c *child) {
	if d.update {
		return
	}
	cw.updateIsFalse = true
	if c.mark.Manifest != d.mark.Manifest || keysDiffer(c.mark.Key, d.mark.Key) {
		cw.withheldBy = d.action.Name
	}
}

// writeExisting updates or replaces a child that exists and that the rule may write.
func (cw *childWriter) writeExisting(d *desiredChild, c *child, effect Effect) error {
	keyChanged := c.signed && keysDiffer(c.mark.Key, d.mark.Key)
	if !d.update && cw.explainer.isExplaining() && (keyChanged || cw.drift.isOutOfDate(d, c)) {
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

// update applies the manifest to an existing child, unless the child has it already and has not drifted.
func (cw *childWriter) update(d *desiredChild, c *child, effect Effect) error {
	// A mark holds the digest of the manifest, so equal marks mean that this manifest has been applied.
	if c.mine && c.mark == d.mark {
		cw.drift.logManifest(d, false)
		if drifted, err := cw.drift.hasDrifted(d, c); !drifted || err != nil {
			return err
		}
		cw.drift.noteDrift(d)
	}
	if stays, err := cw.staysHeadless(d, c); err != nil {
		return err
	} else if stays {
		return cw.replace(d, c)
	}
	if err := cw.manager.takeOverFields(d, c, effect); err != nil {
		return err
	}
	if err := cw.manager.stopSharing(d, c); err != nil {
		return err
	}
	if err := cw.manager.handOver(d, c); err != nil {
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
	if err := cw.manager.dropPostedKeys(d, c); err != nil {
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

// afterFailedUpdate returns the error that stops the pass, if any, for a child that could not be written.
func (cw *childWriter) afterFailedUpdate(d *desiredChild, c *child, err error) error {
	if isInterruption(err) || !c.isMine() {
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
	return cw.markAsKept(c)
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
