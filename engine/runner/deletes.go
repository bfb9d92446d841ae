package runner

import (
	"context"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// approvalTime is how long the approval of a revision lasts for an object whose passes are not complete.
const approvalTime = time.Hour

// deleteLimitOf returns the limit of a rule's deleteLimit or, if it has none, the default one.
func deleteLimitOf(rule *rules.Rule, maxDeletes int) deleteguard.Limit {
	if count := rule.DeleteLimit.Count; count != nil {
		return deleteguard.Limit{Count: *count}
	}
	return deleteguard.Limit{Count: maxDeletes, OrShare: true}
}

// restoreHold resumes a hold that an earlier process has stored, and asks for a pass of the objects that it names.
func (r *Runner) restoreHold(stored *deleteguard.Hold) {
	var parents []object.Ref
	for _, parent := range stored.Parents {
		parents = append(parents, r.Key(parent.Ref()))
		r.RequestPass(r.Key(parent.Ref()))
	}
	r.store.deletes.Restore(stored, parents)
}

// DeleteHold is Guard.Hold, or nil for a rule with deleteLimit: none.
func (r *Runner) DeleteHold() *deleteguard.Hold {
	if r.rule.DeleteLimit.None {
		return nil
	}
	return r.store.deletes.Hold()
}

// HeldDeleteCount is Guard.HeldCount, or zero for a rule with deleteLimit: none.
func (r *Runner) HeldDeleteCount() int {
	if r.rule.DeleteLimit.None {
		return 0
	}
	return r.store.deletes.HeldCount()
}

// ApproveDeletes is Guard.Approve. The caller must enqueue the objects that it returns.
func (r *Runner) ApproveDeletes(digest string) (enqueue []object.Ref, done bool) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	enqueue, done = r.store.deletes.Approve(digest, r.deleteLimit)
	r.store.requestPasses(enqueue)
	return enqueue, done
}

// finishAttempt tells the delete guard how a pass or a hook has ended.
func finishAttempt(attempt *deleteguard.Attempt, report *pass.Report) {
	if report.Children >= 0 {
		attempt.SetChildren(report.ChildCounts)
	}
	if report.Complete && !report.ChildrenHidden || report.Abandoned {
		attempt.Complete()
	}
}

// noteOutage tells the delete guard whether an outage has cut a pass short. In a rule test, a missing kind or cluster
// is part of the scenario, and no step waits for it.
func (item *workItem) noteOutage(attempt *deleteguard.Attempt, report pass.Report, matchOnly bool) {
	hasOutcome := !report.Reason.Interrupted() && (!matchOnly || !report.Matched)
	if hasOutcome && !item.runner.options.SimulatedClock {
		attempt.SetUnavailable(report.Unavailable)
	}
}

// Forecast makes the dry runs from which a deleteguard.Forecast tells what would be held.
type Forecast struct {
	*deleteguard.Forecast
	runner *Runner
}

// NewForecast returns a forecast without any dry run.
func (r *Runner) NewForecast() *Forecast {
	return &Forecast{Forecast: deleteguard.NewForecast(r.deleteLimit), runner: r}
}

// DryRun makes the dry run of one object in the world after the change, and counts its deletes. None is refused, so
// the result shows what happens once a hold is approved.
func (f *Forecast) DryRun(ctx context.Context, before, after world.World, ref object.Ref, now time.Time) pass.Result {
	r := f.runner
	if r.rule.DeleteLimit.None {
		return r.DryRun(ctx, after, ref, now)
	}
	var report pass.Report
	f.Add(ref, now, func(reviewer deleteguard.Reviewer) []deleteguard.ActionCount {
		report = r.DryRunAfter(ctx, before, pass.Request{
			World: after, Ref: ref, Now: now, Guard: reviewer, DeletesApproved: r.options.DeletesApproved,
		})
		return report.ChildCounts
	})
	return report.Result
}

// revisionApproval says whether the deletes of one object are covered by the approval of a revision. That lasts until
// the object's first complete pass, but no longer than approvalTime, or it would cover every later mistake too.
type revisionApproval struct {
	given bool
	// endsAt is zero until a pass has had an outcome, because flow.rate may put that off for a long time.
	endsAt time.Time
}

func (a *revisionApproval) covers(now time.Time) bool { return a.given && !isDue(a.endsAt, now) }

func (a *revisionApproval) notePass(report pass.Report, now time.Time) {
	switch {
	case report.Complete:
		a.given = false
	case a.given && a.endsAt.IsZero() && !report.Reason.Interrupted():
		a.endsAt = now.Add(approvalTime)
	}
}
