package pass

import (
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
)

// writer makes all writes of a pass to the API server, and keeps track of what they returned.
type writer struct {
	*passContext
	// mayWrite is true once flow.rate has let the pass write. The limit counts passes, not writes.
	mayWrite bool
	// parentConfirmed is true once the watched object has been compared with a read from the API server.
	parentConfirmed bool
	// latest holds the newest version of each object that the pass has written. It holds nil for one that was deleted.
	latest map[types.UID]*object.Object
	// versions becomes Report.Writes.
	versions map[Version]bool

	// inBatch is true while tasks run on several goroutines, which take turns holding mu.
	inBatch bool
	mu      sync.Mutex
}

// write makes one write, and records it as a change unless the server left the object as it was.
// For a creation, before is nil.
func (w *writer) write(
	change Change, before *object.Object, call func() (*object.Object, error),
) (*object.Object, error) {
	if err := w.checkRate(); err != nil {
		return nil, err
	}
	if w.CacheMayBeStale {
		if err := w.confirmParent(); err != nil {
			return nil, err
		}
	}
	after, err := w.unlocked(call)
	if err != nil {
		return nil, err
	}
	if !sameVersion(before, after) {
		change.After = after
		w.note(change)
		w.recordWrite(before, after)
	}
	return after, nil
}

func sameVersion(a, b *object.Object) bool {
	return a != nil && b != nil && a.ResourceVersion == b.ResourceVersion
}

// checkRate ends the pass as Throttled if the rule's flow.rate allows no write now.
func (w *writer) checkRate() error {
	if !w.mayWrite && w.Rate != nil && w.rule.Flow.Rate > 0 {
		slot := w.Rate.reserve(w.rule.Flow, w.Ref.Namespace, w.Now, w.State.writes.rateSlot)
		w.State.writes.rateSlot = slot
		if !slot.IsZero() {
			w.requeueAt(slot)
			return stopf(Throttled, "flow.rate admits no write before %s", slot.UTC().Format(time.RFC3339))
		}
	}
	w.mayWrite = true
	return nil
}

// confirmParent reads the watched object from the API server, once in a pass. It ends the pass as Stale if the
// cache has missed the object's deletion, its replacement by another of the same name, or its creation.
func (w *writer) confirmParent() error {
	if w.parentConfirmed {
		return nil
	}
	live, err := w.World.Get(w.ctx, w.Ref, world.AsRule, "")
	if err != nil {
		return err
	}
	same := live == nil && w.parent == nil
	if live != nil && w.isParentUID(live.UID) {
		same = isTerminating(live) == isTerminating(w.parent) && (!w.CacheMayBeStale || sameVersion(live, w.parent))
	}
	if !same {
		return changedSinceRead(w.Ref)
	}
	w.parentConfirmed = true
	return nil
}

// recordWrite makes a write known to the rest of the pass, and to the caller. For a deletion, after is nil.
func (w *writer) recordWrite(before, after *object.Object) {
	version := VersionOf(before, after)
	lazymap.Put(&w.latest, version.UID, after)
	w.memory.KeepResponse(after)
	// Expressions see a child as it was just written, but keep seeing the watched object as the
	// pass found it. So a write to that object needs another pass if it changed what they read.
	takenIntoAccount := true
	if w.isParentUID(version.UID) {
		w.current = after
		takenIntoAccount = after != nil && after.Deleting.Equal(w.parent.Deleting) &&
			!object.Differs(w.parent, after, w.rule.Reads.Expressions)
	}
	lazymap.Put(&w.versions, version, takenIntoAccount)
}

// newest returns an object as the pass last wrote it, or nil if the pass deleted it.
func (w *writer) newest(o *object.Object) *object.Object {
	if after, written := w.latest[o.UID]; written {
		return after
	}
	return o
}

// patch sends a JSON merge patch. It returns nil if the object no longer exists.
func (w *writer) patch(change Change, request world.Patch) (*object.Object, error) {
	if change.Effect == Patched {
		action := w.actions[change.Action].Action
		change.Paths = w.describePaths(request.Target.Ref, action, merge.LeafPaths(request.Body))
	}
	after, err := w.writeExisting(change, request.Target, func() (*object.Object, error) {
		return w.World.Patch(w.ctx, request)
	})
	return after, prefix(request.Target.String(), err)
}

// patchOwnMetadata writes the engine's finalizers and annotations on the watched object.
func (w *writer) patchOwnMetadata(change Change, metadata map[string]any) error {
	body := map[string]any{"metadata": metadata}
	_, err := w.patch(change, world.Patch{Target: w.current, Body: body, Manager: w.patchManager(), As: world.AsEngine})
	return err
}

// delete is the one way in which a pass deletes or evicts an object.
// It returns the object if it is still terminating, or nil if it is gone.
func (w *writer) delete(change Change, target *object.Object) (*object.Object, error) {
	w.deletesParent = w.deletesParent || w.isParentUID(target.UID)
	after, err := w.writeExisting(change, target, func() (*object.Object, error) {
		return w.World.Delete(w.ctx, target, change.Effect == Evicted)
	})
	return after, prefix("deleting "+target.String(), err)
}

// writeExisting is write for an object that someone may have deleted since it was read, which is no error.
func (w *writer) writeExisting(
	change Change, target *object.Object, call func() (*object.Object, error),
) (*object.Object, error) {
	change.Ref = target.Ref
	after, err := w.write(change, target, call)
	if apierrors.IsNotFound(err) {
		w.recordWrite(target, nil)
		return nil, nil
	}
	return after, err
}

// get reads an object or its subresource from the API server, past the cache.
func (w *writer) get(ref object.Ref, as world.Identity, subresource string) (*object.Object, error) {
	return w.unlocked(func() (*object.Object, error) { return w.World.Get(w.ctx, ref, as, subresource) })
}

// getWhole reads an object with all its fields, of which the cache keeps only some. It returns nil if there is none.
func (w *writer) getWhole(ref object.Ref) (*object.Object, error) {
	return w.get(ref, world.AsRule, "")
}

// getUnchanged is getWhole for a version that the pass has read. It ends the pass as Stale if that is not the newest.
func (w *writer) getUnchanged(o *object.Object) (*object.Object, error) {
	live, err := w.getWhole(o.Ref)
	if err == nil && !sameVersion(live, o) {
		return nil, changedSinceRead(o.Ref)
	}
	return live, prefix(o.String(), err)
}

// trial returns the function that tries updates of an object in dry runs. The object must have all its fields.
func (w *writer) trial(live *object.Object, manager string) merge.Trial {
	before := merge.Content(live.Value())
	// A dry run needs no precondition, and a workload's status may change at any time.
	target := *live
	target.ResourceVersion = ""
	return func(value map[string]any) (merge.Causes, error) {
		body := merge.Diff(before, merge.Content(value))
		request := world.Patch{Target: &target, Body: body, Manager: manager, DryRun: true}
		_, err := w.unlocked(func() (*object.Object, error) { return w.World.Patch(w.ctx, request) })
		if err == nil || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) {
			return merge.CausesOf(err), nil
		}
		return nil, err
	}
}
