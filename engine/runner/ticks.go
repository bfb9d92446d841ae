package runner

import (
	"fmt"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner/checkpoint"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/schedule"
)

const (
	// maxClockSkew is how far in the future a time from another clock may be and still count. Beyond that one of the
	// clocks is wrong, and waiting for that time could stop the ticks for years.
	maxClockSkew = time.Minute
	// tickRetryInterval is the pause before a tick is tried again whose object could not be read.
	tickRetryInterval = 5 * time.Second
)

// tickSchedule is what the ticks of all objects of a rule have in common. stateStore.mu guards it.
type tickSchedule struct {
	// name stands for the rule's every, schedule and timeZone, and since is when the rule began to run with these.
	name  string
	since time.Time
	// resumed says which ticks an earlier process had given. It applies to the objects that the first revision finds.
	resumed  *checkpoint.Ticks
	revision string
}

// objectTicks is how far the ticks of one object have come.
type objectTicks struct {
	// owed is the earliest time at which a tick may be outstanding. It is changed under stateStore.mu.
	owed time.Time
	// first is the object's creation, or the beginning of the schedule if that is later. Periods count from it.
	first time.Time
	// given is the time up to which ticks have been given, or zero.
	given time.Time
}

// scheduleName returns a text that changes with the times of the rule's ticks. It is empty if the rule has none.
func (r *Runner) scheduleName() string {
	switch {
	case r.rule.Suspend || r.rule.Every == 0 && r.rule.Schedule == nil:
		return ""
	case r.rule.Schedule == nil:
		return r.rule.Every.String()
	case r.rule.Every == 0:
		return fmt.Sprint(r.rule.Schedule)
	}
	return fmt.Sprint(r.rule.Every, ", ", r.rule.Schedule)
}

func (ts *tickSchedule) resume(from *checkpoint.Ticks, revision string) {
	if from != nil {
		*ts = tickSchedule{name: from.Rhythm, since: time.UnixMilli(from.Since), resumed: from, revision: revision}
	}
}

// follow starts afresh if the rule's ticks have other times than before, so that an edit finds none of them missed.
func (ts *tickSchedule) follow(name string, now time.Time) {
	if ts.name != name {
		*ts = tickSchedule{name: name, since: time.UnixMilli(now.UnixMilli())}
	}
}

// resumeTicks notes which ticks an object that existed when the rule started may have
// missed. The caller holds the lock.
func (r *Runner) resumeTicks(ref object.Ref, s *objectState) {
	if ts := r.store.ticks; ts.resumed != nil && ts.revision == r.rule.Revision && s.ticks == nil {
		given := time.UnixMilli(ts.resumed.Of(ref.String()).Time)
		s.ticks = &objectTicks{given: given, owed: given.Add(time.Millisecond)}
	}
}

// tickCursor returns the time up to which every tick has been given and its hook has
// finished, or nil if the rule has no ticks. The caller holds the lock.
func (st *stateStore) tickCursor(now time.Time) *checkpoint.Ticks {
	if st.ticks.name == "" {
		return nil
	}
	if st.ticks.resumed != nil && !st.streams.synced {
		return st.ticks.resumed
	}
	ticks := &checkpoint.Ticks{Rhythm: st.ticks.name, Since: st.ticks.since.UnixMilli()}
	ticks.Position = checkpoint.At("", now)
	wait := func(ref object.Ref, tick time.Time) {
		if isDue(tick, now) {
			ticks.Wait(ref.String(), checkpoint.At("", tick.Add(-time.Millisecond)))
		}
	}
	for ref, s := range st.states {
		if s.ticks != nil {
			wait(ref, s.ticks.owed)
		}
	}
	for ref, hooks := range st.backlog.byObject {
		for _, h := range hooks {
			wait(ref, h.tick)
		}
	}
	return ticks
}

// scheduleTick sets the time of the next generic event from the rule's every and schedule.
// Only an object that matches, or is being finalized, gets those.
func (item *workItem) scheduleTick() {
	s, r := item.state, item.runner
	if r.rule.Every == 0 && r.rule.Schedule == nil {
		return
	}
	if !s.finalizing && (!item.matched || r.rule.Suspend) {
		s.tickAt = time.Time{}
		// After a failed pass it may be unknown whether the object matches, so a missed tick stays owed.
		if s.failures == 0 {
			r.store.update(item.ref, func(s *objectState) { s.ticks = nil })
		}
		return
	}
	if !s.tickAt.IsZero() {
		return
	}
	// If the object cannot be read, periods count from the start of the schedule.
	var created time.Time
	if o, _ := item.world.Parent(item.ctx, item.ref); o != nil {
		created = time.Unix(int64(o.Created), 0)
	}
	r.store.update(item.ref, func(s *objectState) {
		// The checkpoint has room for one schedule, which during a rollout is that of the stable revision.
		r.store.ticks.follow(r.runners()[0].scheduleName(), item.now)
		if s.ticks == nil {
			s.ticks = &objectTicks{owed: item.now.Round(0).Add(1)}
		} else if !s.ticks.given.Before(s.ticks.owed) {
			r.store.streams.activity++
		}
		s.tickAt = s.ticks.next(r.rule, r.store.ticks.since, created, item.now)
		s.ticks.owed = s.tickAt.Round(0)
	})
}

// next returns the time of the first tick that is owed. It is in the past if the tick was missed.
func (t *objectTicks) next(rule *rules.Rule, since, created, now time.Time) (at time.Time) {
	isPlausible := func(other time.Time) bool { return other.Sub(now) <= maxClockSkew }
	t.first = since
	if isPlausible(created) && created.After(since) {
		t.first = created
	}
	after := t.owed.Add(-1)
	if !t.given.Before(t.owed) || after.After(now) {
		after = now
	}
	for _, bound := range []time.Time{t.first, t.given} {
		if isPlausible(bound) && bound.After(after) {
			after = bound
		}
	}
	if rule.Every > 0 {
		// The result keeps now's monotonic reading, so a jump of the wall clock does not stretch the period.
		at = now.Add(t.lastPeriod(rule.Every, after).Add(rule.Every).Sub(now.Round(0)))
	}
	if rule.Schedule != nil {
		at = pass.Earliest(at, rule.Schedule.Next(after.Round(0)))
	}
	return at
}

// lastPeriod returns the latest time, up to and including at, that is a whole number of periods away from the first.
func (t *objectTicks) lastPeriod(every time.Duration, at time.Time) time.Time {
	at = at.Round(0)
	into := at.Sub(t.first) % every
	if into < 0 {
		into += every
	}
	return at.Add(-into)
}

// give notes that the tick which is due has been given, and returns its time. It stands for all that were missed.
func (t *objectTicks) give(rule *rules.Rule, now time.Time) time.Time {
	t.given = t.owed
	var last time.Time
	if rule.Every > 0 {
		last = t.lastPeriod(rule.Every, now)
	}
	if rule.Schedule != nil && isDue(rule.Schedule.Next(t.owed), now) {
		if firing := schedule.LastFiring(rule.Schedule, now.Round(0)); firing.After(last) {
			last = firing
		}
	}
	if last.After(t.given) {
		t.given = last
	}
	return t.given
}

// onGenericEvent handles a tick, or a user's request for a pass, and reports whether it starts a pass.
// It queues the generic hook for a tick. OnParent has already done so for a request, in order with other events.
func (item *workItem) onGenericEvent(tick bool) bool {
	s := item.state
	var o *object.Object
	var source *rules.Source
	var err error
	if !s.finalizing {
		if o, err = item.world.Parent(item.ctx, item.ref); o != nil {
			source, err = item.runner.SourceIn(item.ctx, item.world, o)
		}
	}
	switch {
	case tick && err != nil:
		s.tickAt = item.now.Add(tickRetryInterval)
	case tick:
		item.giveTick(source, o)
	}
	// Without a source, the pass reports the error, or cleans up.
	if source != nil && !item.runner.startsPass(source.Triggers, rules.Generic, nil, o, item.now) {
		return false
	}
	s.pass.RepeatGETs()
	return true
}

// giveTick notes the tick that is due, and queues its hook if a source selects the object.
func (item *workItem) giveTick(source *rules.Source, o *object.Object) {
	at := item.state.ticks.give(item.runner.rule, item.now)
	if source == nil {
		return
	}
	if h := item.runner.eventHook(source, rules.Generic, Event{New: o}, item.now); h != nil {
		h.tick, h.Key = at, fmt.Sprint(o.UID, " tick ", at.UnixMilli())
		item.queueOwnHook(h)
	}
}
