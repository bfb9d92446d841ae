package harness

import (
	"windvane.dev/windvane/test/controlplane"
)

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
	if len(h.Requests()) == 0 {
		h.t.Fatalf("this check cannot fail: %s has made no request at all", h.User.Name)
	}
}
