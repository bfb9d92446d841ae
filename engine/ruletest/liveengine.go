package ruletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/source"

	"windvane.dev/windvane/engine"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/rules"
)

const (
	// The engine has settled once it has been idle for quietRounds polls in a row. Each poll includes a request to
	// every API server, so the wait grows with the latency of watch events.
	pollTime    = 25 * time.Millisecond
	quietRounds = 5
)

// liveEngine is the real engine of a live test, with a clock that the test can advance.
type liveEngine struct {
	config   engine.Config
	journal  *journal
	activity activity
	// ahead is the clock's offset from real time. advanced signals the engine that the offset has changed.
	ahead    atomic.Int64
	advanced wakeup.Signal
	// halt stops the engine. It is nil while the engine is not running.
	halt func() error

	mu sync.Mutex
	// timers holds the zero time for an object whose last pass set no timer.
	timers map[timer]time.Time
}

type timer struct {
	rule string
	ref  object.Ref
}

func (s *onCluster) configure(t *Test, j *journal, client *kube.Client) {
	if !t.now.IsZero() {
		s.ahead.Store(int64(time.Until(t.now)))
	}
	s.journal = j
	s.advanced = wakeup.New()
	s.timers = map[timer]time.Time{}
	s.config = engine.Config{
		Config: clusters.Config{
			Client: client, Namespace: s.home, Instance: s.instance, Log: slog.New(slog.DiscardHandler), Send: j.send,
			Remote: func(name string, _ []byte) (*kube.Client, error) {
				if s.clusters[name] == nil {
					return nil, errors.New("it is not in the test's spec.clusters")
				}
				return s.clusters[name].client, nil
			},
		},
		Workers: engine.DefaultWorkers, MaxDeletes: engine.DefaultMaxDeletes, ApproveRevisions: true,
		Now: s.Now, Advanced: s.advanced, Observe: s.observe,
	}
	var files source.Static
	for _, rule := range t.rules {
		files = append(files, rules.File{Name: "rule " + rule.Name, Data: []byte(rule.Text)})
	}
	s.config.Source = files
}

func (e *liveEngine) Now() time.Time { return time.Now().Round(0).Add(time.Duration(e.ahead.Load())) }

// observe records when each object is next due to be enqueued. It ignores the backoff retries of a failure, because
// advance would have to stop and settle at every one.
func (e *liveEngine) observe(rule string, ref object.Ref, outcome runner.Outcome) {
	defer e.activity.during()()
	e.journal.observe(rule, ref, outcome)
	at := outcome.WakeAt
	if i := slices.IndexFunc(outcome.Results, failed); i >= 0 {
		at = outcome.Results[i].WakeAt
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.timers[timer{rule: rule, ref: ref}] = at
}

// timerBy returns the earliest timer that fires at or before a time, if there is one.
func (e *liveEngine) timerBy(limit time.Time) (first time.Time, found bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, at := range e.timers {
		if !at.IsZero() && !at.After(limit) {
			limit, found = at, true
		}
	}
	return limit, found
}

func (s *onCluster) start(ctx context.Context) error {
	config := s.config
	// states maps each rule's name to the reason why it is not running, or to nil.
	var states sync.Map
	var ready atomic.Bool
	config.Ready = func() { ready.Store(true) }
	config.StateChanged = func(rule, state, message string) {
		var reason error
		if state != ledger.Running && state != ledger.Suspended {
			reason = fmt.Errorf("rule %s is %s: %s", rule, state, message)
			s.journal.failRule(rule, state+": "+message)
		}
		states.Store(rule, reason)
	}
	running, cancel := context.WithCancel(ctx)
	config.Scope = func(ref object.Ref) bool { return s.scope(running, ref) }
	var group errgroup.Group
	group.Go(func() error {
		defer cancel()
		return engine.Run(running, config)
	})
	s.halt = func() error {
		cancel()
		return group.Wait()
	}
	var notRunning []error
	err := s.await(running, func() error {
		notRunning = nil
		for _, state := range states.Range {
			reason, _ := state.(error)
			notRunning = append(notRunning, reason)
		}
		if !ready.Load() || len(notRunning) < len(config.Source.(source.Static)) {
			return fmt.Errorf("the engine is not ready after %s", s.Timeout)
		}
		return nil
	})
	if err := cmp.Or(errors.Join(notRunning...), err); err != nil {
		return cmp.Or(s.stop(), err)
	}
	return nil
}

func (e *liveEngine) stop() error {
	if e.halt == nil {
		return nil
	}
	err := e.halt()
	e.halt = nil
	clear(e.timers)
	return err
}

func (s *onCluster) Settle(ctx context.Context) error {
	var mark int64
	quiet := 0
	return s.await(ctx, func() error {
		for name := range s.clusters {
			if _, err := s.get(ctx, coreRef("Namespace", name, "", s.home)); err != nil {
				return err
			}
		}
		var idle bool
		mark, idle = s.activity.idleSince(mark)
		if _, due := s.timerBy(s.Now()); due || !idle {
			quiet = 0
		} else {
			quiet++
		}
		if quiet == quietRounds {
			return nil
		}
		return fmt.Errorf("the rules have not settled after %s", s.Timeout)
	})
}

func (s *onCluster) Advance(ctx context.Context, by time.Duration) error {
	for left := by; left > 0; {
		jump := left
		if at, found := s.timerBy(s.Now().Add(left)); found {
			jump = min(max(at.Sub(s.Now()), 0), left)
		}
		s.ahead.Add(int64(jump))
		left -= jump
		s.advanced.Notify()
		if err := s.Settle(ctx); err != nil {
			return err
		}
	}
	return nil
}
