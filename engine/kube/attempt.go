package kube

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"windvane.dev/windvane/engine/kube/concurrency"
)

// attemptInTurn sends a request once, and tells the limiter how that went. Lists and watches do not go this way,
// because their latency depends on their size, and a cache must not wait for the writes of passes.
func (t apiTransport) attemptInTurn(request *http.Request) (*http.Response, error) {
	began := t.limiter.Begin(request.Context())
	response, err := t.attempt(t.http2, request)
	outcome := concurrency.Failed
	switch {
	case err != nil:
	case response.StatusCode/100 == 2:
		outcome = concurrency.Succeeded
	case isOverloaded(response):
		outcome = concurrency.Refused
	}
	t.limiter.End(began, outcome)
	return response, err
}

// isOverloaded reports whether a response is a refusal by API Priority and Fairness, or by a proxy. Those are not JSON.
// A 429 with a Status comes from a PodDisruptionBudget, EventRateLimit or a webhook, and concerns only some objects.
func isOverloaded(response *http.Response) bool {
	return response.StatusCode == http.StatusTooManyRequests &&
		!strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeJSON)
}

// attempt sends a request once, and asks a distant server for gzip. The API server uses that only for a response of
// over 128 KiB. With a near server it would cost both sides more time than it saves.
//
// The API server compresses none of the engine's watches. They do not ask, so that no proxy holds back events to do so.
func (t apiTransport) attempt(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	if !t.mayCompress || !t.limiter.IsDistant() || request.Method == http.MethodGet && request.URL.Query().Has("watch") {
		return next.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Accept-Encoding", "gzip")
	response, err := next.RoundTrip(request)
	if err != nil || response.Header.Get("Content-Encoding") != "gzip" {
		return response, err
	}
	plain, err := gzip.NewReader(response.Body)
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	response.Header.Del("Content-Encoding")
	response.ContentLength = -1
	response.Body = struct {
		io.Reader
		io.Closer
	}{plain, response.Body}
	return response, nil
}
