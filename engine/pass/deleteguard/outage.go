package deleteguard

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
)

const (
	// outageSilence is how long deletes wait for the objects of an outage, after the last one has entered or left it.
	outageSilence = 15 * time.Second
	// maxOutageWait is how long they wait at most, even if objects keep doing that.
	maxOutageWait = time.Minute
)

// outage is the objects whose last pass could not tell what it would delete, because a watch or a cluster was
// unavailable. Their deletes may have the same cause as those of a pass that got through, so these wait for them.
// The wait is short, or one dead cluster would stop the deletes in all others.
type outage struct {
	objects int
	// changedAt is when an object last entered or left.
	changedAt time.Time
	// waiters holds the passes whose deletes wait for the objects, and waitingSince is when the first began to.
	waiters      sets.Set[waiter]
	waitingSince time.Time
}

// set records whether an object is in the outage.
func (o *outage) set(p *Parent, inOutage bool, now time.Time) {
	switch {
	case p.inOutage == inOutage:
		return
	case inOutage:
		o.objects++
	default:
		o.objects--
	}
	p.inOutage, o.changedAt = inOutage, now
}

// delays reports whether the deletes of an object's pass must wait for the other objects.
func (o *outage) delays(p *Parent, now time.Time) bool {
	if p.inOutage {
		return o.objects > 1 // This pass is leaving the outage, so the others are probably about to.
	}
	return o.objects > 0 && now.Before(o.changedAt.Add(outageSilence))
}

// add makes the deletes of a pass wait.
func (o *outage) add(w waiter, now time.Time) {
	if o.waiters == nil {
		o.waiters = sets.New[waiter]()
		o.waitingSince, o.changedAt = now, now
	}
	o.waiters.Insert(w)
}

// endOutageWait returns the objects whose deletes have waited long enough for the outage, or else when they will have.
func (g *Guard) endOutageWait(now time.Time) (wake []object.Ref, at time.Time) {
	o := &g.outage
	if o.waiters == nil {
		return nil, at
	}
	remaining := min(o.changedAt.Add(outageSilence).Sub(now), o.waitingSince.Add(maxOutageWait).Sub(now))
	if o.objects > 0 && remaining > 0 {
		return nil, now.Add(remaining)
	}
	for w := range o.waiters {
		if entry := g.waiting[w]; entry != nil {
			entry.waitedForOutage = true
			wake = append(wake, w.ref)
		}
	}
	o.waiters = nil
	return wake, at
}

// SetUnavailable notes whether an unavailable watch or cluster has kept the pass from seeing all that it would delete.
func (a *Attempt) SetUnavailable(unavailable bool) {
	item, g := a.item, a.item.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	g.outage.set(item.parent, unavailable, item.now)
	// Deletes that the pass did not get to ask for must wait again, as the passes of others may be stopped too.
	if entry := g.waiting[a.waiter]; entry != nil && unavailable && len(a.refused) == 0 {
		entry.judged, entry.waitedForOutage = false, false
	}
}
