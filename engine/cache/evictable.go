package cache

// This file bounds the memory for large Bodies that are read one at a time. A rule that watches all Secrets, and
// matches a few of them, would otherwise hold every copy of a large one, though it never needs two at once.

import (
	"context"
	"slices"

	"windvane.dev/windvane/engine/object"
)

const (
	// largeBody is the size in bytes above which a Body is evictable. Below it a GET costs more than the memory.
	largeBody = 32 << 10
	// evictableBodyBudget is how many bytes a store spends on evictable Bodies.
	evictableBodyBudget = 16 << 20
	// maxEvictedReads is how many evicted Bodies an informer reads at once. Each is in memory several times meanwhile.
	maxEvictedReads = 4
)

// newItem classifies an object from a list or a watch event by what the subscribers want of its Body.
func (inf *informer) newItem(o *object.Object) item {
	it := item{Object: o, kept: inf.keeps(o)}
	if !it.kept && len(o.Body) > largeBody {
		inf.mu.Lock()
		subscribers := inf.subscribers
		inf.mu.Unlock()
		it.evictable = slices.ContainsFunc(subscribers, func(sub *subscriber) bool { return sub.selects(o) })
	}
	return it
}

// evictableBytes returns the size of the entry's Body if it counts against evictableBodyBudget, and otherwise zero.
func (e *entry) evictableBytes() int {
	if e.stored == nil || !e.evictable || e.kept || e.requested {
		return 0
	}
	return len(e.stored.Body)
}

func (s *store) isEvictable(k key) bool {
	e := s.entries[k]
	return e != nil && e.evictable
}

// getEvictable is get for an object whose Body the store need not keep. It reads a missing Body from the API server
// each time.
func (inf *informer) getEvictable(ctx context.Context, cached *object.Object) (*object.Object, error) {
	if cached == nil || cached.Body != nil {
		return cached, nil
	}
	select {
	case inf.evictedReads <- struct{}{}:
		defer func() { <-inf.evictedReads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	r, err := inf.fetchOne(ctx, cached)
	if r == nil || r.deleted() {
		return nil, err
	}
	return r.Object, nil
}
