package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// tidyTime is how long a revision runs before what earlier ones left is looked over, and the time between looks.
const tidyTime = 10 * time.Minute

// revision is one text of a rule, with its watches.
type revision struct {
	rule  *rules.Rule
	world *live.RuleCache
	admission

	// The rest is set while the revision is active.
	runner *runner.Runner
	// stopping ends when its turns may begin no more work.
	stopping context.Context
	stop     context.CancelFunc
	turns    sync.WaitGroup
	tidyAt   time.Time
	// failingSince is when a watch began to fail, and failure what the errored hook was last told of it.
	failingSince time.Time
	failure      string
}

// revision gives the open revision of a text, which it opens if need be.
func (s *supervisor) revision(rule *rules.Rule) *revision {
	if s.open[rule.Revision] == nil {
		s.open[rule.Revision] = &revision{rule: rule, world: live.Open(s.clusters, rule, s.inheritance(rule), s.nudge)}
	}
	return s.open[rule.Revision]
}

// inheritance gives the rule's entry, with what it takes over from the rule that it formerly was.
func (s *supervisor) inheritance(rule *rules.Rule) ledger.Entry {
	return s.ledger.Inheritance(s.name, rule.Formerly)
}

func (s *supervisor) newRunner(t *tenure, rule *rules.Rule, previous *runner.Runner) *runner.Runner {
	entry := s.inheritance(rule)
	options := runner.Options{Formerly: entry.Formerly, Previous: previous, Parallel: s.Workers, Clock: s.Now, CacheMayBeStaleUntil: t.waryUntil, Dropped: s.hookDropped()}
	options.Finalizers = entry.FinalizerNames()
	return runner.New(rule, t.signer, options)
}

// activate records a revision as the good one, and gives it the rule's objects.
func (s *supervisor) activate(t *tenure, r *revision) error {
	w, inherited := s.wish.Load(), s.inheritance(r.rule)
	err := s.update(t, func(entry *ledger.Entry) {
		entry.Inherit(inherited)
		entry.Inherit(ledger.Entry{Finalizers: r.world.FinalizerScopes(), ChildScopes: r.world.StaticChildScopes()})
		if entry.GoodRevision != r.rule.Revision {
			entry.Text, entry.GoodRevision = r.rule.Text, r.rule.Revision
		}
		entry.Origin, entry.Source, entry.RemovedAt = w.origin, w.file, time.Time{}
	})
	if err != nil {
		return err
	}
	if former := s.supervisor(r.rule.Formerly); former != nil {
		former.nudge()
	}

	// Both revisions hear of events for a moment, so that none falls between them. The runner drops the doubles.
	s.queue.SetRule(s.name, r.rule.Flow.Shares)
	s.queue.Pause(s.name)
	defer s.queue.Resume(s.name)
	old := s.active.Load()
	var previous *runner.Runner
	if old != nil {
		previous = old.runner
	}
	r.turns.Wait()
	r.runner, r.tidyAt = s.newRunner(t, r.rule, previous), time.Now().Add(tidyTime)
	r.stopping, r.stop = context.WithCancel(t.stop)
	s.swap(r)
	s.countedAt = time.Now() // The counts are partial until the first passes end.
	r.world.Drive(&live.Driver{Runner: r.runner, Due: s.due, Now: s.Now, Record: s.record})
	for _, ref := range r.runner.Tracked() {
		s.due(ref, false)
	}
	if old != nil {
		old.rest()
	}
	s.log.Info("started", "revision", r.rule.Revision)
	return nil
}

func (s *supervisor) swap(r *revision) {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	s.active.Store(r)
}

func (r *revision) rest() {
	r.world.Drive(nil)
	r.stop()
}

// deactivate stops the rule, and waits for its passes in flight.
func (s *supervisor) deactivate() {
	if r := s.active.Load(); r != nil {
		s.swap(nil)
		r.rest()
		s.queue.RemoveRule(s.name)
		r.turns.Wait()
	}
}

// closeExcept ends the watches of all revisions but some, and the active one.
func (s *supervisor) closeExcept(keep ...string) {
	for hash, r := range s.open {
		if len(keep) > 0 && (slices.Contains(keep, hash) || r == s.active.Load()) {
			continue
		}
		delete(s.open, hash)
		s.retiring.Go(func() {
			r.turns.Wait()
			r.world.Close()
			s.nudge() // Its last passes may have recorded places.
		})
	}
}

// record puts a place in the ledger, before a pass first writes there.
func (s *supervisor) record(ctx context.Context, place ledger.ChildScope) error {
	if s.ledger.HasChildScope(s.name, place) {
		return nil
	}
	defer s.nudge()
	return s.ledger.Update(ctx, s.name, func(entry *ledger.Entry) { entry.Inherit(ledger.Entry{ChildScopes: []ledger.ChildScope{place}}) })
}

// tend does the housekeeping of the active revision.
func (s *supervisor) tend(t *tenure, r *revision) {
	s.noticeFailure(r)
	s.restoreDefinition(t, r)
	if time.Now().After(r.tidyAt) {
		places, holds := r.world.DropEmptyScopes(r.runner)
		err := s.update(t, func(entry *ledger.Entry) {
			entry.ChildScopes = slices.DeleteFunc(entry.ChildScopes, func(place ledger.ChildScope) bool { return slices.Contains(places, place) })
			entry.Finalizers = slices.DeleteFunc(entry.Finalizers, func(hold ledger.FinalizerScope) bool { return slices.Contains(holds, hold) })
		})
		if r.tidyAt = time.Now().Add(tidyTime); err != nil {
			s.log.Debug("cannot tidy the ledger", "error", err)
		}
	}
	s.again(time.Until(r.tidyAt))
	r.world.Follow(s.entry)
}

// noticeFailure tells the errored hook when a watch begins to fail.
func (s *supervisor) noticeFailure(r *revision) {
	blocked := r.world.Health().Blocked
	if blocked == nil {
		r.failure = ""
		return
	}
	if state := stateOf(blocked); state != r.failure {
		if r.failure = state; r.runner.OnWatchError(blocked) {
			s.due(object.Ref{}, true)
		}
	}
}
