package harness

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/test/controlplane"
)

// A Fault handles a request to a [Proxy] in place of the API server. It can call forward to pass the request on.
type Fault func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// Drop aborts the request without a response.
func Drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Stall blocks the request until the client cancels it.
func Stall(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// Refuse answers with an error status, as the API server would. A 429 has Retry-After: 1.
func Refuse(code int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		const message = "injected fault"
		err := apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", message, 0, false)
		status := err.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(status)
	}
}

// AfterWrite forwards a write to the API server, discards the response and then applies fault. The client cannot tell
// that its write succeeded.
func AfterWrite(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method != http.MethodGet {
			forward.ServeHTTP(httptest.NewRecorder(), r)
		}
		fault(w, r, forward)
	}
}

// HoldResponse returns a fault that forwards a request, and keeps the response back until deliver is called.
// awaitHeld returns once the API server has answered.
func HoldResponse(h *Test) (fault Fault, awaitHeld, deliver func()) {
	var held atomic.Int64
	released := make(chan struct{})
	fault = func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		response := httptest.NewRecorder()
		forward.ServeHTTP(response, r)
		held.Add(1)
		select {
		case <-released:
		case <-r.Context().Done():
		}
		maps.Copy(w.Header(), response.Header())
		w.WriteHeader(response.Code)
		_, _ = response.Body.WriteTo(w)
	}
	awaitHeld = func() { h.AwaitAtLeast("held responses", 1, func() int { return int(held.Load()) }) }
	return fault, awaitHeld, func() { close(released) }
}

// On selects fault for the requests that have this method and contain text in their path and query. An empty method
// matches any. For example: On("PATCH", "/configmaps/", Refuse(500)). A text that ends at "configmaps" spares those in
// which an engine publishes its status.
func On(method, text string, fault Fault) func(*http.Request) Fault {
	return func(r *http.Request) Fault {
		uri := r.URL.RequestURI()
		spared := strings.HasSuffix(strings.TrimRight(text, "/?"), "configmaps") && controlplane.IsForStatus(uri)
		if (method == "" || method == r.Method) && strings.Contains(uri, text) && !spared {
			return fault
		}
		return nil
	}
}

// OnWatch selects fault for the watch requests of a resource.
func OnWatch(resource string, fault Fault) func(*http.Request) Fault {
	return func(r *http.Request) Fault {
		if IsWatch(r) && strings.HasSuffix(r.URL.Path, "/"+resource) && !controlplane.IsForStatus(r.URL.RequestURI()) {
			return fault
		}
		return nil
	}
}

// Times limits choose to the first count faults that it selects.
func Times(count int, choose func(*http.Request) Fault) func(*http.Request) Fault {
	return func(r *http.Request) Fault {
		fault := choose(r)
		if fault == nil || count == 0 {
			return nil
		}
		count--
		return fault
	}
}

// IsWatch reports whether a request is a watch.
func IsWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }
