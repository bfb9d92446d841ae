package runner

import (
	"time"

	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules"
)

// scheduleTick sets the time of the next generic event from the rule's every and schedule.
// Only an object that matches, or is being finalized, gets those.
func (item *workItem) scheduleTick() {
	s, rule := item.state, item.runner.rule
	if !s.finalizing && (!item.matched || rule.Suspend) {
		s.tickAt = time.Time{}
		return
	}
	if !s.tickAt.IsZero() {
		return
	}
	if rule.Every > 0 {
		s.tickAt = item.now.Add(rule.Every)
	}
	if rule.Schedule != nil {
		s.tickAt = pass.Earliest(s.tickAt, rule.Schedule.Next(item.now))
	}
}

// onGenericEvent handles a tick, or a user's request for a pass, and reports whether it starts a pass.
// It queues the generic hook for a tick. OnParent has already done so for a request, in order with other events.
func (item *workItem) onGenericEvent(tick bool) bool {
	if !item.state.finalizing {
		o, _ := item.world.Parent(item.ctx, item.ref)
		if o == nil {
			return true // The pass reports the error, or cleans up.
		}
		source, _ := item.runner.SourceIn(item.ctx, item.world, o)
		if source == nil {
			return true
		}
		if h := item.runner.eventHook(source, rules.Generic, Event{New: o}, item.now); tick && h != nil {
			item.queueOwnHook(h)
		}
		if !startsPass(source.Triggers, rules.Generic, nil, o, item.now) {
			return false
		}
	}
	item.state.pass.RepeatGETs()
	return true
}
