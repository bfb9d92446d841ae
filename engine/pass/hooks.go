package pass

import (
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

const (
	// hooksPerTurn lets other objects have a turn during a long backlog.
	hooksPerTurn = 16
	// maxRefusals is how often a hook is tried when nothing suggests that another try will differ.
	maxRefusals = 5
)

// hook is one event, and how far its actions have come.
type hook struct {
	// runner admitted the event. The objects hold what its revision reads.
	runner      *Runner
	event       rules.Event
	old, object *object.Object
	// failure is the error variable, and err the failure of the trigger.
	failure map[string]any
	err     error

	// judged says that match held, and done holds the actions that need not run again.
	judged   bool
	done     map[string]bool
	receipts map[string][]marks.Receipt
	attempts int
}

// hookQueue is the events of one object, in order.
type hookQueue struct {
	hooks   []*hook
	retryAt time.Time
}

// hookFor gives the hook for an event, or nil if the rule has none or the trigger refuses.
func (r *Runner) hookFor(source *rules.Source, event rules.Event, e Event_, now time.Time) *hook {
	if len(r.rule.Hooks[event]) == 0 || r.rule.Suspend {
		return nil
	}
	h := &hook{runner: r, event: event, old: e.Old, object: e.New}
	switch {
	case event == rules.Deleted:
		h.old, h.object = nil, e.Old
	case event == rules.Modified && !object.Differs(e.Old, e.New, r.rule.Reads.Object):
		// With no trigger the rule reads all of the object. With one, the change may be in a field that it does not.
		if source.Triggers[event] == nil || !slices.Equal(e.Old.Annotations, e.New.Annotations) {
			return nil
		}
	}
	verdict := admits(source.Triggers, event, h.old, h.object, now)
	if verdict == refused {
		return nil
	}
	h.err = verdict.err
	return h
}

func (r *Runner) offerHook(source *rules.Source, event rules.Event, e Event_, now time.Time) (queued bool) {
	h := r.hookFor(source, event, e, now)
	return h != nil && r.queueHook(r.Key(h.object.Ref), h, versionOf(e.Old, e.New))
}

// alarm gives the errored hook for a failure.
func (r *Runner) alarm(o *object.Object, result Result, attempts int) *hook {
	failure := map[string]any{"message": result.Message, "attempts": int64(attempts)}
	if result.Action != "" {
		failure["action"] = result.Action
	}
	return &hook{runner: r, event: rules.Errored, object: o, failure: failure, judged: true}
}

// runHooks runs the first hooks of a queue, up to one that must be tried again.
func (t *workItem) runHooks(q *hookQueue) {
	for ran := 0; len(q.hooks) > 0; ran++ {
		if ran == hooksPerTurn || t.now.Before(q.retryAt) {
			t.WakeAt = earliest(t.WakeAt, latest(q.retryAt, t.now))
			return
		}
		if q.retryAt = t.runHook(q.hooks[0]); q.retryAt.IsZero() {
			q.hooks[0], q.hooks = nil, q.hooks[1:]
			t.hooksDone++
		}
	}
	q.hooks = nil
}

// runHook gives when to try again, or zero.
func (t *workItem) runHook(h *hook) (retryAt time.Time) {
	// An edit that mends a failing hook applies to the events that wait, if they hold what it reads.
	runner := t.Runner
	if !h.runner.rule.Reads.Object.Covers(t.rule.Reads.Object) && !t.rule.Suspend {
		runner = h.runner
	}
	p := runner.newPass(t.ctx, t.world, t.ref, t.now, t.memory)
	p.hook = h
	result := p.result(p.guarded(p.runHookActions))
	result.Hook = h.event
	switch {
	case result.Reason == Throttled:
		return result.WakeAt
	case result.Reason != Reconciled:
		h.attempts++
		result.Abandoned = !result.retry.wanted && result.Reason != Waiting || !result.retry.transient && h.attempts >= maxRefusals
		if !result.Abandoned {
			retryAt = t.clock().Add(result.backoff(h.attempts))
		}
		if result.Reason == Failed || result.Reason == Conflict {
			t.report(p, &result, h.attempts)
		}
	case h.event != rules.Errored && h.attempts > 0:
		clear(t.memory.recall().reported)
	}
	result.Changes = p.changes
	t.Results = append(t.Results, result)
	return retryAt
}

func (p *pass) runHookActions() error {
	h := p.hook
	if p.rule.Suspend {
		return nil
	}
	p.see(h.object)
	p.old, p.lenient = p.expose(h.old), h.event == rules.Deleted || h.event == rules.Errored
	if h.err != nil {
		return &stop{reason: Failed, err: h.err}
	}
	if !h.judged {
		matches, err := p.holds(p.rule.Match, p.env())
		if err != nil || !matches || p.paused() && h.event != rules.Deleted || p.otherManager() != "" {
			return prefix("match", err)
		}
		h.judged = true
	}
	for _, action := range p.rule.Hooks[h.event] {
		if h.done[action.Name] {
			continue
		}
		if err := p.runHookAction(action); err != nil {
			return err
		}
		put(&h.done, action.Name, true)
	}
	return nil
}

// runHookAction lets a write to the event's object follow its present state. A delete is judged on that state too.
func (p *pass) runHookAction(action *rules.Action) error {
	if action.Target == nil || p.object == nil {
		return p.runAction(action)
	}
	present, err := p.world.Parent(p.ctx, p.Key(p.ref))
	if err != nil {
		return err
	}
	if present != nil && present.UID != p.object.UID {
		present = nil
	}
	put(&p.written, p.object.UID, present)
	if action.Delete != nil && present != nil {
		defer p.see(p.object)
		p.see(present)
	}
	return p.runAction(action)
}
