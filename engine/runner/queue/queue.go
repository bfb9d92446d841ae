// Package queue is the work queue that all rules share. Like client-go's workqueue, it deduplicates keys and never
// hands one key to two workers at once. It adds fairness between rules, and between the namespaces of a rule.
//
// A free worker goes to the rule that has the fewest items in flight per share, and within that rule to the namespace
// that has the fewest. Ties go round-robin. Fresh keys start before Bulk keys, but one start in eight is kept for Bulk.
//
// When every worker has been busy for 50 ms, the queue starts overflow workers, so that a slow rule or namespace cannot
// block the others. They serve a rule that has less than its fair share of the workers, and a namespace that has
// nothing in flight for its rule. A rule gets at most its share plus four of them, so the items in flight never exceed
// twice the number of workers plus five for each rule, apart from those on extra workers.
//
// Extra workers serve the rules that wait for a distant API server, and leave the regular ones to the others. They come
// and go on the Advice of the work items, up to the number that SetExtraWorkers gives.
//
// All the rules of one tenant together have at most a quarter as many items in flight as there are workers.
package queue

import (
	"sync"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// Key identifies a work item: one object, to be reconciled by one rule.
type Key struct {
	Rule   rules.ID
	Object object.Ref
}

// Priority orders the keys of one rule.
type Priority uint8

const (
	// Fresh is the priority of watch events and timers.
	Fresh Priority = iota
	// Bulk is the lower priority of the initial list and of resyncs.
	Bulk
)

// Queue is a fair work queue with timers. It is safe for concurrent use.
type Queue struct {
	workers int

	mu          sync.Mutex
	rules       map[rules.ID]*ruleQueue
	tenants     map[string]*tenantQueue
	totalShares int
	// ready holds the rules that have an item to start, and starved those of them that may use an overflow worker.
	// distant holds those that may use an extra worker.
	ready, starved, distant indexedHeap[*ruleQueue]
	// virtualTime is the highest ruleQueue.virtualTime at which an item has started.
	virtualTime float64

	// timers holds the items that have a timer, and nextTimer fires for the earliest of them.
	timers    indexedHeap[*item]
	nextTimer *time.Timer
	// stallTimer fires when the regular workers may have been busy for stallThreshold.
	stallTimer    *time.Timer
	stallTimerSet bool

	// pool is nil unless Run is in progress.
	pool *workerPool
	// busy counts the regular workers that have an item, and lastStart is when one of them last took one.
	busy      int
	lastStart time.Time
	// extra counts the extra workers, each of which has an item. maxExtra is their limit.
	extra, maxExtra int
}

// New returns a queue with the given number of regular workers, or with one if that number is lower.
func New(workers int) *Queue {
	return &Queue{
		workers: max(workers, 1),
		rules:   map[rules.ID]*ruleQueue{},
		tenants: map[string]*tenantQueue{},
		ready: indexedHeap[*ruleQueue]{
			less:     (*ruleQueue).less,
			position: func(r *ruleQueue) *int32 { return &r.readyPosition },
		},
		starved: indexedHeap[*ruleQueue]{
			less:     (*ruleQueue).less,
			position: func(r *ruleQueue) *int32 { return &r.starvedPosition },
		},
		distant: indexedHeap[*ruleQueue]{
			less:     (*ruleQueue).less,
			position: func(r *ruleQueue) *int32 { return &r.distantPosition },
		},
		timers: indexedHeap[*item]{
			less:     func(a, b *item) bool { return a.fireAt.Before(b.fireAt) },
			position: func(it *item) *int32 { return &it.timerPosition },
		},
		// Both timers fire once at the start, which is harmless: Run checks what is due whenever either fires.
		nextTimer:  time.NewTimer(0),
		stallTimer: time.NewTimer(0),
	}
}

// SetRule registers a rule or changes its shares, which count as at least one. The queue drops the keys of any rule
// that is not registered.
func (q *Queue) SetRule(id rules.ID, shares int) {
	q.update(func() {
		if q.rules[id] == nil {
			q.rules[id] = newRuleQueue(id)
			q.joinTenant(q.rules[id])
		}
		q.setShares(q.rules[id], max(shares, 1))
	})
}

// SetSerial says whether a rule may have only one key in flight.
func (q *Queue) SetSerial(id rules.ID, serial bool) {
	q.updateRule(id, func(r *ruleQueue) { r.serial = serial })
}

// RemoveRule drops a rule's keys, timers and pause. Items that are being processed run to completion.
func (q *Queue) RemoveRule(id rules.ID) {
	q.updateRule(id, func(r *ruleQueue) {
		for _, it := range r.items {
			q.timers.update(it, false)
			r.dequeue(it)
			r.forgetIfUnused(it)
		}
		r.paused = false
		q.setShares(r, 0)
		q.dropIfRemoved(r)
	})
}

// Pause stops a rule's keys from starting. They can still be added, and start after Resume.
func (q *Queue) Pause(id rules.ID) { q.updateRule(id, func(r *ruleQueue) { r.paused = true }) }

// Resume undoes Pause.
func (q *Queue) Resume(id rules.ID) { q.updateRule(id, func(r *ruleQueue) { r.paused = false }) }

// Add enqueues a key. A key that is already queued stays queued once, at the higher of the two priorities. A key that
// is being processed is processed again afterwards.
func (q *Queue) Add(key Key, priority Priority) {
	ref := compact(key.Object)
	q.updateRule(key.Rule, func(r *ruleQueue) { r.enqueue(r.item(ref), priority) })
}

// AddAt sets a timer that enqueues a key as Fresh. A key has only one timer, so this call replaces any earlier one.
// The zero time cancels it.
func (q *Queue) AddAt(key Key, at time.Time) {
	ref := compact(key.Object)
	q.mu.Lock()
	defer q.mu.Unlock()
	r := q.registered(key.Rule)
	if r == nil {
		return
	}
	it := r.item(ref)
	wasEarliest := it == q.timers.peek()
	it.fireAt = at
	q.timers.update(it, !at.IsZero())
	r.forgetIfUnused(it)
	if wasEarliest || it == q.timers.peek() {
		q.resetNextTimer()
	}
}

// Len returns how many work items of a rule are queued and how many are being processed. Timers are not counted.
// Both numbers are read at the same instant, so an item that passes from the queue to a worker is in one of them.
func (q *Queue) Len(id rules.ID) (queued, active int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.rules[id]; r != nil {
		return r.depth, r.inFlight
	}
	return 0, 0
}

// registered returns a rule's queue, or nil if the rule is unknown or has been removed.
func (q *Queue) registered(id rules.ID) *ruleQueue {
	if r := q.rules[id]; r != nil && r.shares > 0 {
		return r
	}
	return nil
}

// updateRule is like update for a change to one rule. It does nothing if the rule is not registered.
func (q *Queue) updateRule(id rules.ID, change func(*ruleQueue)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.registered(id); r != nil {
		change(r)
		q.reorder(r)
		q.dispatch()
	}
}

// dropIfRemoved forgets a removed rule once it has nothing in flight. Until then the rule is kept, so that no key is
// processed twice at once if the rule is registered again.
func (q *Queue) dropIfRemoved(r *ruleQueue) {
	if r.shares == 0 && r.inFlight == 0 {
		delete(q.rules, r.id)
		q.leaveTenant(r)
	}
}

// setShares changes one rule's shares, and with them the fair share of every rule.
func (q *Queue) setShares(r *ruleQueue, shares int) {
	q.totalShares += shares - r.shares
	r.shares = shares
	for _, other := range q.rules {
		q.reorder(other)
	}
}

// fireTimers enqueues the keys whose timers have expired.
func (q *Queue) fireTimers() {
	now := time.Now()
	for it := q.timers.peek(); it != nil && !it.fireAt.After(now); it = q.timers.peek() {
		q.timers.update(it, false)
		it.rule.enqueue(it, Fresh)
		q.reorder(it.rule)
	}
	q.resetNextTimer()
}

// resetNextTimer sets nextTimer for the earliest item. If there is none, it may still fire, and then finds nothing due.
func (q *Queue) resetNextTimer() {
	if earliest := q.timers.peek(); earliest != nil {
		q.nextTimer.Reset(time.Until(earliest.fireAt))
	}
}
