package pass

import (
	"maps"
	"sync"
	"time"

	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

// RateLimiter enforces the flow.rate of one rule: how many passes may write within a period.
// The zero value is ready for use, and it is safe for concurrent use.
type RateLimiter struct {
	mu sync.Mutex
	// recent holds the start times of the passes that wrote within the last period.
	recent []time.Time
	// lastSlots holds, by namespace, the latest time at which a throttled object has been told to try again.
	lastSlots map[string]time.Time
}

// reserve returns the zero time if a pass may write now. Otherwise it returns the object's slot: the time
// at which to try again. Each object gets its own slot, so that they do not all wake up for one free write.
func (l *RateLimiter) reserve(flow rules.Flow, namespace string, now, slot time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.recent) > 0 && now.Sub(l.recent[0]) >= flow.Per {
		l.recent = l.recent[1:]
	}
	if len(l.recent) < flow.Rate {
		l.recent = append(l.recent, now)
		maps.DeleteFunc(l.lastSlots, func(_ string, last time.Time) bool { return !last.After(now) })
		return time.Time{}
	}
	if slot.After(now) {
		return slot
	}
	interval := flow.Per / time.Duration(flow.Rate)
	nextFree := l.recent[len(l.recent)-flow.Rate].Add(flow.Per)
	if last := l.lastSlots[namespace]; last.After(now) {
		slot = latest(last.Add(interval), nextFree)
	} else {
		// A namespace's first object waits behind one object of each other namespace, not behind their whole backlogs.
		delete(l.lastSlots, namespace)
		slot = nextFree.Add(interval * time.Duration(len(l.lastSlots)))
	}
	lazymap.Put(&l.lastSlots, namespace, slot)
	return slot
}
