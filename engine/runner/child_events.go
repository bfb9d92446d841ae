package runner

import (
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/lazymap"
)

// OnChild notes an event of a child, or of an object with a revert record, and returns the parents to enqueue.
// Either old or current may be nil.
func (r *Runner) OnChild(old, current *object.Object) (parents []object.Ref) {
	if !r.IsNamedBy(old) && !r.IsNamedBy(current) {
		return nil
	}
	if old != nil && current != nil && !r.childDiffers(old, current) {
		return nil
	}
	parents = r.Parents(old)
	if old == nil || current != nil && !slices.Equal(old.Annotations, current.Annotations) {
		parents = append(parents, r.Parents(current)...)
	}
	sharers := r.sharersOf(old, current)
	parents = append(parents, sharers...)
	if len(parents) == 0 {
		return nil
	}
	lostBy := r.parentThatLost(old, current)
	isCopy := r.isNewCopy(old, current)
	for _, parent := range parents {
		r.store.update(parent, func(s *objectState) {
			s.pending.addChange(change{version: pass.VersionOf(old, current), ofChild: true})
			// A shared child is an input of all its parents. And a parent that has had no pass yet, as after a restart,
			// may have only its children left of its match.
			if len(sharers) > 1 || !s.processed {
				r.store.deletes.JoinBurst(&s.guard)
			}
			if isCopy {
				extra := s.pending.ensureExtra()
				extra.copies = append(extra.copies, current.UID)
			}
			if parent == lostBy {
				r.noteLostChild(s.pending.ensureExtra(), old, current)
			}
		})
	}
	return parents
}

// noteLostChild notes a child that an event has deleted, or whose mark it has changed.
func (r *Runner) noteLostChild(extra *extraEvents, old, current *object.Object) {
	lazymap.Put(&extra.lostChildren, old.Unversioned(), old.UID)
	if current == nil && r.hasOnce {
		extra.goneChildren = append(extra.goneChildren, old)
	}
}

// isNewCopy reports whether this event shows a child that someone else has created, as a restore from a backup does.
func (r *Runner) isNewCopy(old, current *object.Object) bool {
	if current == nil || old != nil && old.UID == current.UID || r.WroteMark(current) {
		return false
	}
	_, verified := r.signer.ReadChild(current)
	return verified
}

// parentThatLost returns the parent of a child that this event has deleted, or whose mark it has changed.
// Otherwise it returns the zero Ref.
func (r *Runner) parentThatLost(old, current *object.Object) object.Ref {
	const key = marks.ChildAnnotation
	if old != nil && (current == nil || current.Annotations.Get(key) != old.Annotations.Get(key)) {
		if mark, verified := r.signer.ReadChild(old); verified {
			return r.Key(mark.Parent.Ref())
		}
	}
	return object.Ref{}
}

// childDiffers reports whether an update of a child matters to its parent.
// Drift shows as a change of the engine's managedFields, so no field of the manifest needs comparing.
func (r *Runner) childDiffers(old, current *object.Object) bool {
	return old.UID != current.UID ||
		!old.Deleting.Equal(current.Deleting) ||
		!slices.Equal(old.Annotations, current.Annotations) ||
		!slices.Equal(old.Owners, current.Owners) ||
		!slices.Equal(old.Managed, current.Managed) ||
		object.Differs(old, current, r.childReads)
}
