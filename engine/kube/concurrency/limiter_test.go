package concurrency

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

const ms = time.Millisecond

// server simulates an API server on synctest's fake clock.
type server struct {
	roundTrip, work time.Duration
	// seats holds a token for each request that is being served.
	seats chan struct{}
	// rejects says whether a request that finds no seat is refused, or queues.
	rejects bool

	mu              sync.Mutex
	served, refused int
}

func (s *server) request(ctx context.Context, l *Limiter) Outcome {
	began, outcome := l.Begin(ctx), Succeeded
	time.Sleep(s.roundTrip / 2)
	select {
	case s.seats <- struct{}{}:
	default:
		if s.rejects {
			outcome = Refused
		} else {
			s.seats <- struct{}{}
		}
	}
	if outcome == Succeeded {
		time.Sleep(s.work)
		<-s.seats
	}
	time.Sleep(s.roundTrip / 2)
	l.End(began, outcome)
	s.mu.Lock()
	defer s.mu.Unlock()
	if outcome == Refused {
		s.refused++
	} else {
		s.served++
	}
	return outcome
}

// load sends requests for a while, from as many clients as the limit advises, and at least from 16.
// A refused client pauses for a second. limiter returns the limiter for a request.
func (s *server) load(period time.Duration, limiter func() *Limiter) {
	ctx, cancel := context.WithTimeout(context.Background(), period)
	defer cancel()
	var clients sync.WaitGroup
	for client := range maxLimit {
		clients.Go(func() {
			for ctx.Err() == nil {
				if l := limiter(); client >= max(l.Limit(), baseLimit) {
					time.Sleep(50 * ms)
				} else if s.request(ctx, l) == Refused {
					time.Sleep(time.Second)
				}
			}
		})
	}
	clients.Wait()
}

func always(l *Limiter) func() *Limiter { return func() *Limiter { return l } }

func seats(count int) chan struct{} { return make(chan struct{}, count) }

func TestTheLimitFollowsLatency(t *testing.T) {
	for _, c := range []struct {
		name            string
		roundTrip, work time.Duration
		seats           int
		least, most     int
		distant         bool
	}{
		{"near and small", ms / 5, 2 * ms, 2, 16, 16, false},
		{"far and small", 50 * ms, 2 * ms, 2, 90, 120, true},
		{"far and large", 50 * ms, 2 * ms, 100, 256, 256, true},
		{"far and overloaded", 50 * ms, 20 * ms, 1, 16, 16, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l, s := NewLimiter(), &server{roundTrip: c.roundTrip, work: c.work, seats: seats(c.seats)}
				s.load(2*time.Second, always(l))
				if limit := l.Limit(); limit < c.least || limit > c.most || l.IsDistant() != c.distant {
					t.Errorf("the limit is %d, and distant is %v", limit, l.IsDistant())
				}
			})
		})
	}
}

func TestTheLimitFallsWhenLatencyRisesOrRequestsAreFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, s := NewLimiter(), &server{roundTrip: 50 * ms, work: ms, seats: seats(4)}
		expect := func(when string, want int) {
			if got := l.Limit(); got != want {
				t.Errorf("%s the limit is %d, want %d", when, got, want)
			}
		}
		s.load(2*time.Second, always(l))
		expect("at first", maxLimit)
		s.work = 40 * ms
		s.load(10*time.Second, always(l))
		expect("on a slow server", baseLimit)
		s.work = ms
		s.load(2*time.Second, always(l))
		expect("once it is quick again", maxLimit)
		for range 2 * maxLimit {
			s.request(t.Context(), l)
		}
		expect("after single requests", baseLimit)
	})
}

func TestATightPriorityLevelRefusesLessAndServesAsMuch(t *testing.T) {
	for _, count := range []int{1, 3, 8} {
		synctest.Test(t, func(t *testing.T) {
			tight := func() *server { return &server{work: 10 * ms, seats: seats(count), rejects: true} }
			l, limited, unlimited := NewLimiter(), tight(), tight()
			limited.load(20*time.Second, always(l))
			unlimited.load(20*time.Second, NewLimiter)
			if limited.refused > unlimited.refused/2 || limited.served < unlimited.served*9/10 {
				t.Errorf("%d seats refused %d and served %d; without a limit %d and %d",
					count, limited.refused, limited.served, unlimited.refused, unlimited.served)
			}
			if other := l.ForOtherUser(); other.Limit() != baseLimit {
				t.Errorf("another user has the limit %d", other.Limit())
			}
			time.Sleep(time.Minute)
			if limit := l.Limit(); limit < baseLimit || l.refusals.limit != 0 {
				t.Errorf("a minute later the limit is %d, and that of refusals %d", limit, l.refusals.limit)
			}
		})
	}
}

func TestARequestWaitsForItsTurnButNotForAStuckOne(t *testing.T) {
	for _, c := range []struct {
		name                string
		first, cancel, want time.Duration
	}{
		{"the first ends", 100 * ms, time.Hour, 100 * ms},
		{"the first is stuck", time.Hour, time.Hour, maxWait},
		{"it is cancelled", time.Hour, 200 * ms, 200 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := NewLimiter()
			l.End(l.Begin(t.Context()), Refused)
			first := l.Begin(t.Context())
			defer time.AfterFunc(c.first, func() { l.End(first, Failed) }).Stop()
			ctx, cancel := context.WithTimeout(t.Context(), c.cancel)
			defer cancel()
			if waited := l.Begin(ctx).Sub(first); waited != c.want {
				t.Errorf("%s: the second waited %s, want %s", c.name, waited, c.want)
			}
		})
	}
}

func TestUsageKnowsOnlyTheServersOfItsRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := NewLimiter(), NewLimiter()
		var usage Usage
		expect := func(distant, full bool) {
			t.Helper()
			if usage.AnyDistant() != distant || usage.AnyFull() != full {
				t.Errorf("distant is %v, and full is %v", usage.AnyDistant(), usage.AnyFull())
			}
		}
		farServer := &server{roundTrip: 50 * ms, seats: seats(1)}
		farServer.request(t.Context(), far)
		(&server{roundTrip: ms, seats: seats(1)}).request(usage.Track(t.Context()), near)
		expect(false, false)
		farServer.request(usage.Track(t.Context()), far)
		expect(true, false)
		for range baseLimit {
			near.Begin(t.Context())
		}
		expect(true, true)
	})
}

func TestNoSequenceLosesATurnOrLeavesTheBounds(t *testing.T) {
	type request struct {
		pause, takes, patience time.Duration
		outcome                Outcome
	}
	times := rapid.SampledFrom([]time.Duration{0, 0, ms, 50 * ms, 2 * time.Second, time.Minute})
	requests := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) request {
		outcome := rapid.SampledFrom([]Outcome{Succeeded, Succeeded, Refused, Failed}).Draw(t, "outcome")
		return request{times.Draw(t, "pause") / 100, times.Draw(t, "takes"), times.Draw(t, "patience"), outcome}
	}), 20, 200)
	rapid.Check(t, func(t *rapid.T) {
		requests := requests.Draw(t, "requests")
		rapid.SyncTest(t, func(t *rapid.T) {
			l := NewLimiter()
			var clients sync.WaitGroup
			for _, r := range requests {
				time.Sleep(r.pause)
				clients.Go(func() {
					ctx, cancel := context.WithTimeout(context.Background(), r.patience)
					defer cancel()
					asked := time.Now()
					began := l.Begin(ctx)
					time.Sleep(r.takes)
					l.End(began, r.outcome)
					if waited, limit := began.Sub(asked), l.Limit(); waited > maxWait || limit < 1 || limit > maxLimit {
						t.Errorf("a request waited %s, and the limit is %d", waited, limit)
					}
				})
			}
			clients.Wait()
			if l.inFlight != 0 || len(l.waiting) != 0 {
				t.Errorf("%d requests are left in flight, and %d waiting", l.inFlight, len(l.waiting))
			}
		})
	})
}
