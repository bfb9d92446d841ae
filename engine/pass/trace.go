package pass

import (
	"errors"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

func (p *pass) traceLookup(lookup *rules.Lookup, query *object.Query, found []*object.Object) {
	if p.trace == nil {
		return
	}
	entry := LookupResult{Name: lookup.Name, Query: query}
	for _, o := range found {
		entry.Found = append(entry.Found, o.Ref)
	}
	p.trace.Lookups = append(slices.DeleteFunc(p.trace.Lookups, func(l LookupResult) bool { return l.Name == lookup.Name }), entry)
}

func (p *pass) traceStep(s *step, err error) {
	if p.trace == nil {
		return
	}
	entry := ActionResult{Action: s.Action, Outcome: "done"}
	switch reason, _ := classify(err); {
	case reason == Waiting:
		entry.Outcome, entry.Message = "waiting", p.message(err)
	case err != nil:
		entry.Outcome, entry.Message = "failed", p.message(err)
	case len(s.items) == 0:
		entry.Outcome = "skipped"
	}
	switch {
	case s.ForEach != nil || !p.options.Explain:
	case s.Wait != nil && len(s.items) > 0:
		entry.Facts = s.Wait.Until.Explain(p.env())
	case s.When != nil:
		entry.Facts = s.When.Explain(p.env())
	}
	p.trace.Actions = append(p.trace.Actions, entry)
}

// finishTrace adds what the pass did not get to.
func (p *pass) finishTrace(err error) {
	if p.trace == nil {
		return
	}
	t := p.trace
	t.Object, t.Decided, t.Finalizing, t.SimulateRemaining = p.object, p.decided, p.finalizing, func() Remaining { return p.onward(t, err) }
	_, t.Unknown = errors.AsType[*UnavailableError](err)
	if t.Transient = isTransient(err); p.decided && !p.matched && !p.finalizing {
		return
	}
	actions := p.rule.Actions
	if p.finalizing {
		actions = p.finalizerActions()
	}
	for _, action := range actions {
		if !slices.ContainsFunc(p.trace.Actions, func(s ActionResult) bool { return s.Action == action }) {
			p.trace.Actions = append(p.trace.Actions, ActionResult{Action: action, Outcome: NotReached})
		}
	}
	for _, c := range p.stock().sorted() {
		if p.inventory.spare(c) && c.Deleting.IsZero() {
			t.Unrendered = append(t.Unrendered, UnrenderedChild{c.Ref, c.mark.Action, c.mark.Reclaim == marks.Delete})
		}
	}
}
