package queue

import (
	"context"
	"sync"
	"time"
)

const (
	// slow is how long every worker must be held before passes start beyond the limit.
	slow = 50 * time.Millisecond
	// namespaceSpares is how many passes beyond the limit a rule gets on top of its share.
	namespaceSpares = 4
)

// crew is the goroutines of one Run.
type crew struct {
	ctx    context.Context
	handle func(Key)
	all    sync.WaitGroup
	// idle is a stack, so that the goroutine that has just finished goes on.
	idle []chan *item
}

// Run calls handle for each key, never for one key twice at once. It returns
// when ctx is done and the passes in flight have finished. One Run may be under way at a time.
func (q *Queue) Run(ctx context.Context, handle func(Key)) {
	c := &crew{ctx: ctx, handle: handle}
	q.advance(func() { q.crew = c })
	for ctx.Err() == nil {
		select {
		case <-q.alarm.C:
			q.advance(q.ring)
		case <-q.stall.C:
			q.advance(func() { q.stallArmed = false })
		case <-ctx.Done():
		}
	}
	q.advance(func() {
		q.crew = nil
		c.dismiss(0)
	})
	c.all.Wait()
}

// advance makes a change, and starts what it allows.
func (q *Queue) advance(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	q.dispatch()
}

// rank files a rule after any change to it.
func (q *Queue) rank(r *rule) {
	ready := !r.paused && r.hasWork()
	entitled := false
	if ready {
		share := q.share(r)
		entitled = r.inFlight < share || r.beyond < share+namespaceSpares && r.hasIdleLane()
	}
	q.ready.set(r, ready)
	q.entitled.set(r, entitled)
}

func (q *Queue) share(r *rule) int { return max(1, q.workers*r.shares/q.shares) }

func (q *Queue) dispatch() {
	if q.crew == nil || q.crew.ctx.Err() != nil {
		return
	}
	for q.held < q.workers && q.ready.first() != nil {
		q.held++
		q.lastHeld = time.Now()
		q.start(q.ready.first(), false)
	}
	if q.entitled.first() == nil || q.stallArmed {
		return
	}
	if left := slow - time.Since(q.lastHeld); left > 0 {
		q.stallArmed = true
		q.stall.Reset(left)
		return
	}
	for q.entitled.first() != nil {
		q.start(q.entitled.first(), true)
	}
}

func (q *Queue) start(r *rule, beyond bool) {
	it := r.take(beyond && r.inFlight >= q.share(r))
	if it.beyond = beyond; beyond {
		r.beyond++
	}
	// A rule saves up no turns while it is idle.
	q.clock = max(q.clock, r.turn)
	r.turn = q.clock + 1/float64(r.shares)
	q.rank(r)

	c := q.crew
	if len(c.idle) == 0 {
		inbox := make(chan *item, 1)
		c.idle = append(c.idle, inbox)
		c.all.Go(func() { q.work(c, inbox) })
	}
	c.pop() <- it
}

func (q *Queue) work(c *crew, inbox chan *item) {
	for it := range inbox {
		c.handle(Key{Rule: it.rule.name, Object: it.ref()})
		q.mu.Lock()
		q.finish(it)
		c.idle = append(c.idle, inbox)
		q.dispatch()
		if q.crew == c {
			c.dismiss(q.workers)
		} else {
			c.dismiss(0)
		}
		q.mu.Unlock()
	}
}

func (q *Queue) finish(it *item) {
	r := it.rule
	if it.beyond {
		r.beyond--
	} else {
		q.held--
	}
	r.finish(it)
	q.rank(r)
	q.dropIfRemoved(r)
}

func (c *crew) pop() chan *item {
	inbox := c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]
	return inbox
}

// dismiss ends all but that many of the idle goroutines.
func (c *crew) dismiss(keep int) {
	for len(c.idle) > keep {
		close(c.pop())
	}
}
