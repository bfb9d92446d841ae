package kube

import (
	"context"
	"sync"
	"time"
)

// askEvery is how long an answer stands that is not kept for good.
const askEvery = time.Second

// memo remembers answers, failures included, so that a question goes to the
// server at most once a second however many ask it. A slow question holds up no other.
type memo[K comparable, V any] struct {
	ask func(context.Context, K) (V, error)
	// keep, unless nil, says which answers stand until they are forgotten.
	keep func(V) bool

	mu      sync.Mutex
	answers map[K]*answer[V]
}

// answer is immutable once done is closed.
type answer[V any] struct {
	done    chan struct{}
	value   V
	err     error
	kept    bool
	expires time.Time
	// abandoned says that the asker gave up, which tells others nothing.
	abandoned bool
}

func (m *memo[K, V]) get(ctx context.Context, key K) (V, error) {
	for {
		a, mine := m.claim(key)
		if mine {
			m.complete(ctx, key, a)
			return a.value, a.err
		}
		select {
		case <-a.done:
			if !a.abandoned {
				return a.value, a.err
			}
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		}
	}
}

func (m *memo[K, V]) complete(ctx context.Context, key K, a *answer[V]) {
	// A pass that panics here must leave no other waiting.
	a.abandoned = true
	defer close(a.done)
	a.value, a.err = m.ask(ctx, key)
	a.kept = a.err == nil && m.keep != nil && m.keep(a.value)
	a.abandoned = a.err != nil && ctx.Err() != nil
	a.expires = time.Now().Add(askEvery)
}

// claim gives the answer that stands or is under way, or a new one that the caller must complete.
func (m *memo[K, V]) claim(key K) (a *answer[V], mine bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a = m.answers[key]; a != nil && !a.stale() {
		return a, false
	}
	if m.answers == nil {
		m.answers = map[K]*answer[V]{}
	}
	a = &answer[V]{done: make(chan struct{})}
	m.answers[key] = a
	return a, true
}

func (a *answer[V]) stale() bool {
	select {
	case <-a.done:
		return a.abandoned || !a.kept && !time.Now().Before(a.expires)
	default:
		return false
	}
}

func (m *memo[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.answers, key)
}
