package clusters

import (
	"context"
	"sync"
	"time"
)

// maxBatchWait is the longest that a new watch waits for other subscriptions to join it.
const maxBatchWait = 300 * time.Millisecond

// BatchWatches briefly delays the start of new watches, until done is called. Subscriptions to one resource that
// are made in the meantime share one LIST; otherwise each that reads further fields would cause a relist.
func (p *Pool) BatchWatches() (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.batchSize++
	if p.batchSize == 1 {
		p.batchDone = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.batchSize--
		if p.batchSize == 0 {
			close(p.batchDone)
		}
	})
}

// WaitForBatch blocks until every caller of BatchWatches is done, or for maxBatchWait at most.
func (p *Pool) WaitForBatch(ctx context.Context) {
	p.mu.Lock()
	done := p.batchDone
	p.mu.Unlock()
	select {
	case <-done:
	case <-time.After(maxBatchWait):
	case <-ctx.Done():
	}
}
