package supervisor

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/runner"
)

const (
	// countsDelay is how long after a work item the supervisor checks whether the counts have changed.
	countsDelay = 200 * time.Millisecond
	// countsInterval and countsBurst limit the rate at which changed counts are written, as a token bucket.
	countsInterval = 10 * time.Second
	countsBurst    = 30
)

// countsOf returns the counts of a runner's progress, without the Failure, which is slower to find.
func countsOf(progress runner.Progress) ledger.Counts {
	return ledger.Counts{
		Objects: progress.Objects, Children: progress.Children,
		Failing: progress.Failing, Waiting: progress.Waiting, Stalled: progress.Stalled,
	}
}

// countThrottle decides when a rule's object counts are worth a write. They change with almost every pass, and each
// write is an update of a Secret. Only scheduleRefresh may be called from outside the supervisor's goroutine.
type countThrottle struct {
	executor *executor
	requeue  *requeuer
	limiter  *rate.Limiter
	// updatedAt is when counts were last taken from the runner, or when the active revision started.
	updatedAt time.Time
	// scheduled is set while a reconcile is on its way that will refresh the counts.
	scheduled atomic.Bool
}

// scheduleRefresh makes the supervisor reconcile after countsDelay. The calls in between share that reconcile.
func (c *countThrottle) scheduleRefresh() {
	if !c.scheduled.Swap(true) {
		c.requeue.clock.AfterFunc(countsDelay, c.requeue.now)
	}
}

// next returns the counts to publish. These are the stored ones while the current ones are incomplete, because
// watches are syncing or work is outstanding, and while the rate limit forbids a write.
func (c *countThrottle) next(stored ledger.Counts) ledger.Counts {
	r := c.executor.activeRevision()
	if r == nil || r.cache.Syncing() {
		return stored
	}
	queued, active := c.executor.queue.Len(c.executor.id)
	current := countsOf(r.runner.Progress())
	current.Failure = ledger.StoredMessage(r.runner.FirstFailure())
	now := c.requeue.clock.Now()
	// One slow work item delays the counts for no longer than countsInterval.
	busy := queued > 0 || active > 0 && now.Sub(c.updatedAt) < countsInterval
	switch {
	case current == stored:
	case busy:
		c.requeue.after(countsDelay)
		return stored
	case !c.limiter.AllowN(now, 1):
		c.requeue.after(countsInterval)
		return stored
	}
	c.updatedAt = now
	return current
}
