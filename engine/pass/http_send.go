package pass

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

const (
	// maxSaved is the largest value, in bytes of JSON, that may be saved in a receipt.
	maxSaved = 16 << 10
	// maxRetryAfter is the longest pause that an endpoint can ask for.
	maxRetryAfter = time.Hour
)

// send makes one request with an Idempotency-Key, and returns the value of the action's save.
func (rq *requester) send(action *rules.Action, c *call, key string) (saved any, _ error) {
	if err := rq.checkInterrupted(); err != nil {
		return nil, err
	}
	if pause := rq.State.requests.notBefore[action.Name+c.env.itemID()].Sub(rq.Now); pause > 0 {
		return nil, transientStop(Waiting, fmt.Errorf("%s asked for a pause", c), pause)
	}
	request := c.Request
	if !action.HTTP.IsRead() {
		if err := rq.writer.checkRate(); err != nil {
			return nil, err
		}
		if c.Header.Get("Idempotency-Key") == "" {
			request.Header = c.Header.Clone()
			request.Header.Set("Idempotency-Key", key)
		}
	}
	change := Change{Effect: Sent, Action: action.Name, Ref: rq.Ref, Detail: rq.secrets.Text(c.String())}
	response, err := rq.World.Send(rq.ctx, request)
	if errors.Is(err, world.ErrNotSent) {
		rq.note(change)
		return nil, err
	}
	c.sent, rq.sent = true, true
	if errors.Is(err, context.Canceled) {
		return nil, err
	} else if err != nil {
		return nil, &stopError{reason: Failed, err: err, retry: Retry{Wanted: true, Transient: !apierrors.IsBadRequest(err)}}
	}
	if err := rq.checkStatus(action, c, response); err != nil {
		return nil, err
	}
	rq.note(change)
	return rq.save(action, c, response)
}

// checkStatus fails unless the response has a status that the action expects, which by default is any 2xx.
func (rq *requester) checkStatus(action *rules.Action, c *call, response world.Response) error {
	expect := action.HTTP.Expect
	if slices.Contains(expect, response.Status) || len(expect) == 0 && response.Status/100 == 2 {
		return nil
	}
	after := retryAfter(response.Header.Get("Retry-After"), answeredAt(response, rq.Now))
	if after > 0 {
		lazymap.Put(&rq.State.requests.notBefore, action.Name+c.env.itemID(), rq.Now.Add(after))
	}
	// The error leaves out the body, which may echo credentials and may differ each time.
	err := fmt.Errorf("%s answered %d %s", c, response.Status, http.StatusText(response.Status))
	if response.Redirected && !action.HTTP.IsRead() {
		// The service may have carried out the request before it redirected.
		return transientStop(Failed, err, after)
	}
	return &stopError{
		reason: Failed,
		err:    &statusError{error: err, status: response.Status},
		retry:  Retry{Wanted: true, Transient: !isFinalRefusal(response.Status), After: after},
	}
}

// answeredAt returns the time of a response by the server's own clock, or now if it does not say.
func answeredAt(response world.Response, now time.Time) time.Time {
	if at, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		return at
	}
	return now
}

// retryAfter parses a Retry-After header, which holds either seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	after, _ := time.ParseDuration(header + "s")
	if at, err := http.ParseTime(header); err == nil {
		after = at.Sub(now)
	}
	return min(after, maxRetryAfter)
}
