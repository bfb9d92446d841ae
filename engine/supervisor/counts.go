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

// objectCounts sums up the objects of one rule for its status.
type objectCounts struct {
	objects, children, waiting, stalled int
	failures                            runner.Failures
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

// next returns the counts to publish. These are the ones in the entry while the current ones are incomplete, because
// watches are syncing or work is outstanding, and while the rate limit forbids a write.
func (c *countThrottle) next(entry ledger.Entry) objectCounts {
	stored := objectCounts{
		objects:  entry.Objects,
		children: entry.Children,
		waiting:  entry.Waiting,
		stalled:  entry.Stalled,
		failures: runner.Failures{Count: entry.Failing, First: entry.Failure},
	}
	r := c.executor.activeRevision()
	if r == nil || r.cache.Syncing() {
		return stored
	}
	queued, active := c.executor.queue.Len(c.executor.id)
	progress := r.runner.Progress()
	current := objectCounts{
		objects: progress.Objects, children: progress.Children, waiting: progress.Waiting, stalled: progress.Stalled,
		failures: r.runner.Failures(),
	}
	current.failures.First = ledger.StoredMessage(current.failures.First)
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
