package ruletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"windvane.dev/windvane/engine"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/supervisor"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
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
	rules    *liveRules
	journal  *journal
	activity activity
	// ahead is the clock's offset from real time. advanced signals the engine that the offset has changed.
	ahead    atomic.Int64
	advanced wakeup.Signal
	// halt stops the engine. It is nil while the engine is not running.
	halt func() error
	// hasStarted is true once the engine has run all the rules.
	hasStarted bool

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
		Source: s.rules,
		Options: supervisor.Options{
			Workers: engine.DefaultWorkers, MaxDeletes: engine.DefaultMaxDeletes, ApproveRevisions: true,
			Now: s.Now, Advanced: s.advanced,
			Observe: s.observe, Reconciling: s.rules.reconciling, StateChanged: j.noteState,
		},
	}
}

// SetRules also drops what the test's clients have discovered about the kinds that the rules define.
func (s *onCluster) SetRules(desired []*rules.Rule) {
	own := s.clusters[""]
	for _, rule := range desired {
		for kind := range catalog.DefinedBy(rule) {
			own.client.Forget(kind)
			own.Unguarded.Forget(kind)
		}
	}
	s.rules.set(desired)
}

func (s *onCluster) openLedger(ctx context.Context) (*ledger.Ledger, error) {
	return ledger.Open(ctx, s.clusters[""].client, s.home, s.instance)
}

func (s *onCluster) rollout(ctx context.Context, rule string) (*progress.Rollout, error) {
	stored, err := s.openLedger(ctx)
	if err != nil {
		return nil, err
	}
	entry, _ := stored.Entry(rule)
	return entry.Rollout, nil
}

func (s *onCluster) command(ctx context.Context, rule string, command progress.Command) error {
	stored, err := s.openLedger(ctx)
	if err != nil {
		return err
	}
	s.rules.update(rule, func(supervisor *supervisorState) { supervisor.command = command })
	return stored.ChangeApproval(ctx, rule, func(approval *ledger.Approval) { approval.Rollout = command })
}

func (e *liveEngine) Now() time.Time { return time.Now().Round(0).Add(time.Duration(e.ahead.Load())) }

// observe records when each object is next due to be enqueued. It ignores the backoff retries of a failure, because
// advance would have to stop and settle at every one.
func (e *liveEngine) observe(rule string, ref object.Ref, outcome runner.Outcome) {
	defer e.activity.during()()
	e.journal.observe(rule, ref, outcome)
	e.rules.noteWork(rule)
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
	for _, at := range append(slices.Collect(maps.Values(e.timers)), e.rules.wakeAt()) {
		if !at.IsZero() && !at.After(limit) {
			limit, found = at, true
		}
	}
	return limit, found
}

func (s *onCluster) start(ctx context.Context) error {
	config := s.config
	var ready atomic.Bool
	config.Ready = func() { ready.Store(true) }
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
	err := s.await(running, func() error {
		if !ready.Load() {
			return fmt.Errorf("the engine is not ready after %s", s.Timeout)
		}
		return nil
	})
	// After a restart, a rule may be in a state that a step expects.
	if !s.hasStarted || err != nil {
		err = cmp.Or(s.journal.notRunning(), err)
	}
	if err != nil {
		return cmp.Or(s.stop(), err)
	}
	s.hasStarted = true
	return nil
}

func (e *liveEngine) stop() error {
	if e.halt == nil {
		return nil
	}
	err := e.halt()
	e.halt = nil
	clear(e.timers)
	e.rules.forget()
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
		idle = idle && (s.halt == nil || s.rules.haveCaughtUp())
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
		s.rules.forget()
		s.advanced.Notify()
		if err := s.Settle(ctx); err != nil {
			return err
		}
	}
	return nil
}
