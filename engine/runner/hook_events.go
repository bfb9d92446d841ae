package runner

import (
	"cmp"
	"fmt"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/runner/checkpoint"
	"windvane.dev/windvane/rules"
)

// object returns the newest state that an event carries.
func (e Event) object() *object.Object { return cmp.Or(e.New, e.Old) }

// hooksFor returns the hooks of a watch event, in the order in which they must run.
func (r *Runner) hooksFor(e Event, now time.Time) (hooks []*hook) {
	if len(r.rule.Hooks) == 0 || e.Initial || e.Old == e.New {
		return nil
	}
	if e.Old != nil && e.New != nil && e.Old.UID != e.New.UID {
		hooks = r.hooksFor(Event{Old: e.Old, Namespaces: e.Namespaces}, now)
		return append(hooks, r.hooksFor(Event{New: e.New, Namespaces: e.Namespaces}, now)...)
	}
	source := r.Source(e.object(), e.Namespaces)
	if source == nil || r.runnerOf(e.object()) != r {
		return nil
	}
	add := func(event rules.Event, e Event) {
		h := r.eventHook(source, event, e, now)
		if h == nil {
			return
		}
		h.id = eventID{event: event, version: pass.VersionOf(e.Old, e.New)}
		// An object is added only once, so that key holds even if a list shows the object in a later state.
		h.Key = fmt.Sprint(h.Object.UID, " ", event)
		if event != rules.Added {
			h.Key += " " + h.id.version.ResourceVersion
		}
		hooks = append(hooks, h)
	}
	switch {
	case e.New == nil:
		add(rules.Deleted, e)
	case e.Old == nil:
		add(rules.Added, e)
	default:
		add(rules.Modified, e)
		if passRequested(e.Old, e.New) {
			add(rules.Generic, Event{New: e.New})
		}
	}
	return hooks
}

// QueueHooks queues the hooks of an event, or leaves them to a replay, and reports whether the object must be enqueued.
// OnParent calls it. A world that keeps its own history also calls it for the events from before the runner started.
func (r *Runner) QueueHooks(e Event, now time.Time) (enqueue bool) {
	hooks := r.hooksFor(e, now)
	if len(hooks) == 0 {
		return false
	}
	ref := r.Key(hooks[0].Object.Ref)
	if !object.IsOrdered(e.Position.Version) {
		r.withReserve(ref, func() { r.store.queueHooks(ref, hooks...) })
		return true
	}
	enqueue, loss := r.store.queueLive(ref, e, hooks, now)
	if loss != "" {
		r.reportLoss(ref, loss)
	}
	return enqueue
}

// queueLive is the part of QueueHooks that holds the lock. It returns the message of a loss, if there is one.
func (st *stateStore) queueLive(ref object.Ref, e Event, hooks []*hook, now time.Time) (queued bool, loss string) {
	st.mu.Lock()
	defer st.mu.Unlock()
	s := st.streams.ensure(streamID{kind: ref.Kind.GroupKind(), namespace: e.Position.Namespace})
	g := s.gapOf(nameOf(ref))
	if g != nil && !object.IsNewer(e.Position.Version, g.from.Version) {
		return false, "" // The last leader or a replay was ahead of this watch.
	}
	// Before the first OnProgress, nothing says yet whether the gap is open.
	if g != nil && (g.isOpen() || g.replay != nil || s.live.Version == "") {
		g.extend(e.Position.Version)
		return false, ""
	}
	return st.queueOrOpenGap(s, ref, e, checkpoint.At(e.Position.After, now), hooks)
}

// queueOrOpenGap queues the hooks of an event if the backlog has room, and otherwise opens a gap for its object. A
// replay from after would deliver the event again. The caller holds the lock.
func (st *stateStore) queueOrOpenGap(
	s *stream, ref object.Ref, e Event, after checkpoint.Position, hooks []*hook,
) (queued bool, loss string) {
	if e.Old == nil {
		// If the event expires, its object is still known to be new by its creationTimestamp.
		after.Time -= creationSlack.Milliseconds()
	}
	if st.backlog.hasRoom(ref, 1) {
		for _, h := range hooks {
			h.after = after
		}
		st.queueHooks(ref, hooks...)
		return true, ""
	}
	name := nameOf(ref)
	if s.objectGaps[name] == nil && len(s.objectGaps) >= maxObjectGaps {
		return false, "the backlog of hooks is full, so an event is dropped"
	}
	g := &gap{from: after, until: e.Position.Version}
	if earlier := s.gapOf(name); earlier != nil {
		g.extend(earlier.until)
		earlier.forget(st.backlog.budget)
	}
	g.keep(e.Old, st.backlog.budget)
	lazymap.Put(&s.objectGaps, name, g)
	return false, ""
}
