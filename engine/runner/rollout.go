package runner

import (
	"context"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// pairDeleteDelay is how long counted deletes wait during a rollout. Each revision learns of a changed input from a
// watch of its own, and the delete guard must judge the deletes of both together.
const pairDeleteDelay = time.Second

// pair is the two runners of a staged rollout. They share one stateStore, and each gets the events of its own watches.
type pair struct {
	stable, candidate *Runner
	rollout           string
	serial            int64
}

// Pair makes two runners those of the rollout with an ID and a serial. The candidate must have taken over the state of
// the stable one, and neither may have been used yet. The stable one keeps the rule's checkpoint.
func Pair(stable, candidate *Runner, rollout string, serial int64) {
	p := &pair{stable: stable, candidate: candidate, rollout: rollout, serial: serial}
	stable.pair, candidate.pair = p, p
	// In a rule test, both revisions get each event before any pass runs.
	if !stable.options.SimulatedClock {
		stable.deleteLimit.Delay, candidate.deleteLimit.Delay = pairDeleteDelay, pairDeleteDelay
	}
}

// runners returns the runner itself, or both runners during a rollout.
func (r *Runner) runners() []*Runner {
	if r.pair == nil {
		return []*Runner{r}
	}
	return []*Runner{r.pair.stable, r.pair.candidate}
}

// Revisions returns the runner's revision, or both revisions during a rollout.
func (r *Runner) Revisions() (revisions []*rules.Rule) {
	for _, each := range r.runners() {
		revisions = append(revisions, each.rule)
	}
	return revisions
}

// runnerOf returns the runner whose hooks handle an event of an object. It goes by that state of the object alone, so
// that both runners, and a later replay, agree on it.
func (r *Runner) runnerOf(o *object.Object) *Runner {
	switch {
	case r.pair == nil:
		return r
	case r.ReadMove(o, r.pair.rollout) != nil:
		return r.pair.candidate
	}
	return r.pair.stable
}

// stagingDiffers reports whether an update of a watched object matters to a rollout: labels select its step, and an
// annotation says whether it has moved.
func (r *Runner) stagingDiffers(old, current *object.Object) bool {
	return r.pair != nil && (!slices.Equal(old.Labels, current.Labels) || r.runnerOf(old) != r.runnerOf(current))
}

// Move makes the candidate take an object over, and asks for its first pass. It returns the record that is then on the
// object, or nil if that is gone. approved says that a person has approved what the candidate deletes. Like Process, it
// must not overlap with another call for the same object.
func (r *Runner) Move(
	ctx context.Context, w world.World, ref object.Ref, now time.Time, failing, approved bool,
) (*marks.Move, error) {
	var s *objectState
	r.store.update(ref, func(state *objectState) {
		s = state
		s.pending.pass = true
	})
	request := pass.Request{
		World: w, Ref: ref, Now: now, State: &s.pass, Stopping: r.stopping,
		CacheMayBeStale: now.Before(r.options.CacheMayBeStaleUntil),
	}
	move, err := r.Reconciler.Move(ctx, request, pass.MoveRequest{
		Rollout: r.pair.rollout, Serial: r.pair.serial, Stable: r.pair.stable.rule, Failing: failing,
		Disturbed: now.Sub(time.Unix(s.disturbedAt, 0)) < r.rule.Rollout.Timeout,
	})
	if move != nil {
		r.NoteMove(ref, approved)
	}
	return move, err
}

// moveNote says that an object has gone over to a candidate, and has had no pass under it yet.
type moveNote struct {
	// staged is that of the candidate. approved is true if a person has approved what it deletes.
	staged   string
	approved bool
}

// NoteMove records that an object has gone over to this revision as a candidate: in its turn, or because the rollout
// was cut short. approved is that of Move.
func (r *Runner) NoteMove(ref object.Ref, approved bool) {
	r.store.update(r.Key(ref), func(s *objectState) { s.move = &moveNote{staged: r.rule.Staged, approved: approved} })
}

// isAwaited reports whether a rollout waits for a pass of the item's object.
func (item *workItem) isAwaited() bool { return item.staging != nil && item.staging.Awaited }

// noteDisturbance remembers when one change to many objects has made this one update a child. A rollout that follows
// must not take the time that the children need to recover for ill health, or it would excuse every object.
func (item *workItem) noteDisturbance(report pass.Report) {
	moved := item.staging != nil && item.staging.Move != nil
	updated := slices.ContainsFunc(report.Changes, func(c pass.Change) bool {
		return slices.Contains([]pass.Effect{pass.Updated, pass.Replaced, pass.Patched, pass.Reverted}, c.Effect)
	})
	switch {
	case !updated || moved:
	case report.Cause == causeParent:
		item.state.disturbedAt = 0 // From now on, its health is the result of a change to this object alone.
	case item.guard.CameInBurst() && !item.state.wasUnreconciled:
		item.state.disturbedAt = item.now.Unix()
	}
	if !report.Reason.Interrupted() {
		item.state.wasUnreconciled = report.Reason != pass.Reconciled
	}
}
