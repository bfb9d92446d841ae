package runner

import (
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

const (
	// MaxObjectBacklog is the most hooks that may wait for one object.
	MaxObjectBacklog = 1000
	// MaxRuleBacklog is the most hooks that may wait for all objects of a rule.
	MaxRuleBacklog = 50_000
	// minRecentEvents is the least number of events that recentEvents remembers.
	minRecentEvents = 1024
)

// hookQueues holds the waiting hooks of one object.
// The errored hooks have a queue of their own, so that a failing hook does not hold back the report of its failure.
type hookQueues struct {
	events, errored hookQueue
}

// hookQueue holds hooks in the order of their events.
type hookQueue struct {
	hooks []*hook
	// retryAt is when the first hook may be tried again, or zero.
	retryAt time.Time
}

func (q *hookQueues) isEmpty() bool { return q == nil || len(q.events.hooks)+len(q.errored.hooks) == 0 }

func (q *hookQueues) resetBackoff() {
	if q != nil {
		q.events.retryAt, q.errored.retryAt = time.Time{}, time.Time{}
	}
}

// appendHook puts a hook at the end of its queue.
func (s *objectState) appendHook(h *hook) {
	if s.hooks == nil {
		s.hooks = &hookQueues{}
	}
	queue := &s.hooks.events
	if h.Event == rules.Errored {
		queue = &s.hooks.errored
	}
	queue.hooks = append(queue.hooks, h)
}

// queueEventHook queues the hook for a watch event, and reports whether there is one.
func (r *Runner) queueEventHook(source *rules.Source, event rules.Event, e Event, now time.Time) bool {
	h := r.eventHook(source, event, e, now)
	if h != nil {
		r.queueHook(r.Key(h.Object.Ref), h, pass.VersionOf(e.Old, e.New))
	}
	return h != nil
}

// queueHook leaves a hook for the next Process of an object.
func (r *Runner) queueHook(ref object.Ref, h *hook, version pass.Version) {
	r.addToBacklog(ref, eventID{event: h.Event, version: version}, func(s *objectState) {
		extra := s.pending.ensureExtra()
		extra.hooks = append(extra.hooks, h)
	})
}

// queueOwnHook queues a hook that the work item itself has caused, by a tick or a failure. It runs in the same item.
func (item *workItem) queueOwnHook(h *hook) {
	item.runner.addToBacklog(item.ref, eventID{}, func(s *objectState) { s.appendHook(h) })
}

// addToBacklog calls add under the store's lock, unless the event is a duplicate or the backlog is full.
func (r *Runner) addToBacklog(ref object.Ref, id eventID, add func(*objectState)) {
	full := false
	r.store.update(ref, func(s *objectState) {
		if id.version.UID != "" && r.store.recentEvents.seen(id) {
			return
		}
		full = s.hookBacklog >= MaxObjectBacklog || r.store.hookBacklog >= MaxRuleBacklog
		if !full {
			s.hookBacklog++
			r.store.hookBacklog++
			add(s)
		}
	})
	if full && r.options.Dropped != nil {
		r.options.Dropped(ref)
	}
}

// eventID identifies one watch event.
type eventID struct {
	event   rules.Event
	version pass.Version
}

// recentEvents remembers the last events that got a hook. During a reload the old and the new
// revision both receive the same events, each from its own watch, and only one may run the hook.
type recentEvents struct {
	// When newer is full, it takes the place of older.
	newer, older map[eventID]bool
}

// seen notes an event, and reports whether it was noted before.
func (r *recentEvents) seen(id eventID) bool {
	if r.newer[id] || r.older[id] {
		return true
	}
	if len(r.newer) == minRecentEvents {
		r.newer, r.older = nil, r.newer
	}
	lazymap.Put(&r.newer, id, true)
	return false
}
