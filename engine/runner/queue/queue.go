// Package queue decides which pass runs next.
//
// A free worker goes to the rule that has the fewest passes in flight for its
// shares, and within it to the namespace that has the fewest; equals take
// turns. Fresh keys go before Bulk ones, which get one turn in eight.
//
// When every worker has been held for 50 ms, passes start beyond the limit: for
// a rule that has less than its share of the workers in flight (at least one),
// and for a namespace that has nothing in flight within its rule. A rule gets
// at most its share plus four of these, so the passes in flight never exceed
// twice the workers plus five for each rule.
package queue

import (
	"sync"
	"time"

	"windvane.dev/windvane/engine/object"
)

// Key names a pass: one rule over one object.
type Key struct {
	Rule   string
	Object object.Ref
}

// Priority orders the keys of one rule.
type Priority uint8

// Fresh is for changes and timers, Bulk for start-up and resync work.
const (
	Fresh Priority = iota
	Bulk
)

// Queue is a fair work queue with timers. It is safe for concurrent use.
type Queue struct {
	workers int

	mu    sync.Mutex
	rules map[string]*rule
	// shares is the sum over all rules.
	shares int
	// ready holds the rules that can start a pass, and entitled those of them that may go beyond the limit.
	ready, entitled ranking[*rule]
	// clock is the turn of the rule that started last.
	clock float64

	timers ranking[*item]
	// alarm rings for the first of the timers, and stall when the workers turn slow.
	alarm, stall *time.Timer
	stallArmed   bool

	// crew is nil unless Run is under way.
	crew *crew
	// held counts the passes within the limit, the last of which began at lastHeld.
	held     int
	lastHeld time.Time
}

// New makes a queue that runs that many passes at once (at least one), and more only when they are slow.
func New(workers int) *Queue {
	q := &Queue{workers: max(workers, 1), rules: map[string]*rule{}, alarm: stoppedTimer(), stall: stoppedTimer()}
	q.ready = ranking[*rule]{before: (*rule).before, place: func(r *rule) *int32 { return &r.readyAt }}
	q.entitled = ranking[*rule]{before: (*rule).before, place: func(r *rule) *int32 { return &r.entitledAt }}
	q.timers = ranking[*item]{
		before: func(a, b *item) bool { return a.due.Before(b.due) },
		place:  func(it *item) *int32 { return &it.timerAt },
	}
	return q
}

// SetRule makes a rule known, or changes its shares (at least one). Keys of a rule that is not known are dropped.
func (q *Queue) SetRule(name string, shares int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := q.rules[name]
	if r == nil {
		r = newRule(name)
		q.rules[name] = r
	}
	q.setShares(r, max(shares, 1))
}

// RemoveRule drops a rule with its keys, its timers and its pause. Its passes in flight run to their end.
func (q *Queue) RemoveRule(name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := q.known(name)
	if r == nil {
		return
	}
	for _, it := range r.items {
		q.timers.set(it, false)
		r.withdraw(it)
		r.release(it)
	}
	r.paused = false
	q.setShares(r, 0)
	q.dropIfRemoved(r)
	q.setAlarm()
}

// Pause lets the keys of a known rule gather, and starts none.
func (q *Queue) Pause(name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.known(name); r != nil {
		r.paused = true
		q.rank(r)
	}
}

// Resume ends a pause.
func (q *Queue) Resume(name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.known(name); r != nil {
		r.paused = false
		q.rank(r)
		q.dispatch()
	}
}

// Add asks for a pass. A key waits once, at the best priority asked for. One
// that is added while it runs runs again afterwards.
func (q *Queue) Add(key Key, priority Priority) {
	id := identify(key.Object)
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.known(key.Rule); r != nil {
		r.want(r.item(id), priority)
		q.rank(r)
		q.dispatch()
	}
}

// AddAt adds a key as Fresh at a time. A key has one timer, which this call replaces; the zero time cancels it.
func (q *Queue) AddAt(key Key, at time.Time) {
	id := identify(key.Object)
	q.mu.Lock()
	defer q.mu.Unlock()
	r := q.known(key.Rule)
	if r == nil {
		return
	}
	it := r.item(id)
	wasFirst := it == q.timers.first()
	it.due = at
	q.timers.set(it, !at.IsZero())
	r.release(it)
	if wasFirst || it == q.timers.first() {
		q.setAlarm()
	}
}

// Len returns how many work items of a rule are queued and how many are being processed. Timers are not counted.
// Both numbers are read at the same instant, so an item that passes from the queue to a worker is in one of them.
func (q *Queue) Len(rule string) (queued, active int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.rules[rule]; r != nil {
		return r.depth, r.inFlight
	}
	return 0, 0
}

func (q *Queue) known(name string) *rule {
	if r := q.rules[name]; r != nil && r.shares > 0 {
		return r
	}
	return nil
}

// dropIfRemoved keeps a removed rule while it has passes in flight, so that no
// key runs twice at once if the rule comes back.
func (q *Queue) dropIfRemoved(r *rule) {
	if r.shares == 0 && r.inFlight == 0 {
		delete(q.rules, r.name)
	}
}

func (q *Queue) setShares(r *rule, shares int) {
	q.shares += shares - r.shares
	r.shares = shares
	for _, other := range q.rules {
		q.rank(other)
	}
	q.dispatch()
}

// ring adds the keys whose time has come.
func (q *Queue) ring() {
	now := time.Now()
	for it := q.timers.first(); it != nil && !it.due.After(now); it = q.timers.first() {
		q.timers.set(it, false)
		it.rule.want(it, Fresh)
		q.rank(it.rule)
	}
	q.setAlarm()
}

func (q *Queue) setAlarm() {
	if first := q.timers.first(); first != nil {
		q.alarm.Reset(time.Until(first.due))
	} else {
		q.alarm.Stop()
	}
}

func stoppedTimer() *time.Timer {
	timer := time.NewTimer(time.Hour)
	timer.Stop()
	return timer
}
