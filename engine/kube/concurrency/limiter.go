// Package concurrency works out how many requests an API server should have in flight from one user.
//
// The limit follows two signals. Latency moves it between 16 and 256: it rises while requests spend most of their time
// on the network, and falls when they begin to queue in the server. That is advice, by which the work queue starts
// extra workers. A refusal by API Priority and Fairness lowers it to as little as 1, and then requests wait their turn.
package concurrency

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// baseLimit is the limit at the start, and the least that latency alone leads to.
	baseLimit = 16
	maxLimit  = 256
	// maxWait is how long a request waits for its turn before it is sent anyway. The requests in flight may be stuck on
	// a webhook, which must not hold up the others.
	maxWait = 3 * time.Second
)

// Outcome is how a request ended.
type Outcome uint8

const (
	// Succeeded means a response with a 2xx status.
	Succeeded Outcome = iota
	// Refused means that the server had no capacity for the request.
	Refused
	// Failed is any other end, which says nothing about the server's load.
	Failed
)

// Limiter follows the requests of one user to one API server. It is safe for concurrent use.
type Limiter struct {
	distance *distance

	mu       sync.Mutex
	inFlight int
	latency  latencyLimit
	refusals refusalLimit
	// waiting holds the requests that wait for their turn, oldest first. Closing a channel gives one its turn.
	waiting []chan struct{}
}

// NewLimiter returns the limiter for a server about which nothing is known.
func NewLimiter() *Limiter { return newLimiter(new(distance)) }

// ForOtherUser returns a new limiter for the same server. Each user needs one, because the server may have put it in a
// priority level of its own.
func (l *Limiter) ForOtherUser() *Limiter { return newLimiter(l.distance) }

func newLimiter(d *distance) *Limiter {
	return &Limiter{distance: d, latency: latencyLimit{limit: baseLimit}}
}

// Begin counts one more request in flight, and returns the time to pass to End. After a refusal it first waits for the
// request's turn, for maxWait, or for ctx to end.
func (l *Limiter) Begin(ctx context.Context) time.Time {
	noteUsage(ctx, l)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.admitWaiting()
	if l.refusals.allows(l.inFlight) {
		l.inFlight++
		return time.Now()
	}
	turn := make(chan struct{})
	l.waiting = append(l.waiting, turn)
	l.mu.Unlock()
	select {
	case <-turn:
	case <-time.After(maxWait):
	case <-ctx.Done():
	}
	l.mu.Lock()
	if i := slices.Index(l.waiting, turn); i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
		l.inFlight++
	}
	return time.Now()
}

// End must be called once for each Begin, when the response has begun or the request has failed.
func (l *Limiter) End(began time.Time, outcome Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch outcome {
	case Succeeded:
		took := time.Since(began)
		l.latency.observe(took, l.distance.observe(took), l.inFlight)
	case Refused:
		l.refusals.observe(l.inFlight-1, time.Now())
	case Failed:
	}
	l.inFlight--
	l.admitWaiting()
}

// admitWaiting brings the limit up to date, and gives their turn to as many waiting requests as it allows.
func (l *Limiter) admitWaiting() {
	l.refusals.rise()
	for len(l.waiting) > 0 && l.refusals.allows(l.inFlight) {
		close(l.waiting[0])
		l.waiting = l.waiting[1:]
		l.inFlight++
	}
}

// Limit returns how many requests should be in flight at most.
func (l *Limiter) Limit() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.admitWaiting()
	return l.refusals.lower(l.latency.limit)
}

func (l *Limiter) isFull() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inFlight >= l.refusals.lower(l.latency.limit)
}

// IsDistant reports whether no request to the server has yet been as quick as those within a data centre are.
func (l *Limiter) IsDistant() bool { return l.distance.isDistant() }
