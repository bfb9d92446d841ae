package ledger

import (
	"context"
	"slices"
	"sync"
)

// changeQueue holds the changes of one Secret that wait to be written, so that one write can take all of them.
type changeQueue struct {
	mu      sync.Mutex
	changes []*queuedChange
}

type queuedChange struct {
	ctx context.Context
	// mu guards apply, which is nil once its caller has stopped waiting.
	mu    sync.Mutex
	apply func(*content)
	// written is guarded by the Secret's write lock.
	written bool
}

func (q *changeQueue) add(ctx context.Context, apply func(*content)) *queuedChange {
	q.mu.Lock()
	defer q.mu.Unlock()
	change := &queuedChange{ctx: ctx, apply: apply}
	q.changes = append(q.changes, change)
	return change
}

// withdraw makes sure that the change is not applied after its caller has returned.
func (c *queuedChange) withdraw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apply = nil
}

// applyTo reports whether it has applied the change, which it does only while its caller still wants that.
func (c *queuedChange) applyTo(content *content) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.apply == nil || c.ctx.Err() != nil {
		return false
	}
	c.apply(content)
	return true
}

// writeWith writes a change together with all that wait, unless an earlier write has taken it along. If the write
// fails, each of the others is tried by its own caller. The caller holds the Secret's write lock.
func (q *changeQueue) writeWith(own *queuedChange, write func(changes func(*content)) error) error {
	if own.written {
		return nil
	}
	q.mu.Lock()
	others := slices.DeleteFunc(q.changes, func(c *queuedChange) bool { return c == own })
	q.changes = nil
	q.mu.Unlock()

	var applied []*queuedChange
	err := write(func(c *content) {
		own.apply(c)
		applied = slices.DeleteFunc(slices.Clone(others), func(other *queuedChange) bool { return !other.applyTo(c) })
	})
	if err != nil {
		return err
	}
	for _, other := range applied {
		other.written = true
	}
	return nil
}
