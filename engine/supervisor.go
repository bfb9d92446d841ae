package engine

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/rules"
)

// supervisor runs one rule: it admits revisions, swaps them in, and keeps the rule's entry in the ledger.
type supervisor struct {
	*engine
	name string
	log  *slog.Logger

	wish    atomic.Pointer[wish]
	nudged  wakeup.Signal
	settled atomic.Bool
	// active is the revision whose objects get turns. swapping is held to change it, and to begin a turn with it.
	active   atomic.Pointer[revision]
	swapping sync.RWMutex
	// counted says that a nudge to store the counts is on its way.
	counted atomic.Bool

	// The rest belongs to the supervisor's goroutine.

	// open holds the revisions whose watches run, by hash.
	open map[string]*revision
	// entry is the last that was read or written, from which a deleted one is restored.
	entry             ledger.Entry
	shown             standing
	counts            *rate.Limiter
	wakeAt, countedAt time.Time
	retiring          sync.WaitGroup
}

func (e *engine) newSupervisor(name string) *supervisor {
	return &supervisor{
		engine: e, name: name, log: e.Log.With("rule", name), nudged: wakeup.New(),
		open: map[string]*revision{}, counts: rate.NewLimiter(rate.Every(countsInterval), countsBurst), countedAt: time.Now(),
	}
}

func (s *supervisor) nudge() { s.nudged.Notify() }

// again asks for another step, at the latest after a time.
func (s *supervisor) again(after time.Duration) {
	if at := time.Now().Add(after); s.wakeAt.IsZero() || at.Before(s.wakeAt) {
		s.wakeAt = at
	}
}

// run steps until the rule is gone for good. gathered is called once its first watches are asked for.
func (s *supervisor) run(ctx context.Context, gathered func()) {
	defer s.retiring.Wait()
	defer s.closeExcept()
	defer gathered()
	for {
		if w := s.wish.Load(); w.rule != nil {
			s.revision(w.rule)
		}
		gathered()
		s.wakeAt = time.Time{}
		if s.step(ctx) {
			return
		}
		var alarm <-chan time.Time
		if !s.wakeAt.IsZero() {
			alarm = time.After(time.Until(s.wakeAt))
		}
		select {
		case <-s.nudged:
		case <-alarm:
		case <-ctx.Done():
			return
		}
	}
}

// step brings the rule nearer to its wish, and reports whether it is gone for good.
func (s *supervisor) step(ctx context.Context) (gone bool) {
	w, t := s.wish.Load(), s.tenure.Load()
	if t != nil && t.stop.Err() != nil {
		return false
	}
	s.readEntry()
	if w.removed() {
		s.settle()
		return s.remove(w, t)
	}

	newest := standing{state: ledger.Invalid, message: w.problem}
	if w.rule != nil {
		newest = s.offer(ctx, t, w.rule)
	}
	// The last good revision starts only if the newest cannot, so that it undoes nothing in between.
	keep, resting := []string{w.revision}, !newest.pending
	if good := s.entry.GoodRevision; good != "" && (w.rule == nil || good != w.revision) && (!newest.pending || s.open[good] != nil) {
		if rule := s.lastGood(); rule != nil {
			fallback := s.offer(ctx, t, rule)
			keep, resting = append(keep, good), resting && !fallback.pending
		}
	}
	s.closeExcept(keep...)
	s.publish(t, w, newest)
	if resting && (t != nil || s.LeaderElect) {
		s.settle()
	}
	return false
}

func (s *supervisor) settle() {
	if !s.settled.Swap(true) {
		s.checkReady()
	}
}

// lastGood gives the revision that the ledger holds.
func (s *supervisor) lastGood() *rules.Rule {
	if r := s.open[s.entry.GoodRevision]; r != nil {
		return r.rule
	}
	return s.entry.Rule()
}

// offer runs a revision if it may run, and says how it stands. A standby only keeps its watches.
func (s *supervisor) offer(ctx context.Context, t *tenure, rule *rules.Rule) standing {
	r := s.revision(rule)
	if t == nil {
		r.world.Follow(s.inheritance(rule))
		return r.standing(s)
	}
	if s.paused(rule) {
		s.deactivate()
		return standing{state: ledger.Suspended, message: "windvane release is taking its finalizers off"}
	}
	if s.active.Load() != r {
		if refusal, admitted := s.admit(ctx, t, r, rule.Approved == rule.Revision); !admitted {
			return refusal
		}
		if err := s.activate(t, r); err != nil {
			s.log.Warn("cannot start the revision yet", "error", err)
			s.again(retryTime)
			return standing{pending: true}
		}
	}
	s.tend(t, r)
	return r.standing(s)
}

// paused reports whether windvane release has told this revision to put no finalizer back.
func (s *supervisor) paused(rule *rules.Rule) bool {
	if pause := s.ledger.Pauses()[s.name]; pause.HoldsBack(rule.Revision, s.Namespaces) && time.Now().Before(pause.Until) {
		s.again(time.Until(pause.Until))
		return true
	}
	return s.ledger.Stopped()
}

// update changes the rule's entry.
func (s *supervisor) update(t *tenure, change func(*ledger.Entry)) error {
	err := s.ledger.Update(t.lost, s.name, func(entry *ledger.Entry) {
		if entry.Text == "" && s.entry.Text != "" {
			since := *entry
			*entry = s.entry
			entry.Inherit(since)
		}
		change(entry)
	})
	s.readEntry()
	return err
}

func (s *supervisor) readEntry() {
	if entry, stored := s.ledger.Entry(s.name); stored && (entry.Text != "" || s.entry.Text == "") {
		s.entry = entry
	}
}
