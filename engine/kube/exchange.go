package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/transport"
)

const (
	jsonType   = "application/json"
	maxRetries = 10
	// maxSizeHint is the largest Content-Length that is believed before the bytes arrive.
	maxSizeHint = 4 << 20
	// maxRefusal is how much of a refusal is read, and maxQuote how much is shown of one that is no Status.
	maxRefusal = 4 << 20
	maxQuote   = 200
)

// UnreachableError says that no whole answer came. A write may have gone through all the same.
type UnreachableError struct {
	Server string
	Err    error
}

func (e *UnreachableError) Error() string {
	if errors.Is(e.Err, context.DeadlineExceeded) {
		return "the API server at " + e.Server + " did not answer in time"
	}
	return "cannot reach the API server at " + e.Server + ": " + e.Err.Error()
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// call is a request as it goes on the wire.
type call struct {
	method, path, query string
	contentType, accept string
	body                []byte
	// once forbids retries.
	once bool
	// long is a watch, or a later page of a list, whose connection the watch then takes over.
	long bool
}

// fetch gives the whole body of a successful answer, within the client's timeout.
func (c *Client) fetch(ctx context.Context, call call) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	response, err := c.open(ctx, call)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var body []byte
	if size := response.ContentLength; size > 0 && size <= maxSizeHint {
		body = make([]byte, size)
		_, err = io.ReadFull(response.Body, body)
	} else {
		body, err = io.ReadAll(response.Body)
	}
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	return body, nil
}

// fetchJSON decodes the answer to a GET.
func fetchJSON[T any](ctx context.Context, c *Client, path, accept string) (T, error) {
	var value T
	body, err := c.fetch(ctx, call{method: http.MethodGet, path: path, accept: accept})
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("the answer to GET %s: %w", path, err)
	}
	return value, nil
}

// open gives a successful answer, after as many retries as the server asks for and the limits allow.
func (c *Client) open(ctx context.Context, call call) (*http.Response, error) {
	for attempt := 0; ; attempt++ {
		response, err := c.roundTrip(ctx, call)
		if err == nil {
			return response, nil
		}
		pause, again := retryAfter(call, attempt, err)
		if !again || !sleep(ctx, pause) {
			return nil, err
		}
	}
}

// roundTrip makes one attempt. It follows no redirect, which would take the credentials along.
func (c *Client) roundTrip(ctx context.Context, call call) (*http.Response, error) {
	address := c.server
	address.Path += call.path
	address.RawQuery = call.query
	request := http.Request{Method: call.method, URL: &address, Header: http.Header{
		"Accept":     {cmp.Or(call.accept, jsonType)},
		"User-Agent": {c.config.UserAgent},
	}}
	if c.user != "" {
		request.Header[transport.ImpersonateUserHeader] = []string{c.user}
	}
	if body := call.body; len(body) > 0 {
		request.Header["Content-Type"] = []string{cmp.Or(call.contentType, jsonType)}
		request.ContentLength = int64(len(body))
		request.Body = io.NopCloser(bytes.NewReader(body))
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	carrier := c.transport
	if call.long {
		carrier = c.watches
	}
	response, err := carrier.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	// The status line says enough if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	return nil, statusError(call.method, response.StatusCode, response.Header.Get("Retry-After"), body)
}

func (c *Client) unreachable(ctx context.Context, err error) error {
	err = cmp.Or(context.Cause(ctx), err)
	if errors.Is(err, context.Canceled) {
		return err
	}
	return &UnreachableError{Server: c.address(), Err: err}
}

// statusError gives the server's Status, or makes one for a refusal that has none.
func statusError(method string, code int, retryAfter string, body []byte) *apierrors.StatusError {
	status, ok := DecodeStatus(body)
	if !ok {
		quote := strings.Join(strings.Fields(string(body[:min(len(body), maxQuote)])), " ")
		status = apierrors.NewGenericServerResponse(code, method, schema.GroupResource{}, "", quote, 0, true).ErrStatus
	}
	status.Code = int32(code)
	dropEcho(&status)
	if seconds, err := strconv.ParseInt(retryAfter, 10, 32); err == nil && seconds > 0 {
		status.Details = cmp.Or(status.Details, &metav1.StatusDetails{})
		status.Details.RetryAfterSeconds = int32(seconds)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// dropEcho shortens the refusal of a patch, which quotes the whole patched object, a Secret's values included.
func dropEcho(status *metav1.Status) {
	if status.Details == nil {
		return
	}
	for i, cause := range status.Details.Causes {
		rest, _ := strings.CutPrefix(cause.Message, "Invalid value: ")
		if echo, err := strconv.QuotedPrefix(rest); cause.Field == "patch" && err == nil {
			status.Message = "the patch is invalid" + rest[len(echo):]
			status.Details.Causes[i].Message = status.Message
		}
	}
}

// DecodeStatus reads a Status in JSON or protobuf: the server refuses in the encoding that was asked for.
func DecodeStatus(body []byte) (status metav1.Status, ok bool) {
	if packed, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00")); isProtobuf {
		var envelope runtime.Unknown
		ok = envelope.Unmarshal(packed) == nil && envelope.Kind == "Status" && status.Unmarshal(envelope.Raw) == nil
	} else {
		ok = json.Unmarshal(body, &status) == nil && status.Kind == "Status"
	}
	return status, ok
}

// retryAfter says whether a failed attempt is made again, and after what pause.
func retryAfter(call call, attempt int, err error) (time.Duration, bool) {
	if call.once || attempt >= maxRetries {
		return 0, false
	}
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) {
		// A connection that died while idle fails its next request; only a read is safe to repeat.
		broken := utilnet.IsConnectionReset(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		return 0, broken && attempt == 0 && call.method == http.MethodGet
	}
	seconds, _ := apierrors.SuggestsClientDelay(refusal)
	code := refusal.ErrStatus.Code
	// A watcher that is ahead of the server does better to list again.
	ahead := apierrors.HasStatusCause(refusal, metav1.CauseTypeResourceVersionTooLarge)
	again := code == http.StatusTooManyRequests || code >= http.StatusInternalServerError && seconds > 0 && !ahead
	// The jitter keeps workers that were refused together from returning together.
	return wait.Jitter(time.Duration(max(seconds, 1))*time.Second, 0.25), again
}

// sleep reports whether the pause passed. It begins none that would outlast ctx.
func sleep(ctx context.Context, pause time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= pause {
		return false
	}
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
