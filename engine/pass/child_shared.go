package pass

import (
	"errors"
	"fmt"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/pass/sharers"
	"windvane.dev/windvane/engine/world"
)

// sharedDigest stands for all that the parents of a shared child must agree on.
func sharedDigest(mark marks.Child) string {
	return fmt.Sprint(mark.Manifest, "/", mark.Key, "/", mark.Reclaim, "/", mark.Shared)
}

// isShared reports whether an object is a shared child of this rule, whichever parent its mark names.
func (c *passContext) isShared(found *child) bool {
	return found.Object != nil && found.signed && found.mark.Shared && c.isOwnClaim(found.mark.Claim)
}

// share records that the watched object renders a shared child.
func (cw *childWriter) share(d *desiredChild) {
	moved := cw.Staging != nil && cw.Staging.Move != nil
	want := sharers.Want{Action: d.action.Name, Version: sharers.Version{Digest: sharedDigest(d.mark), Moved: moved}}
	lazymap.Put(&cw.shared, d.ref.Unversioned(), want)
	if cw.Sharers != nil {
		cw.Sharers.Activate()
		cw.Sharers.Add(cw.Ref, d.ref.Unversioned(), want)
	}
}

// writeShared is writePrepared for a shared child. The passes of its parents take turns, so that only the first writes.
func (cw *childWriter) writeShared(d *desiredChild, c *child) error {
	defer cw.writer.lockShared(d.ref)()
	cw.readShared(d, c)
	before := c.Object
	err := cw.writePrepared(d, c)
	cw.explainer.changesShared = cw.explainer.changesShared || before != nil && c.Object != before
	if cw.Sharers != nil && cw.isShared(c) {
		var holder object.Ref
		if c.mine && c.mark.Reclaim != marks.Keep {
			holder = c.mark.Parent.Ref()
		}
		cw.Sharers.NoteChild(d.ref.Unversioned(), c.UID, holder)
	}
	c.mark.Item = d.env.itemID() // The stored mark has the item of another parent.
	return err
}

// lockShared waits until no other pass works on a shared child, and returns the function that lets the next one in.
func (w *writer) lockShared(ref object.Ref) (unlock func()) {
	unlock = func() {}
	if w.Sharers != nil {
		_, _ = w.unlocked(func() (*object.Object, error) { // This call has no result.
			unlock = w.Sharers.Lock(ref.Unversioned())
			return nil, nil
		})
	}
	return unlock
}

// readShared reads a shared child from the cache, which shows what the pass before this one has written.
func (cw *childWriter) readShared(d *desiredChild, c *child) {
	var cached *object.Object
	marked, _ := cw.World.Marked(cw.ctx, marks.SharedKey(d.ref)) // Prepare has found the child's own watch to be synced.
	for _, o := range marked {
		if o.Cluster == d.ref.Cluster && (cached == nil || o.Kind == d.ref.Kind) {
			cached = o
		}
	}
	if cached != nil {
		*c = *cw.inventory.readChild(cached)
		c.mine = c.mine && cw.isShared(c)
	} else if c.mark.Shared {
		*c = child{}
	}
	c.rendered = true
}

// agreeWithSharers decides whether a parent may make a shared child as it renders it. If the child is to stay as it
// is, it changes the desired child to that. It does nothing for other children.
func (cw *childWriter) agreeWithSharers(d *desiredChild, c *child) error {
	stored := ""
	switch {
	case cw.isShared(c):
		stored = sharedDigest(c.mark)
		if d.mark.Shared {
			cw.keepHolder(d, c)
		} else {
			cw.share(d) // The action is no longer shared, and takes the child for this parent alone.
		}
	case c.Object != nil || !d.mark.Shared:
		return nil
	}
	if cw.Sharers == nil || stored == sharedDigest(d.mark) {
		return nil
	}
	verdict, rival := sharers.StableWins, object.Ref{}
	if d.update || c.Object == nil {
		verdict, rival = cw.Sharers.MayWrite(cw.Ref, d.ref.Unversioned(), stored, cw.InBurst)
	}
	switch {
	case verdict == sharers.Allowed:
		if !d.mark.Shared {
			cw.Sharers.NoteChild(d.ref.Unversioned(), "", object.Ref{})
		}
		return nil
	case verdict == sharers.Contested:
		return conflictf("%s is shared with %s, which renders it differently", d.ref, rival)
	case verdict == sharers.Later || c.Object == nil:
		return waitForOthers("the shared " + d.ref.String())
	}
	cw.keptStableShared = cw.keptStableShared || d.update
	d.mark, d.update = c.mark, false
	return nil
}

// keepHolder copies to the desired mark what differs from one parent to the next, so that no parent rewrites the mark
// of another. A restored child goes to the first parent that renders it.
func (cw *childWriter) keepHolder(d *desiredChild, c *child) {
	if c.restored {
		return
	}
	d.mark.Parent, d.mark.Item, d.mark.Depth = c.mark.Parent, c.mark.Item, c.mark.Depth
	// In a rollout, the mark may name an action that only the other revision has.
	if cw.rule.Named[c.mark.Action].IsShared() || cw.Staging != nil {
		d.mark.Action = c.mark.Action
	}
}

var errWaitsForOthers = errors.New("waits for the passes of other objects")

// waitForOthers ends a pass for the short time until other objects have had theirs.
func waitForOthers(what string) error {
	// Pending keeps this wait out of the object's status.
	err := &world.UnavailableError{Err: fmt.Errorf("%s %w", what, errWaitsForOthers), Pending: true}
	return &stopError{reason: Waiting, err: err}
}
