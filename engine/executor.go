package engine

import (
	"context"
	"log/slog"
	"sync"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/metrics"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/runner/queue"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// executor runs the active revision of one rule: it connects the revision's watches to the queue, and processes the
// rule's work items. Only the supervisor's goroutine may call activate and deactivate. The other methods are safe for
// concurrent use.
type executor struct {
	id      rules.ID
	config  *Config
	ledger  ledgerStore
	queue   *queue.Queue
	requeue *requeuer
	log     *slog.Logger
	results resultLogger
	// onProcessed is called after each work item.
	onProcessed func()

	mu sync.RWMutex
	// active is nil while the rule is not running.
	active *revision
}

// newRunner returns a runner for a revision. It takes over the state of each object from previous, which may be nil.
func (e *executor) newRunner(
	term *leaderTerm, rule *rules.Rule, previous *runner.Runner, deletesApproved bool,
) *runner.Runner {
	entry := e.ledger.Inheritance(e.id.String(), rule.Formerly)
	return runner.New(rule, term.signer, runner.Options{
		Formerly:             entry.Formerly,
		Finalizers:           entry.FinalizerNames(),
		Finalized:            &finalizedLog{ledger: e.ledger, rule: e.id.String()},
		MaxDeletes:           e.config.MaxDeletes,
		DeletesApproved:      deletesApproved,
		DeleteHold:           fromStoredHold(entry.HeldDeletes),
		Previous:             previous,
		Parallel:             e.config.Workers,
		Memory:               e.config.Memory,
		Clock:                e.config.Now,
		SimulatedClock:       e.config.Advanced != nil,
		CacheMayBeStaleUntil: term.cacheMayBeStaleUntil,
		Dropped:              e.results.droppedHookReporter(),
	})
}

// activate makes r the active revision, and enqueues all of the rule's objects.
// deletesApproved says that a person has approved what it deletes as it starts.
func (e *executor) activate(term *leaderTerm, r *revision, deletesApproved bool) {
	e.queue.SetRule(e.id, r.rule.Flow.Shares)
	e.queue.Pause(e.id)
	defer e.queue.Resume(e.id)
	// If r was active earlier, work items from that time may still be using the fields that are replaced here.
	r.inFlight.Wait()
	r.runner = e.newRunner(term, r.rule, e.activeRunner(), deletesApproved)
	ctx, stop := context.WithCancel(term.workCtx)
	r.stopping, r.stop = ctx.Done(), stop
	r.runner.StopWhen(r.stopping)
	term.checkpoints.resume(ctx, r)
	old := e.swap(r)
	// The new revision receives watch events before the old one stops receiving them, so that none is lost. The runner
	// drops the duplicates.
	r.cache.Drive(&live.Driver{Runner: r.runner, Enqueue: e.enqueue, Now: e.config.Now, Record: e.recordChildScope})
	e.enqueueAll(false)
	r.unfollow = term.checkpoints.follow(ctx, r, e.enqueue, e.log)
	if old != nil {
		old.cache.Drive(nil)
		old.stop()
	}
	e.log.Info("started", "revision", r.rule.Revision)
}

// deactivate stops the rule, and waits for its work items in flight.
func (e *executor) deactivate() {
	if r := e.swap(nil); r != nil {
		r.unfollow()
		r.cache.Drive(nil)
		r.stop()
		e.queue.RemoveRule(e.id)
		r.inFlight.Wait()
	}
}

func (e *executor) swap(r *revision) (old *revision) {
	e.mu.Lock()
	defer e.mu.Unlock()
	old, e.active = e.active, r
	return old
}

// activeRevision returns nil if the rule is not running.
func (e *executor) activeRevision() *revision {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.active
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

// acquireRevision chooses the revision with which an object is processed, which is the active one for every object. It
// returns nil if the rule is not running. Otherwise the revision stays open until the caller calls inFlight.Done.
func (e *executor) acquireRevision(object.Ref) *revision {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.active != nil {
		e.active.inFlight.Add(1)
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
func (e *executor) process(term *leaderTerm, key queue.Key) {
	r := e.acquireRevision(key.Object)
	if r == nil {
		return
	}
	defer e.onProcessed()
	defer r.inFlight.Done()
	clock := e.config.Clock
	start := clock.Now()
	client := r.cache.ClientFor(key.Object)
	client.Stopping = r.stopping
	outcome := r.runner.Process(term.writeCtx, client, key.Object, e.config.Now())
	client.End(outcome.Passed)

	requeueAt := outcome.WakeAt
	if !requeueAt.IsZero() {
		// Convert from the clock that rules see, which a rule test may have moved ahead.
		requeueAt = clock.Now().Add(requeueAt.Sub(e.config.Now()))
	}
	e.queue.AddAt(key, requeueAt)
	for _, ref := range outcome.Enqueue {
		e.enqueue(ref, false)
	}
	for _, result := range outcome.Results {
		e.results.report(key.Object, result, clock.Since(start))
	}
	if e.config.Observe != nil {
		e.config.Observe(e.id.String(), key.Object, outcome)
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
		gauges.Running = true
		gauges.Objects, _ = active.Counts()
		gauges.Failing = active.Failures().Count
		if hold := active.DeleteHold(); hold != nil {
			gauges.HeldDeletes = hold.Count
		}
	}
	return gauges
}
