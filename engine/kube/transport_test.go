package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/rest"
)

const podB = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"b"}}`

// reply is the outcome of one attempt: a response or a network error.
type reply struct {
	code             int
	retryAfter, body string
	header           http.Header
	err              error
}

// fakeTransport returns its replies in order, and then repeats the last one. It opens no connection.
type fakeTransport struct {
	replies  []reply
	requests []*http.Request
	bodies   []string
}

func (w *fakeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	r := w.replies[min(len(w.requests), len(w.replies)-1)]
	w.requests = append(w.requests, request)
	if request.Body != nil {
		body, _ := io.ReadAll(request.Body)
		w.bodies = append(w.bodies, string(body))
	}
	if r.err != nil {
		return nil, r.err
	}
	header := http.Header{"Retry-After": {r.retryAfter}, "Location": {"/elsewhere"}}
	maps.Copy(header, r.header)
	return &http.Response{StatusCode: r.code, Header: header, Body: io.NopCloser(strings.NewReader(r.body))}, nil
}

func clientOn(t *testing.T, replies ...reply) (*Client, *fakeTransport) {
	t.Helper()
	w := &fakeTransport{replies: replies}
	client, err := New(&rest.Config{Host: "http://127.0.0.1:1/prefix/", Transport: w})
	if err != nil {
		t.Fatal(err)
	}
	return client, w
}

func TestRetries(t *testing.T) {
	ok := reply{code: 200, body: podB}
	get := Request{Resource: pods, Namespace: "a", Name: "b"}
	patch := Request{Method: "PATCH", Resource: pods, Namespace: "a", Name: "b", Body: []byte("change")}
	evict := Request{Method: "POST", Resource: pods, Namespace: "a", Name: "b", Subresource: "eviction"}
	const ahead = `{"kind":"Status","reason":"Timeout",
		"details":{"causes":[{"reason":"ResourceVersionTooLarge"}],"retryAfterSeconds":1}}`
	for name, c := range map[string]struct {
		request  Request
		replies  []reply
		attempts int
		pause    time.Duration
		succeeds bool
	}{
		"429 waits as told":             {patch, []reply{{code: 429, retryAfter: "7"}, ok}, 2, 7 * time.Second, true},
		"429 without a header":          {patch, []reply{{code: 429}, ok}, 2, time.Second, true},
		"429 for ever":                  {patch, []reply{{code: 429}}, 11, 10 * time.Second, false},
		"a pause beyond the timeout":    {patch, []reply{{code: 429, retryAfter: "60"}, ok}, 1, 0, false},
		"503 with a pause":              {get, []reply{{code: 503, retryAfter: "2"}, ok}, 2, 2 * time.Second, true},
		"500":                           {patch, []reply{{code: 500}, ok}, 1, 0, false},
		"a conflict":                    {patch, []reply{{code: 409, retryAfter: "1"}, ok}, 1, 0, false},
		"a redirect":                    {get, []reply{{code: 302}, ok}, 1, 0, false},
		"a disruption budget":           {evict, []reply{{code: 429, retryAfter: "1"}, ok}, 1, 0, false},
		"a version ahead of the server": {get, []reply{{code: 504, body: ahead}, ok}, 1, 0, false},
		"a read on a dead connection":   {get, []reply{{err: io.EOF}, ok}, 2, 0, true},
		"a write on a dead connection":  {patch, []reply{{err: io.EOF}, ok}, 1, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, w := clientOn(t, c.replies...)
				began := time.Now()
				_, err := client.Do(t.Context(), c.request)
				if (err == nil) != c.succeeds || len(w.requests) != c.attempts {
					t.Errorf("got %v after %d attempts; want %d", err, len(w.requests), c.attempts)
				}
				if took := time.Since(began); took < c.pause || took > c.pause*5/4 {
					t.Errorf("it paused for %s; want %s and at most a quarter more", took, c.pause)
				}
				if slices.ContainsFunc(w.bodies, func(body string) bool { return body != "change" }) {
					t.Errorf("the bodies are %q", w.bodies)
				}
			})
		})
	}
}

func TestOnlyWatchesUseHTTP1(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.Proto)
	}))
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	if err != nil {
		t.Fatal(err)
	}
	for want, query := range map[string]url.Values{"HTTP/2.0": nil, "HTTP/1.1": {"watch": {"true"}}} {
		body, got, err := client.Stream(t.Context(), Request{Resource: pods, Query: query})
		if err != nil || got != want {
			t.Fatalf("%v went over %q, %v", query, got, err)
		}
		_ = body.Close()
	}
}

func TestANameStaysInThePath(t *testing.T) {
	const node = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"a?watch=1#b c"}}`
	client, w := clientOn(t, reply{code: 200, body: node})
	if _, err := client.Do(t.Context(), Request{Resource: nodes, Name: "a?watch=1#b c"}); err != nil {
		t.Fatal(err)
	}
	if got := w.requests[0].URL.RequestURI(); got != "/prefix/api/v1/nodes/a%3Fwatch=1%23b%20c" {
		t.Errorf("got %s", got)
	}
}

func TestErrorsAreTyped(t *testing.T) {
	request := Request{Resource: pods, Namespace: "a", Name: "b"}
	failure := func(r reply) error {
		client, _ := clientOn(t, r)
		client, _ = client.As("system:serviceaccount:ops:robot")
		_, err := client.Do(t.Context(), request)
		return err
	}
	const forbidden = `{"kind":"Status","reason":"Forbidden"`
	const impersonate = `impersonate serviceaccounts "robot" in namespace ops`
	for body, want := range map[string]string{
		forbidden + `}`: `get pods "b" in namespace a`,
		forbidden + `,"details":{"kind":"serviceaccounts","name":"robot"}}`: impersonate,
	} {
		var denied *DeniedError
		err := failure(reply{code: 403, body: body})
		if !errors.As(err, &denied) || !apierrors.IsForbidden(err) || denied.Permission.String() != want {
			t.Errorf("got %v; want a denial to %s", err, want)
		}
	}
	err := failure(reply{code: 502, body: strings.Repeat("<p>\n", 1000)})
	if len(err.Error()) > 400 || strings.Contains(err.Error(), "\n") {
		t.Errorf("a proxy's page returns %q", err)
	}
	if err := failure(reply{err: errors.New("no route")}); !errors.As(err, new(*UnreachableError)) {
		t.Errorf("no answer returns %v", err)
	}
	if err := failure(reply{err: context.Canceled}); errors.As(err, new(*UnreachableError)) {
		t.Errorf("giving up returns %v", err)
	}
}

func TestAStatusInProtobufIsDecoded(t *testing.T) {
	status := apierrors.NewResourceExpired("too old").ErrStatus
	status.APIVersion, status.Kind = "v1", "Status"
	var body strings.Builder
	if err := protobuf.NewSerializer(nil, nil).Encode(&status, &body); err != nil {
		t.Fatal(err)
	}
	client, _ := clientOn(t, reply{code: 410, body: body.String()})
	_, _, err := client.Stream(t.Context(), Request{Resource: pods})
	if !apierrors.IsResourceExpired(err) || err.Error() != "too old" {
		t.Errorf("got %v", err)
	}
}

func TestTheDynamicClientBehavesLikeDo(t *testing.T) {
	for _, r := range []reply{{code: 403}, {code: 404}, {code: 429}, {code: 302}, {err: syscall.ECONNRESET}} {
		synctest.Test(t, func(t *testing.T) {
			raw, rawTransport := clientOn(t, r)
			_, want := raw.Do(t.Context(), Request{Resource: pods, Namespace: "a", Name: "b?c"})
			client, transport := clientOn(t, r)
			_, got := client.DynamicFor(pods, "a").Get(t.Context(), "b?c", metav1.GetOptions{})
			if !reflect.DeepEqual(got, want) || len(transport.requests) != len(rawTransport.requests) {
				t.Errorf("got %v after %d attempts; want %v", got, len(transport.requests), want)
			}
			if got, want := transport.requests[0].URL.String(), rawTransport.requests[0].URL.String(); got != want {
				t.Errorf("requested %s; want %s", got, want)
			}
		})
	}
}

func TestThereIsNoClientSideRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := clientOn(t, reply{code: 200, body: `{"apiVersion":"v1","kind":"PodList","items":[]}`})
		began := time.Now()
		for range 100 {
			if _, err := client.Do(t.Context(), Request{Resource: pods}); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(began); took > 0 {
			t.Errorf("the requests waited for %s", took)
		}
	})
}
