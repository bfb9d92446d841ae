package kube

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/kube/concurrency"
)

func gzipped(text string) reply {
	var body bytes.Buffer
	writer := gzip.NewWriter(&body)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return reply{code: 200, body: body.String(), header: http.Header{"Content-Encoding": {"gzip"}}}
}

func TestOnlyADistantServerIsAskedForGzip(t *testing.T) {
	for _, c := range []struct {
		name      string
		roundTrip time.Duration
		disabled  bool
		query     url.Values
		want      string
	}{
		{"far", 50 * time.Millisecond, false, nil, "gzip"},
		{"near", time.Millisecond, false, nil, ""},
		{"disable-compression", 50 * time.Millisecond, true, nil, ""},
		{"a watch", 50 * time.Millisecond, false, url.Values{"watch": {"true"}}, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := &fakeTransport{replies: []reply{{code: 200}}}
			client, err := New(&rest.Config{Host: "http://127.0.0.1:1", Transport: w, DisableCompression: c.disabled})
			if err != nil {
				t.Fatal(err)
			}
			began := client.Limiter().Begin(t.Context())
			time.Sleep(c.roundTrip)
			client.Limiter().End(began, concurrency.Succeeded)
			body, _, err := client.Stream(t.Context(), Request{Resource: pods, Query: c.query})
			if err != nil {
				t.Fatal(err)
			}
			defer body.Close()
			if got := w.requests[0].Header.Get("Accept-Encoding"); got != c.want {
				t.Errorf("%s: Accept-Encoding is %q, want %q", c.name, got, c.want)
			}
		})
	}
}

func TestOnlyAWholeGzipBodyIsAnAnswer(t *testing.T) {
	whole := gzipped(podB)
	for _, length := range []int{len(whole.body), len(whole.body) - 1, 12, 3} {
		cut := whole
		cut.body = whole.body[:length]
		client, _ := clientOn(t, cut)
		body, err := client.Do(t.Context(), Request{Resource: pods, Namespace: "a", Name: "b"})
		if isWhole := length == len(whole.body); isWhole != (err == nil) || isWhole && string(body) != podB {
			t.Errorf("%d of %d bytes gave %q and %v", length, len(whole.body), body, err)
		}
	}
}

func TestOnlyAnOverloadedServerLowersTheLimit(t *testing.T) {
	for contentType, want := range map[string]int{"text/plain; charset=utf-8": 1, "application/json": 16} {
		client, _ := clientOn(t, reply{code: 429, header: http.Header{"Content-Type": {contentType}}})
		_, err := client.Do(WithoutRetries(t.Context()), Request{Resource: pods, Namespace: "a", Name: "b"})
		if limit := client.Limiter().Limit(); err == nil || limit != want {
			t.Errorf("a 429 in %s gave %v and the limit %d, want %d", contentType, err, limit, want)
		}
	}
}
