package harness

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// Endpoint is an HTTP server on loopback that records what it is sent. It
// answers 200 with "{}" until it is told otherwise.
type Endpoint struct {
	// URL is http://127.0.0.1:PORT, and Host is the part after the slashes.
	URL, Host string

	h       *Test
	mu      sync.Mutex
	calls   []Call
	handler http.HandlerFunc
}

// Call is a request that an Endpoint received.
type Call struct {
	// URI is the path and query, as they were sent.
	Method, URI, Body string
	Header            http.Header
	Time              time.Time
}

// NewEndpoint starts an Endpoint, which ends with the test.
func (h *Test) NewEndpoint() *Endpoint {
	e := &Endpoint{h: h}
	e.Answer(http.StatusOK, "{}")
	server := httptest.NewServer(http.HandlerFunc(e.serve))
	h.closeAtEnd(server)
	e.URL, e.Host = server.URL, server.Listener.Addr().String()
	return e
}

func (h *Workspace) closeAtEnd(server *httptest.Server) {
	h.t.Cleanup(func() {
		// Closing the connections first ends the handlers that block until their client disconnects.
		_ = server.Config.Close()
		server.Close()
	})
}

// Answer sets the response to all later requests.
func (e *Endpoint) Answer(status int, body string) {
	e.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// Stall records later requests, and never answers them.
func (e *Endpoint) Stall() { e.Hold() }

// Hold records later requests, and answers them with 200 only once release is called.
func (e *Endpoint) Hold() (release func()) {
	released := make(chan struct{})
	e.Handle(func(_ http.ResponseWriter, r *http.Request) {
		e.h.heldCalls.Add(1)
		defer e.h.heldCalls.Add(-1)
		select {
		case <-released:
		case <-r.Context().Done():
		}
	})
	return func() { close(released) }
}

// Handle sets the handler of all later requests. They are recorded before it is called.
func (e *Endpoint) Handle(handler http.HandlerFunc) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.handler = handler
}

// Calls returns the requests so far, in order of arrival.
func (e *Endpoint) Calls() []Call {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.calls)
}

// AwaitCalls waits for at least count requests, and returns all so far.
func (e *Endpoint) AwaitCalls(count int) []Call {
	e.h.t.Helper()
	e.h.Eventually(fmt.Sprint(count, " HTTP calls"), func() error {
		if calls := e.Calls(); len(calls) < count {
			return fmt.Errorf("got %d: %v", len(calls), calls)
		}
		return nil
	})
	return e.Calls()
}

// ExpectCalls waits for len(want) requests, and asserts that the requests so far are exactly these, in the format of
// [Call.String]. With no arguments, it lets the engine settle and asserts that there has been none.
func (e *Endpoint) ExpectCalls(want ...string) []Call {
	e.h.t.Helper()
	if len(want) == 0 {
		e.h.Settle() // There is no call to wait for, so the engine must have had the time to make one.
	}
	calls := e.AwaitCalls(len(want))
	if !slices.EqualFunc(calls, want, func(call Call, line string) bool { return call.String() == e.h.Expand(line) }) {
		e.h.t.Fatalf("got the requests\n%q\nwant\n%q", calls, want)
	}
	return calls
}

// Key is the Idempotency-Key header.
func (c Call) Key() string { return c.Header.Get("Idempotency-Key") }

// String is "METHOD URI BODY", or "METHOD URI".
func (c Call) String() string { return strings.TrimSpace(c.Method + " " + c.URI + " " + c.Body) }

func (e *Endpoint) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	e.mu.Lock()
	e.calls = append(e.calls, Call{
		Method: r.Method,
		URI:    r.RequestURI,
		Body:   string(body),
		Header: r.Header.Clone(),
		Time:   time.Now(),
	})
	handler := e.handler
	e.mu.Unlock()
	handler(w, r)
}
