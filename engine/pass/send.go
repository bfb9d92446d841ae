package pass

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/rules"
)

// send makes one request, and gives what it saves.
func (p *pass) send(action *rules.Action, c *call, key string) (saved any, err error) {
	if wait := p.memory.recall().notBefore[action.Name].Sub(p.now); wait > 0 {
		return nil, &stop{Waiting, fmt.Errorf("%s asked for a pause", c), retry{wanted: true, transient: true, after: wait}}
	}
	if !action.HTTP.IsRead() {
		if err := p.admitWrite(); err != nil {
			return nil, err
		}
		if c.Header.Get("Idempotency-Key") == "" {
			c.Header.Set("Idempotency-Key", key)
		}
	}
	change := Change{Effect: Sent, Action: action.Name, Ref: p.ref, Detail: p.secrets.redact(c.String())}
	if p.dry {
		p.note(change)
		return nil, nil
	}
	c.sent = true
	response, err := p.world.Send(p.ctx, c.Request)
	if errors.Is(err, context.Canceled) {
		return nil, err
	} else if err != nil {
		return nil, &stop{Failed, err, retry{wanted: true, transient: !apierrors.IsBadRequest(err)}}
	}
	if expect := action.HTTP.Expect; !slices.Contains(expect, response.Status) && (len(expect) > 0 || response.Status/100 != 2) {
		after := retryAfter(response.Header.Get("Retry-After"), p.now)
		if after > 0 {
			put(&p.memory.rare().notBefore, action.Name, p.now.Add(after))
		}
		// The body is left out: it may echo credentials, and may differ each time.
		refusal := fmt.Errorf("%s answered %d %s", c, response.Status, http.StatusText(response.Status))
		return nil, &stop{Failed, refusal, retry{wanted: true, transient: !definite(response.Status), after: after}}
	}
	p.note(change)
	return c.save(action, response)
}

// maxRetryAfter bounds what an endpoint can ask for.
const maxRetryAfter = time.Hour

func retryAfter(header string, now time.Time) time.Duration {
	after, err := time.ParseDuration(header + "s")
	if err != nil {
		if at, err := http.ParseTime(header); err == nil {
			after = at.Sub(now)
		}
	}
	return min(after, maxRetryAfter)
}
