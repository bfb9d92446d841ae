package runner

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules"
)

// OnLookedUp notes an event of an object of a look-up's kind, and returns the watched objects to enqueue.
// foundOld lists those whose look-up matches the object's old version, and findNew those whose look-up
// matches its new one. It overwrites both lists.
func (r *Runner) OnLookedUp(
	lookup *rules.Lookup, old, current *object.Object, foundOld, findNew []object.Ref, now time.Time,
) (enqueue []object.Ref) {
	lost, gained := foundOld, findNew
	var kept []object.Ref
	if len(foundOld) > 0 && len(findNew) > 0 && old.UID == current.UID {
		lost, gained, kept = partition(foundOld, findNew)
	}
	// For a reader, an object that enters its look-up is added, and one that leaves it is deleted.
	if len(lost) > 0 && r.startsPass(lookup.Triggers, rules.Deleted, nil, old, now) {
		enqueue = lost
	}
	if len(gained) > 0 && r.startsPass(lookup.Triggers, rules.Added, nil, current, now) {
		enqueue = append(enqueue, gained...)
	}
	if len(kept) > 0 && r.updateStartsPass(lookup, old, current, now) {
		enqueue = append(enqueue, kept...)
	}
	for _, reader := range enqueue {
		// The version lets the runner recognise a rule that loops on its own writes.
		c := change{version: pass.VersionOf(old, current), lookup: lookup}
		r.store.update(reader, func(s *objectState) {
			s.pending.addChange(c)
			if len(enqueue) > 1 {
				r.store.deletes.JoinBurst(&s.guard)
			}
		})
	}
	return enqueue
}

// updateStartsPass reports whether the update of a looked-up object needs a pass of the objects that found it.
func (r *Runner) updateStartsPass(lookup *rules.Lookup, old, current *object.Object, now time.Time) bool {
	if passRequested(old, current) && r.startsPass(lookup.Triggers, rules.Generic, nil, current, now) {
		return true
	}
	return object.Differs(old, current, lookup.Reads) && r.startsPass(lookup.Triggers, rules.Modified, old, current, now)
}

// partition returns what only the first list holds, what only the second holds, and what both hold.
// It overwrites the two lists.
func partition(first, second []object.Ref) (onlyFirst, onlySecond, both []object.Ref) {
	unpaired := sets.New(first...)
	onlySecond = slices.DeleteFunc(second, func(ref object.Ref) bool {
		shared := unpaired.Has(ref)
		if shared {
			unpaired.Delete(ref)
			both = append(both, ref)
		}
		return shared
	})
	return slices.DeleteFunc(first, func(ref object.Ref) bool { return !unpaired.Has(ref) }), onlySecond, both
}
