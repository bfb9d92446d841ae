package harness

import (
	"fmt"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/probe"
)

// Engines count as settled when they have done nothing for quietPeriod, and have
// answered quietPolls times: that stretches the period on a starved machine.
const quietPeriod, quietPolls = 1500 * time.Millisecond, 6

// Requests returns all the requests of User so far, as the API server saw them:
// len(h.Requests().Writes().Resource("configmaps")). Call Settle before counting.
func (h *Test) Requests() controlplane.Requests {
	h.t.Helper()
	requests, err := h.Cluster.Requests(h.User.Name)
	h.Must(err)
	return requests
}

// AwaitRequests waits until pick finds at least count among the requests of User.
func (h *Test) AwaitRequests(count int, pick func(controlplane.Requests) controlplane.Requests) {
	h.t.Helper()
	h.AwaitAtLeast("such requests", count, func() int { return len(pick(h.Requests())) })
}

// Settle waits until the engines' queues are empty and User has stopped writing.
// It fails on an engine that keeps writing.
func (h *Test) Settle() {
	h.t.Helper()
	count, since, polls := -1, time.Now(), 0
	h.Eventually("the engine to settle", func() error {
		writes, queued := h.Requests().Writes(), h.queued()
		if len(writes) != count || queued > 0 {
			count, since, polls = len(writes), time.Now(), 0
		}
		if polls++; time.Since(since) < quietPeriod || polls < quietPolls {
			return fmt.Errorf("%v passes are queued, and the writes are %v", queued, writes)
		}
		return nil
	})
}

// During settles, calls act, settles again, and returns the requests in between.
func (h *Test) During(act func()) controlplane.Requests {
	h.t.Helper()
	h.Settle()
	before := len(h.Requests())
	act()
	h.Settle()
	return h.Requests()[before:]
}

// NoWrites asserts that act, done to a settled engine, leads to no write.
func (h *Test) NoWrites(act func()) {
	h.t.Helper()
	if writes := h.During(act).Writes(); len(writes) > 0 {
		h.t.Fatalf("want no write, got %v", writes)
	}
}

// queued leaves out standbys, which work off nothing.
func (h *Test) queued() float64 {
	var depth float64
	for _, e := range *h.engines {
		if e.Running() && !e.LeaderElect {
			metrics, _ := probe.Scrape(h.Context(), e.Address) // one that does not listen yet has no queue
			depth += metrics.Sum("windvane_queue_depth")
		}
	}
	return depth
}
