package cache

import (
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/kube"
)

// brokenServer gives one response to every list and another to every watch. It opens no connection.
type brokenServer struct {
	code        int
	list, watch string
	requests    atomic.Int32
}

func (s *brokenServer) RoundTrip(request *http.Request) (*http.Response, error) {
	s.requests.Add(1)
	body := s.list
	if request.URL.Query().Has("watch") {
		body = s.watch
	}
	return &http.Response{StatusCode: s.code, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestAFailingInformerSaysSoAndBacksOffToHalfAMinute(t *testing.T) {
	const list = `{"metadata":{"resourceVersion":"1"},"items":[]}`
	for name, c := range map[string]struct {
		server *brokenServer
		// perAttempt is the number of requests between two pauses.
		perAttempt int32
	}{
		"an error":          {&brokenServer{code: 500}, 1},
		"too many requests": {&brokenServer{code: 429}, 1},
		"a plain 404":       {&brokenServer{code: 404}, 1},
		"a plain 410":       {&brokenServer{code: 410}, 1},
		"a page":            {&brokenServer{code: 200, list: "<html>"}, 1},
		"no items":          {&brokenServer{code: 200, list: `{"metadata":{"resourceVersion":"1"}}`}, 1},
		"nameless items":    {&brokenServer{code: 200, list: strings.Replace(list, "[]", "[{}]", 1)}, 1},
		"a page as a watch": {&brokenServer{code: 200, list: list, watch: "<html>"}, 2},
		"JSON as a watch":   {&brokenServer{code: 200, list: list, watch: "{}"}, 2},
		"an empty watch":    {&brokenServer{code: 200, list: list}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, err := kube.New(&rest.Config{Host: "http://127.0.0.1:1", Transport: c.server})
				if err != nil {
					t.Fatal(err)
				}
				informers := New(t.Context(), client, "", slog.New(slog.DiscardHandler))
				defer informers.Close()
				subscription := informers.Subscribe(Request{Resource: pods}, Handler{})
				informers.Start()
				time.Sleep(2 * time.Minute)
				c.server.requests.Store(0)
				time.Sleep(10 * time.Minute)
				synctest.Wait()
				if attempts := c.server.requests.Load() / c.perAttempt; attempts < 19 || attempts > 24 {
					t.Errorf("got %d attempts in ten minutes", attempts)
				}
				if subscription.Err() == nil {
					t.Error("the subscription counts as healthy")
				}
			})
		})
	}
}
