package runner

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/lazymap"
)

// approvalTime is how long the approval of a revision lasts for an object whose passes are not complete.
const approvalTime = time.Hour

// reviewer is the pass.DeleteGuard of one pass, or of one attempt at a hook.
type reviewer struct {
	item   *workItem
	waiter waiter
	// refused holds all deletes that it has refused.
	refused map[types.UID]bool
}

// Review implements pass.DeleteGuard.
func (rv *reviewer) Review(request pass.DeleteReview) (verdict pass.DeleteVerdict) {
	item, r := rv.item, rv.item.runner
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	g := &r.store.deletes
	if !rv.waiter.hook {
		g.setChildren(item.state, request.Children)
	}
	open := g.addWaiting(rv.waiter, request.Deletes, item.now)
	if len(open) == 0 {
		return verdict
	}
	b := rv.burstToWaitFor(request.Partial)
	switch {
	case g.anyHeld(open):
		verdict.Held = true
	case b != nil:
		b.add(rv.waiter, item.now)
		lazymap.Put(&g.bursts, b, true)
	case g.holdIfExcessive(open, r.deleteLimit):
		g.hold.begin(request.Cause)
		verdict.Held = true
		verdict.Warning = "rule " + r.rule.Name + " is Held: " + g.describeHold().Message(r.rule.Name)
	default:
		g.allow(rv.waiter, open, item.now)
		return verdict
	}
	verdict.Refused = sets.New[types.UID]()
	for _, d := range open {
		verdict.Refused.Insert(d.UID)
		lazymap.Put(&rv.refused, d.UID, true)
	}
	return verdict
}

// Withdraw implements pass.DeleteGuard.
func (rv *reviewer) Withdraw(isWithdrawn func(pass.Delete) bool) {
	st := rv.item.runner.store
	st.mu.Lock()
	defer st.mu.Unlock()
	st.deletes.withdraw(rv.waiter, func(d pass.Delete) bool { return !rv.refused[d.UID] && isWithdrawn(d) }, rv.item.now)
}

// burstToWaitFor returns the burst that must end before the waiter's deletes can be judged, or nil.
func (rv *reviewer) burstToWaitFor(partial bool) *burst {
	item := rv.item
	switch {
	case item.runner.store.deletes.waiting[rv.waiter].judged:
		return nil
	case item.burst != nil && item.burst.outstanding > 1:
		return item.burst
	case item.state.burst != nil:
		// The object was enqueued again during this pass, which may already have seen the change that did it.
		return item.state.burst
	case partial && item.burst == nil:
		// The rest of this pass may ask for more. A burst of one object ends with this work item.
		item.burst = &burst{outstanding: 1}
		return item.burst
	case partial:
		return item.burst
	}
	return nil
}

// finish tells the guard how the pass or the hook has ended.
func (rv *reviewer) finish(report pass.Report) {
	st := rv.item.runner.store
	st.mu.Lock()
	defer st.mu.Unlock()
	if !rv.waiter.hook && report.Children >= 0 {
		st.deletes.setChildren(rv.item.state, report.ChildCounts)
	}
	if report.Complete && !report.ChildrenHidden || report.Abandoned {
		if !rv.waiter.hook {
			st.deletes.hold.unseen.Delete(rv.waiter.ref)
		}
		st.deletes.withdraw(rv.waiter, func(d pass.Delete) bool { return !rv.refused[d.UID] }, rv.item.now)
	}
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
