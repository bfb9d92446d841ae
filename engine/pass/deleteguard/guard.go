package deleteguard

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/lazymap"
)

const (
	// deleteWindow is the period within which the deletes of an action are added up.
	deleteWindow = 10 * time.Minute
	// An action may always delete this part of its children: one in five.
	freeShare = 5
	// releaseDelay is how long the deletes of a held action must have stopped becoming fewer before the rest may go.
	// Without it, the last objects of an input that is mended one object at a time would be deleted.
	releaseDelay = 10 * time.Second
)

// Limit is how many counted deletes one action may make within deleteWindow.
type Limit struct {
	Count int
	// OrShare is true for the default limit, which also allows a share of the action's children.
	OrShare bool
	// Delay is how long the deletes of a burst, or a lone one, wait at least for others that have the same cause.
	Delay time.Duration
}

// Guard is the delete guard of one rule. The zero value is ready for use, and it is safe for concurrent use.
type Guard struct {
	mu      sync.Mutex
	actions map[string]*actionDeletes
	// waiting holds the deletes that passes have been refused.
	waiting map[waiter]*waitingDeletes
	// burst is the burst that newly enqueued objects join, or nil.
	burst *burst
	// bursts holds the bursts for whose end deletes are waiting.
	bursts map[*burst]bool
	outage outage
	// sequence numbers the held deletes as they are first described, so that an approval covers only those shown.
	sequence int
	hold     holdState
}

// waiter is a watched object that has waiting deletes. Its hooks are a waiter apart from its passes.
type waiter struct {
	ref  object.Ref
	hook bool
}

// waitingDeletes is the refused deletes of one waiter.
type waitingDeletes struct {
	deletes map[types.UID]waitingDelete
	// approved holds the deletes that a person has let go, until the waiter's next complete pass.
	approved map[types.UID]Delete
	// judged is true once the burst that the deletes waited for is over. waitedForOutage is the same for the outage.
	judged, waitedForOutage bool
}

type waitingDelete struct {
	Delete
	// sequence is zero unless the last description of the hold has the delete.
	sequence int
}

// actionDeletes is the guard's account of one action.
type actionDeletes struct {
	// children counts the action's existing children, and waiting its waiting deletes.
	children, waiting int
	// recent holds the deletes that were allowed within deleteWindow, oldest first, and recentUIDs the same as a set.
	recent     []allowedDelete
	recentUIDs sets.Set[types.UID]
	// held is true while the action's deletes wait for a person.
	held bool
	// partlyApproved is true if a person has let some deletes of this hold go. The rest then waits, however few they are.
	partlyApproved bool
	// deletedBeforeHold is the number of recent deletes when the hold began, and of those
	// that have been approved since. It does not age, so neither does the hold.
	deletedBeforeHold int
}

type allowedDelete struct {
	uid types.UID
	at  time.Time
}

func (g *Guard) action(name string) *actionDeletes {
	if g.actions[name] == nil {
		lazymap.Put(&g.actions, name, &actionDeletes{recentUIDs: sets.New[types.UID]()})
	}
	return g.actions[name]
}

// exceeds reports whether the action's waiting deletes, on top of some that are done, would pass a limit.
func (a *actionDeletes) exceeds(limit Limit, done int) bool {
	total := done + a.waiting
	return total > limit.Count && (!limit.OrShare || total*freeShare > done+a.children)
}

func (a *actionDeletes) forgetBefore(cutoff time.Time) {
	for len(a.recent) > 0 && a.recent[0].at.Before(cutoff) {
		a.recentUIDs.Delete(a.recent[0].uid)
		a.recent = a.recent[1:]
	}
}

// setChildren replaces the child counts of one object in the totals.
func (g *Guard) setChildren(p *Parent, counts []ActionCount) {
	for _, c := range p.children {
		g.action(c.Action).children -= c.Count
	}
	for _, c := range counts {
		g.action(c.Action).children += c.Count
	}
	p.children = counts
}

// addWaiting records a waiter's deletes as waiting, and returns those that need a verdict. It leaves out
// those that are approved, and those that were allowed before and are being tried again.
func (g *Guard) addWaiting(w waiter, deletes []Delete, now time.Time) (open []Delete) {
	entry := g.entry(w)
	for _, d := range deletes {
		a := g.action(d.Action)
		a.forgetBefore(now.Add(-deleteWindow))
		if _, approved := entry.approved[d.UID]; approved || a.recentUIDs.Has(d.UID) {
			continue
		}
		open = append(open, d)
		earlier, known := entry.deletes[d.UID]
		if known {
			g.action(earlier.Action).waiting--
		} else {
			entry.judged, entry.waitedForOutage = false, false
			g.hold.current = nil
		}
		entry.deletes[d.UID] = waitingDelete{Delete: d, sequence: earlier.sequence}
		a.waiting++
	}
	return open
}

func (g *Guard) entry(w waiter) *waitingDeletes {
	if g.waiting[w] == nil {
		lazymap.Put(&g.waiting, w, &waitingDeletes{deletes: map[types.UID]waitingDelete{}})
	}
	return g.waiting[w]
}

func (g *Guard) removeWaiting(entry *waitingDeletes, uid types.UID) {
	if d, found := entry.deletes[uid]; found {
		delete(entry.deletes, uid)
		g.action(d.Action).waiting--
		g.hold.current = nil
	}
}

// allow counts a waiter's deletes as done.
func (g *Guard) allow(w waiter, deletes []Delete, now time.Time) {
	for _, d := range deletes {
		g.removeWaiting(g.waiting[w], d.UID)
		a := g.action(d.Action)
		a.recent = append(a.recent, allowedDelete{uid: d.UID, at: now})
		a.recentUIDs.Insert(d.UID)
	}
}

// holdIfExcessive begins a hold for each action of some deletes that would pass the limit. It reports whether it did.
func (g *Guard) holdIfExcessive(deletes []Delete, limit Limit) (began bool) {
	for _, d := range deletes {
		if a := g.action(d.Action); !a.held && a.exceeds(limit, len(a.recent)) {
			a.held = true
			a.deletedBeforeHold = len(a.recent)
			began = true
		}
	}
	return began
}

// anyHeld reports whether the action of any of some deletes is held.
func (g *Guard) anyHeld(deletes []Delete) bool {
	return slices.ContainsFunc(deletes, func(d Delete) bool { return g.action(d.Action).held })
}

// withdraw drops those of a waiter's waiting or approved deletes for which a function is true.
func (g *Guard) withdraw(w waiter, isWithdrawn func(Delete) bool, now time.Time) {
	entry := g.waiting[w]
	if entry == nil {
		return
	}
	for uid, d := range entry.deletes {
		if isWithdrawn(d.Delete) {
			g.removeWaiting(entry, uid)
			g.hold.shrankAt = now
		}
	}
	maps.DeleteFunc(entry.approved, func(_ types.UID, d Delete) bool { return isWithdrawn(d) })
	if len(entry.deletes)+len(entry.approved) == 0 && !g.hold.unseen.Has(w.ref) {
		delete(g.waiting, w)
	}
}

// advance ends the bursts, the wait for an outage and the holds that are over. It returns the objects whose
// waiting deletes need a new pass for that, and when to call it again if no work item does, or zero.
func (g *Guard) advance(limit Limit, now time.Time) (wake []object.Ref, again time.Time) {
	var deadlines []time.Time
	for b := range g.bursts {
		if deadline := b.lastPassAt.Add(maxBurstSilence); b.outstanding > 0 && now.Before(deadline) {
			deadlines = append(deadlines, deadline)
			continue
		}
		if b.isDelayed(limit, now) {
			deadlines = append(deadlines, b.waitingSince.Add(limit.Delay))
			continue
		}
		delete(g.bursts, b)
		for w := range b.waiters {
			if entry := g.waiting[w]; entry != nil {
				entry.judged = true
				wake = append(wake, w.ref)
			}
		}
		b.waiters, b.over = nil, true
		if g.burst == b {
			g.burst = nil
		}
	}
	waited, waitEndsAt := g.endOutageWait(now)
	wake = append(wake, waited...)
	released, releaseAt := g.releaseHolds(limit, now)
	if released {
		for w, entry := range g.waiting {
			entry.judged = true
			wake = append(wake, w.ref)
		}
	}
	if deadlines = slices.DeleteFunc(append(deadlines, waitEndsAt, releaseAt), time.Time.IsZero); len(deadlines) > 0 {
		again = slices.MinFunc(deadlines, time.Time.Compare)
	}
	return wake, again
}

// releaseHolds ends the hold of each action whose input has been mended.
// If one is about to end, it returns when it will.
func (g *Guard) releaseHolds(limit Limit, now time.Time) (released bool, at time.Time) {
	if !g.hold.active || g.hold.isRestoring() || len(g.hold.unseen) > 0 {
		return false, at
	}
	g.hold.active = false
	for _, a := range g.actions {
		due := g.hold.shrankAt.Add(releaseDelay)
		switch {
		case !a.held:
			continue
		case a.waiting > 0 && (a.partlyApproved || a.exceeds(limit, a.deletedBeforeHold)):
		case a.waiting > 0 && now.Before(due):
			at = due
		default:
			a.held, a.partlyApproved = false, false
			g.hold.current = nil
			released = true
		}
		g.hold.active = g.hold.active || a.held
	}
	return released, at
}
