package supervisor

import (
	"context"
	"log/slog"
	"sync"

	"windvane.dev/windvane/engine/kube/concurrency"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/metrics"
	"windvane.dev/windvane/engine/replay"
	"windvane.dev/windvane/engine/rollout"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/runner/queue"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// executor runs the active revisions of one rule: it connects their watches to the queue, and processes the
// rule's work items. Only the supervisor's goroutine may call activate and deactivate. The other methods are safe for
// concurrent use.
type executor struct {
	id          rules.ID
	options     *Options
	ledger      ledgerStore
	queue       *queue.Queue
	requeue     *requeuer
	log         *slog.Logger
	results     resultLogger
	checkpoints checkpoints
	// onProcessed is called after each work item.
	onProcessed func()

	mu sync.RWMutex
	// active is nil while the rule is not running.
	active *activation
}

// newRunner returns a runner for a revision. It takes over the state of each object from previous, which may be nil.
func (e *executor) newRunner(
	term *LeaderTerm, rule *rules.Rule, previous *runner.Runner, deletesApproved bool,
) *runner.Runner {
	entry := e.ledger.Inheritance(e.id.String(), rule.Formerly)
	return runner.New(rule, term.Signer, runner.Options{
		Formerly:             entry.Formerly,
		Finalizers:           entry.FinalizerNames(),
		Finalized:            &finalizedLog{ledger: e.ledger, rule: e.id.String()},
		FirstRuns:            entry.FirstRuns,
		MaxDeletes:           e.options.MaxDeletes,
		DeletesApproved:      deletesApproved,
		DeleteHold:           entry.HeldDeletes,
		Previous:             previous,
		Parallel:             e.options.Workers,
		Memory:               e.options.Memory,
		Clock:                e.options.Now,
		SimulatedClock:       e.options.Advanced != nil,
		CacheMayBeStaleUntil: term.CacheMayBeStaleUntil,
		Dropped:              e.results.droppedHookReporter(),
	})
}

// activate runs the revisions of a state in place of those that are active, and enqueues all of the rule's objects.
// deletesApproved says that a person has approved what the stable revision deletes as it starts.
func (e *executor) activate(
	term *LeaderTerm, state rollout.State, revisions []*revision, deletesApproved bool,
) *activation {
	e.queue.SetRule(e.id, state.Settings.Flow.Shares)
	e.queue.Pause(e.id)
	e.queue.SetSerial(e.id, state.Settings.Flow.Serial)
	e.queue.AllowExtra(e.id, mayUseExtraWorkers(revisions))
	defer e.queue.Resume(e.id)
	e.activeRevision().awaitSuccessors(term.WorkCtx, revisions)
	ctx, stop := context.WithCancel(term.WorkCtx)
	a := &activation{state: state, stopping: ctx.Done(), stop: stop}
	newRunning := func(r *revision, previous *runner.Runner, approved bool) runningRevision {
		running := runningRevision{revision: r, rule: r.rule.WithSettingsOf(state.Settings)}
		running.runner = e.newRunner(term, running.rule, previous, approved)
		running.runner.StopWhen(a.stopping)
		return running
	}
	a.runningRevision = newRunning(revisions[0], e.activeRunner(), deletesApproved)
	if state.Progress.IsActive() {
		a.candidate = new(newRunning(revisions[1], a.runner, false))
		a.objectsUnknown = a.candidate.isBlocked()
		a.rollout = rollout.New(a.runner, a.candidate.runner, *state.Progress, a.objects())
	}
	stable := replay.Revision{Rule: a.rule, Runner: a.runner, Progress: a.parentProgress}
	e.checkpoints.Resume(ctx, stable)
	old := e.swap(a)
	if old != nil && old.rollout != nil {
		old.rollout.End(a.runner, e.options.Now())
	}
	// The new revisions receive watch events before the old ones stop receiving them, so that none is lost. The runner
	// drops the duplicates.
	for _, r := range a.running() {
		r.cache.Drive(&live.Driver{Runner: r.runner, Enqueue: e.enqueue, Now: e.options.Now, Record: e.recordChildScope})
	}
	e.enqueueAll(false)
	a.unfollow = e.checkpoints.Follow(ctx, stable, e.enqueue, e.log)
	if old != nil {
		for _, r := range without(old.revisions(), revisions) {
			r.cache.Drive(nil)
		}
		old.stop()
	}
	if a.candidate == nil {
		e.log.Info("started", "revision", a.rule.Revision)
	} else {
		e.log.Info("started", "revision", a.rule.Revision, "candidate", a.candidate.rule.Revision)
	}
	return a
}

// deactivate stops the rule, and waits for its work items in flight.
func (e *executor) deactivate() {
	a := e.swap(nil)
	if a == nil {
		return
	}
	a.unfollow()
	for _, r := range a.running() {
		r.cache.Drive(nil)
	}
	a.stop()
	e.queue.RemoveRule(e.id)
	a.inFlight.Wait()
}

func (e *executor) swap(a *activation) (old *activation) {
	e.mu.Lock()
	defer e.mu.Unlock()
	old, e.active = e.active, a
	return old
}

// activeRevision returns nil if the rule is not running.
func (e *executor) activeRevision() *activation {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.active
}

// runs reports whether the revisions of a state are the active ones.
func (e *executor) runs(state rollout.State) bool {
	active := e.activeRevision()
	return active != nil && active.state.Same(state)
}

// activeRunner returns nil if the rule is not running.
func (e *executor) activeRunner() *runner.Runner {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.active == nil {
		return nil
	}
	return e.active.runner
}

// acquire returns nil if the rule is not running. Otherwise it counts one more work item in flight, which keeps the
// revisions open.
func (e *executor) acquire() *activation {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.active != nil {
		e.active.addInFlight(1)
	}
	return e.active
}

// enqueue adds a work item for an object. Items that are not fresh, such as those of the initial list, wait longer.
func (e *executor) enqueue(ref object.Ref, fresh bool) {
	priority := queue.Bulk
	if fresh {
		priority = queue.Fresh
	}
	e.queue.Add(queue.Key{Rule: e.id, Object: ref}, priority)
}

// enqueueAll enqueues every object for which the runner holds state.
func (e *executor) enqueueAll(fresh bool) {
	if active := e.activeRunner(); active != nil {
		for _, ref := range active.Tracked() {
			e.enqueue(ref, fresh)
		}
	}
}

// process handles one work item, sets the object's timer, and reports the results. The queue's workers call it.
func (e *executor) process(term *LeaderTerm, key queue.Key) {
	active := e.acquire()
	if active == nil {
		return
	}
	defer e.onProcessed()
	defer active.addInFlight(-1)
	clock := e.options.Clock
	start := clock.Now()
	var usage concurrency.Usage
	outcome := active.process(usage.Track(term.WriteCtx), key.Object, e.options.Now())
	e.queue.Advise(key, e.adviceAfter(&usage))

	requeueAt := outcome.WakeAt
	if !requeueAt.IsZero() {
		// Convert from the clock that rules see, which a rule test may have moved ahead.
		requeueAt = clock.Now().Add(requeueAt.Sub(e.options.Now()))
	}
	e.queue.AddAt(key, requeueAt)
	for _, ref := range outcome.Enqueue {
		e.enqueue(ref, false)
	}
	for _, result := range outcome.Results {
		e.results.report(key.Object, result, clock.Since(start))
	}
	if e.options.Observe != nil {
		e.options.Observe(e.id.String(), key.Object, outcome)
	}
}

// recordChildScope stores a scope in the ledger before a pass first writes a child there, so that a later revision or
// process knows where to look for children to prune.
func (e *executor) recordChildScope(ctx context.Context, scope ledger.ChildScope) error {
	if e.ledger.HasChildScope(e.id.String(), scope) {
		return nil
	}
	defer e.requeue.now()
	return e.ledger.Update(ctx, e.id.String(), func(entry *ledger.Entry) {
		entry.Inherit(ledger.Entry{ChildScopes: []ledger.ChildScope{scope}})
	})
}

func (e *executor) gauges() (gauges metrics.RuleGauges) {
	gauges.QueueDepth, gauges.ActiveWorkers = e.queue.Len(e.id)
	if active := e.activeRunner(); active != nil {
		progress := active.Progress()
		gauges.Running, gauges.Objects, gauges.HeldDeletes = true, progress.Objects, active.HeldDeleteCount()
		gauges.Failing, gauges.Waiting, gauges.Stalled = progress.Failing, progress.Waiting, progress.Stalled
		gauges.NotReady = progress.NotReady
	}
	return gauges
}
