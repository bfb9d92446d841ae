package pass

import (
	"context"
	"hash/maphash"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// maxReported bounds the distinct errors that are remembered for one object.
const maxReported = 32

// Outcome is what one turn of an object did.
type Outcome struct {
	// Results holds that of the pass, if there was one, and those of the hooks that ran.
	Results []Result
	// Passed says that a whole pass was made: earlier look-ups no longer count.
	Passed bool
	// WakeAt is when the object needs its next turn if nothing happens, or zero.
	WakeAt time.Time
}

// workItem is a Turn under way.
type workItem struct {
	*Runner
	Outcome
	ctx    context.Context
	world  World
	ref    object.Ref
	now    time.Time
	memory *memory

	matched, gone       bool
	children, hooksDone int
}

// Process does what is due for an object: a generic event, a pass, and hooks. No two turns of one object may overlap.
func (r *Runner) Process(ctx context.Context, world World, ref object.Ref, now time.Time) Outcome {
	m, in := r.book.open(ref)
	t := &workItem{Runner: r, ctx: ctx, world: world, ref: ref, now: now, memory: m, matched: m.matched, children: m.children}
	if m.revision != r.rule.Revision {
		// The new revision's watches know nothing of earlier look-ups until a pass repeats them.
		in.due = in.due || m.lookedUp
		m.revise(r.rule.Revision)
	}
	t.unpack(in)
	if ref == r.Key(ref) && ref.Name != "" {
		t.work(in)
	} else {
		// The rule now watches the kind in another version, or this is the turn for failures of the watch.
		t.matched, t.gone, t.children, m.finalizing, m.wakeAt, m.tickAt = false, true, 0, false, time.Time{}, time.Time{}
	}
	t.WakeAt = earliest(m.wakeAt, m.tickAt)
	if h := m.history; h != nil && h.recollection != nil {
		t.runHooks(&h.events)
		t.runHooks(&h.alarms)
	}
	r.book.close(t, t.WakeAt.IsZero() && (t.gone || len(m.recall().reported) == 0))
	return t.Outcome
}

// DryRun makes one pass that remembers nothing, sends no request and explains itself.
// Its writes go to the world, which should only record them.
func (r *Runner) DryRun(ctx context.Context, world World, ref object.Ref, now time.Time) Result {
	p := r.newPass(ctx, world, r.Key(ref), now, &memory{})
	p.dry, p.trace = true, &Explanation{Redact: p.secrets.redact}
	return p.run()
}

// unpack moves what the inbox brought into the memory.
func (t *workItem) unpack(in inbox) {
	if in.post == nil {
		return
	}
	rare := t.memory.rare()
	for _, h := range in.hooks {
		rare.line(h)
	}
	for ref, uid := range in.unmarked {
		put(&rare.unmarked, ref, uid)
	}
	if in.orphaning != "" {
		rare.orphaning = in.orphaning
	}
}

// work makes the pass, if one is due.
func (t *workItem) work(in inbox) {
	m := t.memory
	tick := reached(m.tickAt, t.now)
	if tick {
		in.generic, m.tickAt = true, time.Time{}
	}
	foreign, own := m.sift(in.causes)
	foreign = in.generic && t.generic(tick) || foreign || in.due
	due := foreign || own || reached(m.wakeAt, t.now)
	if calmAt := m.recall().calmAt; due && !foreign && t.now.Before(calmAt) {
		m.wakeAt = calmAt
	} else if due || in.check {
		p := t.newPass(t.ctx, t.world, t.ref, t.now, m)
		p.checking, p.fedItself = !due, !foreign && (own || !calmAt.IsZero())
		t.conclude(p, p.run())
	}
	switch {
	case !m.finalizing && (!t.matched || t.rule.Suspend):
		m.tickAt = time.Time{}
	case m.tickAt.IsZero():
		m.tickAt = t.nextTick()
	}
}

// sift says whether events came from others, and whether any of the rest is a write that the last pass did not take into account.
func (m *memory) sift(causes []cause) (foreign, own bool) {
	if m.history == nil {
		return len(causes) > 0, false
	}
	for _, c := range causes {
		absorbed, echo := m.history.echoes[c.version]
		foreign, own = foreign || !echo, own || echo && (c.lookedUp || !absorbed)
	}
	return foreign, own
}

// generic reports whether a generic event starts a pass. It queues the hook of a tick: that of a request has its place among the events.
func (t *workItem) generic(tick bool) bool {
	if t.memory.finalizing {
		t.memory.refetch()
		return true
	}
	p := t.newPass(t.ctx, t.world, t.ref, t.now, t.memory)
	o, err := t.world.Parent(t.ctx, t.ref)
	if err != nil || o == nil {
		return true
	}
	source, err := p.source(o)
	if err != nil || source == nil {
		return true
	}
	if h := t.hookFor(source, rules.Generic, Event_{New: o}, t.now); tick && h != nil {
		t.raise(h)
	}
	if admits(source.Triggers, rules.Generic, nil, o, t.now) == refused {
		return false
	}
	t.memory.refetch()
	return true
}

func (t *workItem) nextTick() (at time.Time) {
	if t.rule.Every > 0 {
		at = t.now.Add(t.rule.Every)
	}
	if t.rule.Schedule != nil {
		at = earliest(at, t.rule.Schedule.Next(t.now))
	}
	return at
}

// conclude turns the result of a pass into memory, and a time for the next.
func (t *workItem) conclude(p *pass, result Result) {
	m := t.memory
	if p.decided {
		t.matched = result.Matched
		t.noteFinalizing(p.finalizing && t.HasFinalizer(p.current))
	}
	if p.checking && result.Matched {
		m.wakeAt = earliest(m.wakeAt, result.WakeAt)
		return
	}
	if !t.matched {
		t.children = 0
	} else if p.inventory != nil {
		t.children = p.inventory.count()
	}
	m.wakeAt, m.lookedUp = result.WakeAt, p.matched && p.lookups != nil
	if p.again {
		m.wakeAt = t.now
	}
	if result.retry.wanted {
		m.past().failures++
		m.wakeAt = earliest(m.wakeAt, t.clock().Add(result.backoff(m.history.failures)))
	} else if m.history != nil {
		m.history.failures = 0
	}
	t.book.noteOutcome(t.ref, result)
	switch result.Reason {
	case Failed, Conflict:
		t.report(p, &result, m.past().failures)
	case Stale, Throttled:
	default:
		said := maphash.String(t.book.seed, result.Message)
		result.Changed, m.said = said != m.said && result.Reason != Reconciled && result.Reason != Unmatched, said
		if rare := m.recall(); len(rare.events.hooks)+len(rare.alarms.hooks) == 0 {
			clear(rare.reported)
		}
	}
	p.noteSelfFeeding()
	result.Changes = p.changes
	t.Passed, t.gone = true, p.object == nil
	if p.object != nil || len(p.changes) > 0 || result.Reason != Unmatched {
		t.Results = append(t.Results, result)
	}
}

// noteFinalizing forgets what the finalizer's actions said and fetched, once they are over.
func (t *workItem) noteFinalizing(finalizing bool) {
	if t.memory.finalizing && !finalizing {
		for _, action := range t.finalizerActions() {
			delete(t.memory.recall().said, action.Name)
			delete(t.memory.recall().fetched, action.Name)
		}
	}
	t.memory.finalizing = finalizing
}

// report warns of a failure that is news, and queues the errored hook.
func (t *workItem) report(p *pass, result *Result, attempts int) {
	rare := t.memory.rare()
	if rare.reported[result.Message] {
		return
	}
	if len(rare.reported) == maxReported {
		clear(rare.reported)
	}
	put(&rare.reported, result.Message, true)
	result.Changed = true
	// A failure that is not retried is a settled state, which gets no write after a restart.
	if result.retry.wanted {
		p.emitWarning(string(result.Reason), result.Message)
	}
	if len(t.rule.Hooks[rules.Errored]) > 0 && result.Hook != rules.Errored {
		t.raise(t.alarm(p.object, *result, max(attempts, 1)))
	}
}

func (t *workItem) clock() time.Time {
	if t.options.Clock == nil {
		return t.now
	}
	return t.options.Clock()
}

func reached(moment, now time.Time) bool { return !moment.IsZero() && !moment.After(now) }

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earliest gives the earlier of two times, where zero is never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
