package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"windvane.dev/windvane/engine/kube/concurrency"
)

const (
	maxRetries = 10
	// openTimeout limits the wait for a stream to begin. The API server gives up on a list after a minute.
	openTimeout = 70 * time.Second
)

// apiTransport carries every request of a Client. It limits the time of a request, retries it, and
// returns every response other than a 2xx as an error. So no redirect is followed, which would leak the credentials.
//
// It replaces client-go's own retries, which do not fit an engine with many workers: they have no jitter, ignore a
// 429 without Retry-After, sleep into the deadline, and repeat a list that should start again from scratch.
type apiTransport struct {
	server *url.URL
	http2  http.RoundTripper
	// http1 carries watches, because an event costs a third less CPU on HTTP/1.1. That protocol has no health check,
	// so the watcher must detect a silent connection itself.
	http1   http.RoundTripper
	timeout time.Duration
	limiter *concurrency.Limiter
	// mayCompress is false if the kubeconfig has disable-compression.
	mayCompress bool
	// sendsAuditID is true once a response has had the API server's own header, which shows that no proxy removes it.
	sendsAuditID *atomic.Bool
	warnings     *warnings
	// namespace, if set, is the only one to which requests are sent.
	namespace string
}

// RoundTrip is exchange for client-go's clients.
func (t apiTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, body, err := t.exchange(request)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// exchange sends a request whose retries and response body must all finish within the timeout.
func (t apiTransport) exchange(request *http.Request) (response *http.Response, body []byte, err error) {
	ctx, cancel := context.WithTimeout(request.Context(), t.timeout)
	defer cancel()
	request = request.WithContext(ctx)
	if response, err = t.send(t.attemptInTurn, request); err != nil {
		return nil, nil, err
	}
	if body, err = readBody(response); err != nil {
		return nil, nil, t.unreachable(ctx, err)
	}
	return response, body, t.checkBody(request, response.StatusCode, body)
}

// readBody reads and closes the body of a response. It allocates only once if the length is known.
func readBody(response *http.Response) ([]byte, error) {
	defer func() { _ = response.Body.Close() }()
	if length := response.ContentLength; length > 0 && length <= maxErrorBody {
		body := make([]byte, length)
		_, err := io.ReadFull(response.Body, body)
		return body, err
	}
	return io.ReadAll(response.Body)
}

// open is exchange for lists and watches. It limits only the wait for the response to begin.
func (t apiTransport) open(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(openTimeout, func() { cancel(context.DeadlineExceeded) })
	defer timer.Stop()
	next := t.http2
	// The later pages of a list use HTTP/1.1 too, so that the watch that follows can reuse their connection.
	if query := request.URL.Query(); query.Has("watch") || query.Has("continue") {
		next = t.http1
	}
	attempt := func(request *http.Request) (*http.Response, error) { return t.attempt(next, request) }
	response, err := t.send(attempt, request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = &responseBody{ReadCloser: response.Body, cancel: func() { cancel(nil) }}
	return response, nil
}

// responseBody releases the context of its request when it is closed.
type responseBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b *responseBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

// send returns a successful response, after as many retries as the API server asks for and the limits allow.
func (t apiTransport) send(
	try func(*http.Request) (*http.Response, error), request *http.Request,
) (*http.Response, error) {
	if err := t.checkWithin(request); err != nil {
		return nil, err
	}
	ctx := request.Context()
	for attempt := 0; ; attempt++ {
		response, err := try(request)
		if err != nil {
			err = t.unreachable(ctx, err)
		} else {
			t.warnings.read(ctx, response.Header)
			err = t.judge(request, response)
		}
		if err == nil {
			return response, nil
		}
		delay, retry := retryAfter(request, attempt, err)
		if !retry || !sleep(ctx, delay) {
			return nil, err
		}
		if request.GetBody != nil {
			request = request.Clone(ctx)
			request.Body, _ = request.GetBody() // The body is in memory, so this cannot fail.
		}
	}
}

// retryAfter reports whether a failed attempt should be repeated, and after what delay.
func retryAfter(request *http.Request, attempt int, err error) (time.Duration, bool) {
	// A 429 for an eviction means that a PodDisruptionBudget forbids it, not that the server is overloaded.
	eviction := request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/eviction")
	if eviction || attempt >= maxRetries {
		return 0, false
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		// A connection that died while it was idle fails its next request. Only a read is safe to repeat.
		broken := utilnet.IsConnectionReset(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		return 0, broken && attempt == 0 && request.Method == http.MethodGet
	}
	if request.Context().Value(withoutRetriesKey{}) != nil {
		return 0, false
	}
	seconds, _ := apierrors.SuggestsClientDelay(status)
	throttled := status.ErrStatus.Code == http.StatusTooManyRequests
	temporary := status.ErrStatus.Code >= http.StatusInternalServerError && seconds > 0
	// A watcher whose resourceVersion is ahead of the server should list again rather than wait.
	ahead := apierrors.HasStatusCause(status, metav1.CauseTypeResourceVersionTooLarge)
	// The jitter keeps workers that were throttled together from retrying together.
	return wait.Jitter(time.Duration(max(seconds, 1))*time.Second, 0.25), throttled || temporary && !ahead
}

// sleep reports whether the whole delay passed. It returns false at once if ctx would expire first.
func sleep(ctx context.Context, delay time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= delay {
		return false
	}
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

// unreachable returns the error for a request without a complete response. Cancellation is not the server's fault.
func (t apiTransport) unreachable(ctx context.Context, err error) error {
	err = cmp.Or(context.Cause(ctx), err)
	if errors.Is(err, context.Canceled) {
		return err
	}
	return &UnreachableError{Server: t.address(), Err: err}
}

func (t apiTransport) address() string { return t.server.Scheme + "://" + t.server.Host }
