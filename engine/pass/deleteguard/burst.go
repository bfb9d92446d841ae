package deleteguard

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// A burst that has kept a delete waiting for maxBurstAge takes no further objects, so that it can end
	// even if events never stop.
	maxBurstAge = 5 * time.Second
	// A burst in which no pass has ended for maxBurstSilence counts as over.
	maxBurstSilence = time.Minute
)

// burst is a set of objects that were enqueued together: by the start of a revision, or by one change to something
// that many objects read. The delete guard lets none of their deletes go until all their passes have been made,
// because only then does it know how many there are.
type burst struct {
	// outstanding counts the objects that have not had their pass.
	outstanding int
	// waiters holds the passes whose deletes wait for the burst to end, and waitingSince is when the first began to.
	waiters      sets.Set[waiter]
	waitingSince time.Time
	// lastPassAt is when a pass of the burst last ended.
	lastPassAt time.Time
	// over is true once the waiting deletes have been judged.
	over bool
}

// JoinBurst makes an object that is about to be enqueued part of the current burst.
func (g *Guard) JoinBurst(p *Parent) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p.burst == nil {
		p.burst = g.join()
	}
}

// join adds an outstanding pass to the current burst, which it begins if there is none.
func (g *Guard) join() *burst {
	if g.burst == nil {
		g.burst = &burst{}
	}
	g.burst.outstanding++
	return g.burst
}

// isDelayed reports whether the burst stays open for Limit.Delay, even if no pass of it is outstanding.
func (b *burst) isDelayed(limit Limit, now time.Time) bool {
	return limit.Delay > 0 && len(b.waiters) > 0 && now.Before(b.waitingSince.Add(limit.Delay))
}

// CameInBurst reports whether the item's object was enqueued together with others.
func (item *Item) CameInBurst() bool { return item.burst != nil }

// BurstIsRunning reports whether any passes that were asked for together are outstanding.
func (item *Item) BurstIsRunning() bool {
	item.guard.mu.Lock()
	defer item.guard.mu.Unlock()
	return item.guard.burst != nil || item.burst != nil && item.burst.outstanding > 0
}

// leaveBurst notes that a work item is over.
func (item *Item) leaveBurst(interrupted bool) {
	b := item.burst
	switch {
	case b == nil:
		return
	case interrupted && item.parent.burst == nil:
		// The pass did not get to say what it would delete, so the burst waits for the next one.
		item.parent.burst = b
		return
	}
	b.outstanding--
	b.lastPassAt = item.now
	tooOld := len(b.waiters) > 0 && item.now.Sub(b.waitingSince) > maxBurstAge
	if item.guard.burst == b && (b.outstanding == 0 && !b.isDelayed(item.limit, item.now) || tooOld) {
		item.guard.burst = nil
	}
}

// add makes the deletes of a pass wait for the burst.
func (b *burst) add(w waiter, now time.Time) {
	if b.waiters == nil {
		b.waiters = sets.New[waiter]()
		b.waitingSince, b.lastPassAt = now, now
	}
	b.waiters.Insert(w)
}
