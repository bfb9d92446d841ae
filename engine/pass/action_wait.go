package pass

import (
	"errors"
	"fmt"
	"time"

	"windvane.dev/windvane/rules"
)

// wait ends the pass as Waiting unless the action's condition is true.
func (r *actionRunner) wait(run *actionRun) {
	run.each(func(e *env) error {
		over, err := run.Wait.Until.Bool(e)
		if over || err != nil {
			return err
		}
		message, err := run.waitMessage(e)
		if err != nil {
			return prefix("message", err)
		}
		stop := stopf(Waiting, "%s", message)
		stop.wait = r.noteWait(run.Action, e)
		return stop
	})
}

func (run *actionRun) waitMessage(e *env) (string, error) {
	if run.Wait.Message == nil {
		return fmt.Sprintf("waiting for %s", run.Wait.Until), nil
	}
	return run.Wait.Message.RenderText(e)
}

// openWaits holds the waits with a timeout at which a pass has stopped. There are several only under a group's forEach.
//
// Within a pass an overdue wait is like any other. Only the result that the status and the caller see is Stalled.
type openWaits map[waitKey]*openWait

// waitKey is an action, and the item of its group's loop if it is in one.
type waitKey struct{ action, item string }

// openWait is a wait with a timeout whose condition is false.
type openWait struct {
	since   time.Time
	timeout time.Duration
}

func (w *openWait) deadline() time.Time { return w.since.Add(w.timeout) }

// isOverdue is false for nil.
func (w *openWait) isOverdue(now time.Time) bool { return w != nil && !now.Before(w.deadline()) }

// waitState is the part of State that times waits.
type waitState struct {
	// open is what the last pass stopped at, and generation that of the object after that pass.
	open       openWaits
	generation int64
}

// noteWait records that the pass stops at a wait, and returns nil if that has no timeout. The wait goes on from the
// last pass, unless the spec has been edited.
func (r *actionRunner) noteWait(action *rules.Action, e *env) *openWait {
	key := waitKey{action: action.Name, item: e.itemID()}
	if action.Wait.Timeout == 0 || r.waits[key] != nil {
		return r.waits[key]
	}
	wait := &openWait{since: r.Now, timeout: action.Wait.Timeout}
	value, _ := r.eval.object.(map[string]any)
	if last := r.State.waits; last != nil && last.open[key] != nil && generationOf(value) <= last.generation {
		wait.since = last.open[key].since
	}
	if r.waits == nil {
		r.waits = openWaits{}
	}
	r.waits[key] = wait
	return wait
}

// dueFirst returns the wait that is due first, if a pass that ends with this reason has stopped at any, or else nil.
func (w openWaits) dueFirst(reason Reason) (first *openWait) {
	if reason != Waiting && reason != Finalizing {
		return nil
	}
	for _, wait := range w {
		if first == nil || wait.deadline().Before(first.deadline()) {
			first = wait
		}
	}
	return first
}

// reasonOf returns the reason of an outcome as expressions see it. That of an overdue wait is Stalled.
func (c *passContext) reasonOf(outcome error) Reason {
	if stop, stopped := errors.AsType[*stopError](outcome); stopped && stop.wait.isOverdue(c.Now) {
		return Stalled
	}
	reason, _ := classify(outcome)
	return reason
}

// finishWaits adds the open waits to the report of a pass, and leaves them in State for the next.
func (c *passContext) finishWaits(report *Report) {
	if c.hook != nil || c.MatchOnly || report.Reason.Interrupted() {
		return
	}
	c.State.hasOutcome = c.State.hasOutcome || !report.Retry.Transient
	switch {
	case c.waits != nil:
		// Without a status subresource, the pass's own writes raise the generation too.
		generation := max(generationOf(c.parent.Value()), generationOf(c.current.Value()))
		c.State.waits = &waitState{open: c.waits, generation: generation}
	case !report.Retry.Wanted:
		// After an error that will be retried, it is not known whether the wait is over.
		c.State.waits = nil
	}
	for _, wait := range c.waits {
		if !wait.isOverdue(c.Now) {
			report.WakeAt = Earliest(report.WakeAt, wait.deadline())
		}
	}
	if first := c.waits.dueFirst(report.Reason); first != nil {
		report.WaitingSince = first.since
		if first.isOverdue(c.Now) {
			report.Reason = Stalled
		}
	}
}

// resumeWaits finds out how long an earlier process has waited, from the status that it has left. If that status is
// the one for this very wait, the wait has lasted at least since it was written. Nothing else is stored.
func (s *statusWriter) resumeWaits(outcome error) {
	if s.State.hasOutcome || s.waits == nil {
		return
	}
	writtenAt := Earliest(s.writtenAt(), s.Now)
	// A status that is the same for a success says nothing about a wait.
	if writtenAt.Equal(s.Now) || s.shows(nil) {
		return
	}
	if s.shows(outcome) {
		s.waits.restart(func(*openWait) time.Time { return writtenAt })
		return
	}
	// If the status is the one for an overdue wait, the timeout had passed when it was written.
	s.waits.restart(func(wait *openWait) time.Time { return writtenAt.Add(-wait.timeout) })
	if !s.shows(outcome) {
		s.waits.restart(func(*openWait) time.Time { return s.Now })
	}
}

// restart gives each wait another beginning.
func (w openWaits) restart(since func(*openWait) time.Time) {
	for _, wait := range w {
		wait.since = since(wait)
	}
}

// writtenAt returns when the rule last changed the object's status, according to managedFields, or zero.
func (s *statusWriter) writtenAt() (at time.Time) {
	for _, entry := range s.current.Managed {
		if entry.Time != 0 && s.isStatusManager(entry.Manager) {
			at = latest(at, time.Unix(int64(entry.Time), 0))
		}
	}
	return at
}
