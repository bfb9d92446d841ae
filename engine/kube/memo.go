package kube

import (
	"context"
	"sync"
	"time"
)

// memoTTL is how long a result is cached unless it is kept until forget.
const memoTTL = time.Second

// memo caches the results of load, including errors, so that each key costs at most one request a second however
// many callers want it. A slow load blocks only the callers of the same key.
type memo[K comparable, V any] struct {
	load func(context.Context, K) (V, error)
	// keep, if it is set, selects the values that stay cached until forget is called.
	keep func(V) bool

	mu      sync.Mutex
	results map[K]*result[V]
}

// result is the outcome of one load. It does not change once done is closed.
type result[V any] struct {
	done    chan struct{}
	value   V
	err     error
	kept    bool
	expires time.Time
	// abandoned means that the loading caller was cancelled or panicked. Other callers must then load for
	// themselves.
	abandoned bool
}

func (m *memo[K, V]) get(ctx context.Context, key K) (V, error) {
	for {
		r, mine := m.claim(key)
		if mine {
			m.complete(ctx, key, r)
			return r.value, r.err
		}
		select {
		case <-r.done:
			if !r.abandoned {
				return r.value, r.err
			}
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		}
	}
}

func (m *memo[K, V]) complete(ctx context.Context, key K, r *result[V]) {
	// If load panics, the deferred close still wakes the callers that are waiting.
	r.abandoned = true
	defer close(r.done)
	r.value, r.err = m.load(ctx, key)
	r.kept = r.err == nil && m.keep != nil && m.keep(r.value)
	r.abandoned = r.err != nil && ctx.Err() != nil
	r.expires = time.Now().Add(memoTTL)
}

// claim returns the cached or in-flight result for a key. If there is none, it returns a new result with mine set,
// and the caller must complete it.
func (m *memo[K, V]) claim(key K) (r *result[V], mine bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r = m.results[key]; r != nil && !r.stale() {
		return r, false
	}
	if m.results == nil {
		m.results = map[K]*result[V]{}
	}
	r = &result[V]{done: make(chan struct{})}
	m.results[key] = r
	return r, true
}

func (r *result[V]) stale() bool {
	select {
	case <-r.done:
		return r.abandoned || !r.kept && !time.Now().Before(r.expires)
	default:
		return false
	}
}

func (m *memo[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.results, key)
}
