package pass

import (
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

const (
	// MaxObjectBacklog bounds the events of one object that wait for their hooks.
	MaxObjectBacklog = 1000
	// MaxRuleBacklog bounds those of all a rule's objects.
	MaxRuleBacklog = 50_000
	// recentHooks is how many events are remembered at least, to tell a repeat.
	recentHooks = 1024
)

// hooked is an event that has got its hook.
type hooked struct {
	rules.Event
	version
}

// queueHook leaves a hook for the object's next turn, unless its event has had one.
func (r *Runner) queueHook(ref object.Ref, h *hook, event version) (due bool) {
	r.admit(ref, hooked{h.event, event}, func(m *memory) { m.inbox.rare().hooks = append(m.inbox.rare().hooks, h) })
	return true
}

// raise queues a hook of the turn's own making.
func (t *workItem) raise(h *hook) {
	t.admit(t.ref, hooked{}, func(m *memory) { m.rare().line(h) })
}

// admit calls queue, under the book's lock, if the backlog has room for one more hook.
func (r *Runner) admit(ref object.Ref, event hooked, queue func(*memory)) {
	full := false
	r.book.tell(ref, func(m *memory) {
		if event.uid != "" && r.book.repeats(event) {
			return
		}
		if full = m.backlog >= MaxObjectBacklog || r.book.backlog >= MaxRuleBacklog; !full {
			m.backlog++
			r.book.backlog++
			queue(m)
		}
	})
	if full && r.options.Dropped != nil {
		r.options.Dropped(ref)
	}
}

// repeats notes an event, and reports whether it is among the recent ones. The caller holds the lock.
func (b *book) repeats(event hooked) bool {
	if b.hooked[0][event] || b.hooked[1][event] {
		return true
	}
	if len(b.hooked[0]) == recentHooks {
		b.hooked[0], b.hooked[1] = nil, b.hooked[0]
	}
	put(&b.hooked[0], event, true)
	return false
}

// line puts a hook at the end of its queue. The errored ones have their own, which a failing hook does not hold back.
func (r *recollection) line(h *hook) {
	queue := &r.events
	if h.event == rules.Errored {
		queue = &r.alarms
	}
	queue.hooks = append(queue.hooks, h)
}
