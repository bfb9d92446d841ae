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

// AwaitRequests waits until pick selects at least count of User's requests.
func (h *Test) AwaitRequests(count int, pick func(controlplane.Requests) controlplane.Requests) {
	h.t.Helper()
	h.AwaitAtLeast("such requests", count, func() int { return len(pick(h.Requests())) })
}

// During returns the requests that act causes. It lets the engines settle before and after calling act.
func (h *Test) During(act func()) controlplane.Requests {
	h.t.Helper()
	h.Settle()
	before := len(h.Requests())
	act()
	h.Settle()
	return h.Requests()[before:]
}

// NoWrites lets the engines settle, calls act, and asserts that User makes no write as a result.
func (h *Test) NoWrites(act func()) {
	h.t.Helper()
	if writes := h.During(act).Writes(); len(writes) > 0 {
		h.t.Fatalf("want no write, got %v", writes)
	}
	if len(h.Requests()) == 0 {
		h.t.Fatalf("this check cannot fail: %s has made no request at all", h.User.Name)
	}
}
