package runner

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules"
)

// Event is a watch event of an object of a kind that the rule watches.
type Event struct {
	// Old is nil for an addition, and New is nil for a deletion.
	Old, New *object.Object
	// Initial is true if the object already existed when the rule started.
	Initial bool
	// MayExist is true for a deletion from a filtered watch, which reports an object that leaves it in the same way.
	MayExist   bool
	Position   object.Position
	Namespaces object.NamespaceLabels
}

// OnParent notes an event of a watched kind, and reports whether the object must be enqueued.
func (r *Runner) OnParent(e Event, now time.Time) (enqueue bool) {
	if e.Old != nil && e.New != nil && e.Old.UID != e.New.UID {
		// The object was deleted and created again while the watch was down.
		deleted := r.OnParent(Event{Old: e.Old, Position: e.Position, Namespaces: e.Namespaces}, now)
		return r.OnParent(Event{New: e.New, Position: e.Position, Namespaces: e.Namespaces}, now) || deleted
	}
	r.interruptPass(e)
	if e.New == nil {
		// Even an object that is no longer selected gets a pass: it may have children with reclaim: withParent.
		r.store.update(r.Key(e.Old.Ref), func(s *objectState) { s.pending.pass = true })
		r.QueueHooks(e, now)
		return true
	}

	work := r.workFor(e, r.Source(e.Old, e.Namespaces), r.Source(e.New, e.Namespaces), now)
	if pass.IsOrphaning(e.New) {
		work.pass = true
		work.extra = &extraEvents{orphaningParent: e.New.UID}
	}
	if !work.isEmpty() {
		enqueue = true
		ref := r.Key(e.New.Ref)
		r.store.update(ref, func(s *objectState) {
			s.pending.add(work)
			if e.Initial {
				r.resumeTicks(ref, s)
				r.store.deletes.JoinBurst(&s.guard)
			}
		})
	}
	return r.QueueHooks(e, now) || enqueue
}

// workFor decides what the addition or update of an object needs.
// oldSource and source are the entries of watch that select its old and its new version, or nil.
func (r *Runner) workFor(e Event, oldSource, source *rules.Source, now time.Time) (work pendingEvents) {
	switch {
	case source == nil:
		return pendingEvents{pass: oldSource != nil || r.HasFinalizer(e.New) || r.resumesUnselected(e)}
	case e.Initial && r.canSkip(e.New, e.New):
		// If it has children from an earlier run, their own events enqueue it.
		return work
	case oldSource == nil:
		work.checkMatch = true
		work.pass = !e.New.Deleting.IsZero() || r.startsPass(source.Triggers, rules.Added, nil, e.New, now)
	default:
		work = r.workForUpdate(e, source, now)
		if !work.isEmpty() && r.canSkip(e.Old, e.New) {
			work = pendingEvents{}
		}
	}
	work.requested = e.Old != nil && passRequested(e.Old, e.New)
	return work
}

// resumesUnselected reports whether an event of an object that is not selected may let unfinished work go on.
// An earlier revision may have selected it, it may have left while it was paused, or restored children may wait for it.
func (r *Runner) resumesUnselected(e Event) bool {
	matters := e.Old == nil || !e.Old.Deleting.Equal(e.New.Deleting) || r.RecordsDiffer(e.Old, e.New)
	return matters && r.store.has(r.Key(e.New.Ref))
}

// workForUpdate decides what an update needs when both versions of the object are selected.
func (r *Runner) workForUpdate(e Event, source *rules.Source, now time.Time) (work pendingEvents) {
	// No trigger can ignore the start of a deletion, or a change of the engine's own records.
	needsPass := !e.Old.Deleting.Equal(e.New.Deleting) || r.RecordsDiffer(e.Old, e.New) || r.stagingDiffers(e.Old, e.New)
	if source.Triggers[rules.Modified] == nil {
		needsPass = needsPass || object.Differs(e.Old, e.New, r.rule.Reads.Pass)
	} else if !needsPass && object.Differs(e.Old, e.New, r.rule.Reads.Object) {
		needsPass = r.startsPass(source.Triggers, rules.Modified, e.Old, e.New, now)
		work.checkMatch = r.rule.Match != nil
	}
	if needsPass {
		work.changes = []change{{version: pass.VersionOf(e.Old, e.New)}}
	}
	return work
}

// passRequested reports whether an update has set the annotation by which users ask for a pass.
func passRequested(old, current *object.Object) bool {
	at := current.Annotations.Get(marks.RequestedAt)
	return at != "" && at != old.Annotations.Get(marks.RequestedAt)
}

// Reselected lists the watched objects that enter or leave a namespaceSelector when the labels of their namespace
// change. Nil labels stand for a missing namespace. objectsOf returns that namespace's objects of a watched kind.
func (r *Runner) Reselected(
	old, current labels.Labels, objectsOf func(schema.GroupKind) []*object.Object,
) (refs []object.Ref) {
	for _, source := range r.rule.Watch {
		query := object.Query{NamespaceSelector: source.NamespaceSelector}
		if query.MatchesNamespace(old) == query.MatchesNamespace(current) {
			continue
		}
		// The objects' own labels are not checked, because an event that changes them may still be on its way.
		for _, o := range objectsOf(source.Kind.GroupKind()) {
			if r.Watches(o.Ref) {
				refs = append(refs, r.Key(o.Ref))
			}
		}
	}
	return refs
}

// interruptPass tells a pass that may be under way that its object has been deleted or paused.
func (r *Runner) interruptPass(e Event) {
	if !pass.Interrupts(e.Old, e.New) {
		return
	}
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	switch s := r.store.states[r.Key(e.Old.Ref)]; {
	case s == nil:
	case e.MayExist:
		s.interrupt.NoteMissing(e.Old)
	default:
		s.interrupt.Note(e.Old, e.New)
	}
}

// StopWhen makes passes and hooks begin nothing more once a channel is closed. Call it before the first Process.
func (r *Runner) StopWhen(stopping <-chan struct{}) { r.stopping = stopping }
