package runner

import (
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner/checkpoint"
	"windvane.dev/windvane/rules"
)

// KeepsCheckpoint reports whether the rule has hooks or ticks, which must go on after a restart.
func (r *Runner) KeepsCheckpoint() bool { return r.followsEvents() || r.scheduleName() != "" }

// Resume makes the runner go on from the checkpoint of an earlier one, which is zero for a new rule. It must be called
// before the first event. A runner that has taken over the state of another ignores the checkpoint.
func (r *Runner) Resume(from checkpoint.Rule, budget *Budget, now time.Time) {
	st := r.store
	st.mu.Lock()
	defer st.mu.Unlock()
	if !st.streams.resumed {
		st.streams = streams{resumed: true, cursors: from.Events.Clone(), wake: make(chan struct{}, 1)}
		st.backlog.budget = budget
		st.ticks.resume(from.Ticks, r.rule.Revision)
	}
	st.ticks.follow(r.scheduleName(), now)
}

// Release gives back what the backlog holds of the budget. It is for a runner that no other will take over from.
func (r *Runner) Release() {
	st := r.store
	st.mu.Lock()
	defer st.mu.Unlock()
	budget := st.backlog.ensureBudget()
	budget.hooks.Add(-int64(st.backlog.bytes))
	for _, s := range st.streams.byID {
		s.release(budget)
	}
	st.backlog.budget = &Budget{}
}

// Checkpoint returns the point from which a later runner must go on, so that no hook and no tick is lost. The number
// changes whenever the checkpoint has changed by more than time and bookmarks.
func (r *Runner) Checkpoint(now time.Time) (_ checkpoint.Rule, activity int) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	return checkpoint.Rule{Events: r.store.eventCursors(), Ticks: r.store.tickCursor(now)}, r.store.streams.activity
}

// eventCursors returns how far the hooks have come in each watch. The caller holds the lock.
func (st *stateStore) eventCursors() checkpoint.Events {
	cursors := map[streamID]*checkpoint.Cursor{}
	for id, s := range st.streams.byID {
		if s.replay != nil {
			s.replay.catchUpAll()
		}
		cursor := &checkpoint.Cursor{Position: s.live}
		if s.gap != nil {
			cursor.Position = s.gap.from
		}
		for name, g := range s.objectGaps {
			cursor.Wait(name.String(), g.from)
		}
		cursors[id] = cursor
	}
	for ref, hooks := range st.backlog.byObject {
		cursor := cursors[streamID{kind: ref.Kind.GroupKind(), namespace: ref.Namespace}]
		if cursor == nil {
			cursor = cursors[streamID{kind: ref.Kind.GroupKind()}]
		}
		for _, h := range hooks {
			if cursor != nil && h.after.Version != "" {
				cursor.Wait(nameOf(ref).String(), h.after)
				break
			}
		}
	}
	events := st.streams.cursors.Clone()
	for id, cursor := range cursors {
		if cursor.Version != "" {
			events.Put(id.kind.String(), id.namespace, *cursor)
		}
	}
	return events
}

// TakeHooks queues the hooks of watch events that a stopped runner of the same rule had not finished, as a replay
// would. It is for a world whose events have no position. It returns the objects to enqueue.
func (r *Runner) TakeHooks(stopped *Runner) (refs []object.Ref) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	for ref, hooks := range stopped.store.backlog.byObject {
		for _, h := range hooks {
			if h.Event != rules.Errored && h.tick.IsZero() {
				r.store.queueHooks(ref, &hook{Hook: h.Restarted(), id: h.id, reconciler: r.runnerOf(h.Object).Reconciler})
			}
		}
		refs = append(refs, ref)
	}
	return refs
}
