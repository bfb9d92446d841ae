package deleteguard

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/lazymap"
)

// Parent is what the guard knows about one watched object. The zero value is ready for use. Guard.mu guards it.
type Parent struct {
	children []ActionCount
	// burst is the burst with which the object is enqueued, or nil.
	burst *burst
	// inOutage is true while the object counts in the guard's outage.
	inOutage bool
}

// Item is the guard's part of one work item.
type Item struct {
	// HadWaitingDeletes is true if the guard has refused deletes of the object's earlier passes.
	HadWaitingDeletes bool

	guard  *Guard
	parent *Parent
	ref    object.Ref
	limit  Limit
	now    time.Time
	// burst is the burst with which the object was enqueued, or nil.
	burst *burst
}

// Begin notes that a worker has taken an object from the queue. The caller must End the item.
func (g *Guard) Begin(parent *Parent, ref object.Ref, limit Limit, now time.Time) Item {
	g.mu.Lock()
	defer g.mu.Unlock()
	item := Item{guard: g, parent: parent, ref: ref, limit: limit, now: now, burst: parent.burst}
	item.HadWaitingDeletes = g.waiting[waiter{ref: ref}] != nil
	parent.burst = nil
	return item
}

// End notes that the work item is over. interrupted says that its pass stopped before it had an outcome. End returns
// the objects whose waiting deletes now need a pass, and when some work item must run again at the latest, or zero.
func (item *Item) End(interrupted bool) (enqueue []object.Ref, again time.Time) {
	g := item.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	item.leaveBurst(interrupted)
	return g.advance(item.limit, item.now)
}

// Forget drops the object after End, unless it is in a burst or has waiting deletes. It reports whether it did.
func (item *Item) Forget() bool {
	g := item.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	if item.parent.burst != nil || g.waiting[waiter{ref: item.ref}] != nil {
		return false
	}
	g.setChildren(item.parent, nil)
	g.outage.set(item.parent, false, item.now)
	return true
}

// Attempt is the Reviewer of one pass, or of one attempt at a hook.
type Attempt struct {
	item   *Item
	waiter waiter
	// refused holds all deletes that it has refused.
	refused map[types.UID]bool
}

// NewAttempt returns the reviewer of the item's pass, or of one of its hooks.
func (item *Item) NewAttempt(isHook bool) *Attempt {
	return &Attempt{item: item, waiter: waiter{ref: item.ref, hook: isHook}}
}

// Review implements Reviewer.
func (a *Attempt) Review(request Review) (verdict Verdict) {
	a.SetChildren(request.Children)
	item, g := a.item, a.item.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	open := g.addWaiting(a.waiter, request.Deletes, item.now)
	if len(open) == 0 {
		return verdict
	}
	b := a.burstToWaitFor(request.Partial)
	switch {
	case g.anyHeld(open):
		verdict.Held = true
	case b != nil:
		b.add(a.waiter, item.now)
		lazymap.Put(&g.bursts, b, true)
	case !g.waiting[a.waiter].waitedForOutage && g.outage.delays(item.parent, item.now):
		g.outage.add(a.waiter, item.now)
	case g.holdIfExcessive(open, item.limit):
		g.hold.begin(request.Cause)
		verdict.Held, verdict.Began = true, g.describeHold()
	default:
		g.allow(a.waiter, open, item.now)
		return verdict
	}
	verdict.Refused = sets.New[types.UID]()
	for _, d := range open {
		verdict.Refused.Insert(d.UID)
		lazymap.Put(&a.refused, d.UID, true)
	}
	return verdict
}

// burstToWaitFor returns the burst that must end before the waiter's deletes can be judged, or nil.
func (a *Attempt) burstToWaitFor(partial bool) *burst {
	item := a.item
	switch {
	case item.guard.waiting[a.waiter].judged:
		return nil
	case item.burst != nil && item.burst.outstanding > 1:
		return item.burst
	case item.parent.burst != nil:
		// The object was enqueued again during this pass, which may already have seen the change that did it.
		return item.parent.burst
	case item.parent.inOutage && item.burst == nil && item.guard.burst != nil:
		// This is the retry of a pass that may have belonged to the running burst.
		return item.guard.burst
	case item.limit.Delay > 0 && item.burst == nil:
		item.burst = item.guard.join()
	case item.limit.Delay == 0 && !partial:
		return nil
	case item.burst == nil:
		// The rest of this pass may ask for more. A burst of one object ends with this work item.
		item.burst = &burst{outstanding: 1}
	}
	return item.burst
}

// Withdraw implements Reviewer.
func (a *Attempt) Withdraw(isWithdrawn func(Delete) bool) {
	g := a.item.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	g.withdraw(a.waiter, func(d Delete) bool { return !a.refused[d.UID] && isWithdrawn(d) }, a.item.now)
}

// SetChildren notes how many children a pass has found. What a hook has found does not count.
func (a *Attempt) SetChildren(counts []ActionCount) {
	g := a.item.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	if !a.waiter.hook {
		g.setChildren(a.item.parent, counts)
	}
}

// Complete notes that the pass or the hook wants no deletes but those that it has asked for.
func (a *Attempt) Complete() {
	g := a.item.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	if !a.waiter.hook {
		g.hold.unseen.Delete(a.waiter.ref)
	}
	g.withdraw(a.waiter, func(d Delete) bool { return !a.refused[d.UID] }, a.item.now)
}
