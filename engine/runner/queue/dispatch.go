package queue

import (
	"context"
	"sync"
	"time"
)

const (
	// stallThreshold is how long all regular workers must have been busy before overflow workers start.
	stallThreshold = 50 * time.Millisecond
	// namespaceOverflow is how many overflow workers a rule may use, on top of its share, for idle namespaces.
	namespaceOverflow = 4
)

// workerKind says which limit a worker counts against. The package comment describes the kinds.
type workerKind uint8

const (
	regularWorker workerKind = iota
	overflowWorker
	extraWorker
)

// workerPool holds the worker goroutines of one call to Run.
type workerPool struct {
	ctx     context.Context
	process func(Key)
	workers sync.WaitGroup
	// idle holds the channel of each idle worker. It is a stack, so the worker that has just finished takes the next
	// item and no other goroutine has to be woken.
	idle []chan *item
}

// Run calls process for each key, and never for the same key twice at once. It returns when ctx is done and the
// calls in flight have finished. Only one Run may be in progress at a time.
func (q *Queue) Run(ctx context.Context, process func(Key)) {
	pool := &workerPool{ctx: ctx, process: process}
	q.update(func() { q.pool = pool })
	for ctx.Err() == nil {
		select {
		case <-q.nextTimer.C:
			q.update(q.fireTimers)
		case <-q.stallTimer.C:
			q.update(func() { q.stallTimerSet = false })
		case <-ctx.Done():
		}
	}
	q.update(func() {
		q.pool = nil
		pool.shrink(0)
	})
	pool.workers.Wait()
}

// update applies a change under the lock, and then starts whatever work the change has made possible.
func (q *Queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	q.dispatch()
}

// reorder must follow every change to a rule. It updates the rule's membership and position in the heaps.
func (q *Queue) reorder(r *ruleQueue) {
	ready := !r.paused && r.hasWork() && (!r.serial || r.inFlight == 0) && !q.isAtTenantLimit(r)
	q.ready.update(r, ready)
	q.starved.update(r, ready && q.isStarved(r))
	q.distant.update(r, ready && r.allowsExtra && r.wantsExtra)
}

// isStarved reports whether a rule that has work may use an overflow worker for it.
func (q *Queue) isStarved(r *ruleQueue) bool {
	share := q.fairShare(r)
	return r.inFlight < share || r.overflow < share+namespaceOverflow && r.hasIdleNamespace()
}

// fairShare returns how many workers the rule's shares entitle it to, which is at least one.
func (q *Queue) fairShare(r *ruleQueue) int { return max(1, q.workers*r.shares/q.totalShares) }

func (q *Queue) isRunning() bool { return q.pool != nil && q.pool.ctx.Err() == nil }

// dispatch fills the free regular workers and then, if all of them have stalled, starts overflow workers.
func (q *Queue) dispatch() {
	if !q.isRunning() {
		return
	}
	for q.busy < q.workers && q.ready.peek() != nil {
		q.busy++
		q.lastStart = time.Now()
		q.start(q.ready.peek(), regularWorker)
	}
	if q.starved.peek() == nil || q.stallTimerSet {
		return
	}
	if left := stallThreshold - time.Since(q.lastStart); left > 0 {
		q.stallTimerSet = true
		q.stallTimer.Reset(left)
		return
	}
	for q.starved.peek() != nil {
		q.start(q.starved.peek(), overflowWorker)
	}
}

// start hands the rule's next item to an idle worker, or to a new one.
func (q *Queue) start(r *ruleQueue, worker workerKind) {
	// A rule that already has its fair share gets an overflow worker only for a namespace that has nothing in flight.
	it := r.take(worker == overflowWorker && r.inFlight >= q.fairShare(r))
	it.worker, it.advice = worker, Same
	if worker == overflowWorker {
		r.overflow++
	}
	// A rule continues from the queue's virtual time, so it earns no credit while it is idle.
	q.virtualTime = max(q.virtualTime, r.virtualTime)
	r.virtualTime = q.virtualTime + 1/float64(r.shares)
	q.countForTenant(r, 1)
	q.reorder(r)

	pool := q.pool
	if len(pool.idle) == 0 {
		items := make(chan *item, 1)
		pool.idle = append(pool.idle, items)
		pool.workers.Go(func() { q.runWorker(pool, items) })
	}
	pool.popIdle() <- it
}

func (q *Queue) runWorker(pool *workerPool, items chan *item) {
	for it := range items {
		pool.process(Key{Rule: it.rule.id, Object: it.ref()})
		q.mu.Lock()
		extraStarts := it.extraStarts()
		q.done(it)
		pool.idle = append(pool.idle, items)
		q.dispatch()
		q.startExtra(extraStarts)
		if q.pool == pool {
			pool.shrink(q.workers)
		} else {
			pool.shrink(0)
		}
		q.mu.Unlock()
	}
}

func (q *Queue) done(it *item) {
	r := it.rule
	switch it.worker {
	case regularWorker:
		q.busy--
	case overflowWorker:
		r.overflow--
	case extraWorker:
		q.extra--
	}
	r.done(it)
	q.countForTenant(r, -1)
	q.reorder(r)
	q.dropIfRemoved(r)
}

func (p *workerPool) popIdle() chan *item {
	items := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return items
}

// shrink stops idle workers until at most keep of them are left.
func (p *workerPool) shrink(keep int) {
	for len(p.idle) > keep {
		close(p.popIdle())
	}
}
