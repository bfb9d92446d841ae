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

// maxRetryAfter is the longest pause that an endpoint can ask for.
const maxRetryAfter = time.Hour

// send makes a request with an Idempotency-Key, and returns the value of the action's save.
func (rq *requester) send(action *rules.Action, c *call, key string) (saved any, _ error) {
	response, err := rq.exchange(action, c, key)
	if err == nil || errors.Is(err, world.ErrNotSent) {
		rq.note(Change{Effect: Sent, Action: action.Name, Ref: rq.Ref, Detail: rq.secrets.Text(c.String())})
	}
	switch {
	case err != nil:
		return nil, err
	case action.HTTP.Pages != nil:
		return rq.savePages(action, c, response)
	}
	return rq.save(action, c, response)
}

// exchange makes one request, and fails unless the response has a status that the action expects.
func (rq *requester) exchange(action *rules.Action, c *call, key string) (world.Response, error) {
	if err := rq.checkInterrupted(); err != nil {
		return world.Response{}, err
	}
	if pause := rq.State.requests.notBefore[action.Name+c.env.itemID()].Sub(rq.Now); pause > 0 {
		return world.Response{}, transientStop(Waiting, fmt.Errorf("%s asked for a pause", c), pause)
	}
	request := c.Request
	if !action.HTTP.IsRead() {
		if err := rq.writer.checkRate(); err != nil {
			return world.Response{}, err
		}
		if c.Header.Get("Idempotency-Key") == "" {
			request.Header = c.Header.Clone()
			request.Header.Set("Idempotency-Key", key)
		}
	}
	response, err := rq.World.Send(rq.ctx, request)
	if errors.Is(err, world.ErrNotSent) {
		return response, err
	}
	if _, lacksCredentials := errors.AsType[*world.CredentialsError](err); lacksCredentials {
		// The service has not refused the request, so a hook or a finalizer must not give it up.
		return response, transientStop(Failed, err, 0)
	}
	c.sent, rq.sent = true, true
	switch {
	case errors.Is(err, context.Canceled):
		return response, err
	case err != nil:
		retry := Retry{Wanted: true, Transient: !apierrors.IsBadRequest(err)}
		return response, &stopError{reason: Failed, err: err, retry: retry}
	}
	return response, rq.checkStatus(action, c, response)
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
