package runner

import (
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
)

// OnOutsider notes an event of an object that the API server filters out of the rule's watch. Only its metadata is
// known, so every change by others needs a pass. The caller must enqueue the object.
func (r *Runner) OnOutsider(old, current *object.Object) {
	e := Event{Old: old, New: current}
	r.interruptPass(e)
	r.store.update(r.Key(e.object().Ref), func(s *objectState) {
		s.pending.addChange(change{version: pass.VersionOf(old, current)})
		if pass.IsOrphaning(current) {
			s.pending.pass = true
			s.pending.ensureExtra().orphaningParent = current.UID
		}
	})
}

// AwaitsRestore reports whether restored children wait for an object. Only the worker that has the object may call it.
func (r *Runner) AwaitsRestore(ref object.Ref) bool {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	s := r.store.states[r.Key(ref)]
	return s != nil && s.pass.HasRestoredChildren()
}

// HasUnfinished reports whether a change or the deletion of an object that does not match could still need a pass.
// marked holds the objects whose marks name it. queued is true if a work item is on its way, and the answer must wait.
func (r *Runner) HasUnfinished(o *object.Object, marked []*object.Object) (unfinished, queued bool) {
	ref := r.Key(o.Ref)
	r.store.mu.Lock()
	s := r.store.states[ref]
	queued = s != nil && !s.pending.isEmpty()
	r.store.mu.Unlock()
	dependsOnParent := func(other *object.Object) bool {
		mark, _ := r.signer.ReadChild(other)
		return slices.Contains(r.Parents(other), ref) && (mark == nil || mark.Reclaim != marks.Keep)
	}
	return s != nil || r.HasFinalizer(o) || slices.ContainsFunc(marked, dependsOnParent), queued
}
