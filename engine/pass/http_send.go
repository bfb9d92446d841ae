package pass

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kjson "k8s.io/apimachinery/pkg/util/json"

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
	if pause := rq.State.requests.notBefore[action.Name].Sub(rq.Now); pause > 0 {
		return nil, transientStop(Waiting, fmt.Errorf("%s asked for a pause", c), pause)
	}
	if !action.HTTP.IsRead() {
		if err := rq.writer.checkRate(); err != nil {
			return nil, err
		}
		if c.Header.Get("Idempotency-Key") == "" {
			c.Header.Set("Idempotency-Key", key)
		}
	}
	change := Change{Effect: Sent, Action: action.Name, Ref: rq.Ref, Detail: rq.secrets.Text(c.String())}
	response, err := rq.World.Send(rq.ctx, c.Request)
	if errors.Is(err, world.ErrNotSent) {
		rq.note(change)
		return nil, err
	}
	c.sent = true
	if errors.Is(err, context.Canceled) {
		return nil, err
	} else if err != nil {
		return nil, &stopError{reason: Failed, err: err, retry: Retry{Wanted: true, Transient: !apierrors.IsBadRequest(err)}}
	}
	if err := rq.checkStatus(action, c, response); err != nil {
		return nil, err
	}
	rq.note(change)
	return c.save(action, response)
}

// checkStatus fails unless the response has a status that the action expects, which by default is any 2xx.
func (rq *requester) checkStatus(action *rules.Action, c *call, response world.Response) error {
	expect := action.HTTP.Expect
	if slices.Contains(expect, response.Status) || len(expect) == 0 && response.Status/100 == 2 {
		return nil
	}
	after := retryAfter(response.Header.Get("Retry-After"), rq.Now)
	if after > 0 {
		lazymap.Put(&rq.State.requests.notBefore, action.Name, rq.Now.Add(after))
	}
	// The error leaves out the body, which may echo credentials and may differ each time.
	return &stopError{
		reason: Failed,
		err:    fmt.Errorf("%s answered %d %s", c, response.Status, http.StatusText(response.Status)),
		retry:  Retry{Wanted: true, Transient: !isFinalRefusal(response.Status), After: after},
	}
}

// retryAfter parses a Retry-After header, which holds either seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	after, _ := time.ParseDuration(header + "s")
	if at, err := http.ParseTime(header); err == nil {
		after = at.Sub(now)
	}
	return min(after, maxRetryAfter)
}

// save evaluates the action's save on a response.
func (c *call) save(action *rules.Action, response world.Response) (any, error) {
	if action.HTTP.Save == nil {
		return nil, nil
	}
	headers := map[string]any{}
	for name, values := range response.Header {
		text := strings.Join(values, ", ")
		headers[http.CanonicalHeaderKey(name)] = text
		headers[strings.ToLower(name)] = text
	}
	var parsed any
	if kjson.Unmarshal(response.Body, &parsed) != nil {
		parsed = nil
	}
	e := *c.env
	e.response = map[string]any{
		"status":  int64(response.Status),
		"headers": headers,
		"body":    strings.ToValidUTF8(string(response.Body), "\uFFFD"),
		"json":    parsed,
	}
	saved, err := action.HTTP.Save.Eval(&e)
	if err != nil || action.HTTP.IsRead() {
		return saved, prefix("save", err)
	}
	if text, err := json.Marshal(saved); err != nil || len(text) > maxSaved {
		return nil, errors.New("save: the value is larger than 16 KiB, which is the limit")
	}
	return saved, nil
}
