package ui

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	// idleLimit is how long a watch or a result is kept after a page last needed it.
	idleLimit = 2 * time.Minute
	// retryAfter is how long a failed load is not repeated.
	retryAfter = time.Second
	// After a load, the next one waits twice as long as that took, up to maxCooldown. This bounds the work that the
	// page of an object which changes all the time causes the API server.
	maxCooldown = 10 * time.Second
)

// errLoading means that the first load of a result has not ended. The page says so, and asks again.
var errLoading = errors.New("still loading")

// results remembers what was read for the pages. Loads run in the background, so that a slow cluster delays no page
// past its deadline, and all open pages share them.
type results[T any] struct {
	// lifetime ends the loads, which running counts.
	lifetime context.Context
	running  *sync.WaitGroup
	// maxAge is how long a result is used although its inputs seem unchanged.
	maxAge time.Duration

	mu    sync.Mutex
	byKey map[string]*result[T]
}

type result[T any] struct {
	value T
	err   error
	// inputs describes what value was loaded from.
	inputs string
	// A changed input starts a load from cooldownEnd on. From expires on, a load starts anyway.
	cooldownEnd, expires, used time.Time
	// loading is closed when the load in flight ends. It is nil if there is none.
	loading chan struct{}
}

func newResults[T any](lifetime context.Context, running *sync.WaitGroup, maxAge time.Duration) *results[T] {
	return &results[T]{lifetime: lifetime, running: running, maxAge: maxAge, byKey: map[string]*result[T]{}}
}

// get returns the result for a key. It loads it again if inputs differs from that of the last load, and waits for that
// until ctx ends. Then it returns the result before, or errLoading.
func (r *results[T]) get(ctx context.Context, key, inputs string, load func(context.Context) (T, error)) (T, error) {
	entry, loading := r.start(key, inputs, load)
	if loading != nil {
		select {
		case <-loading:
		case <-ctx.Done():
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return entry.value, entry.err
}

// start begins a load unless one is in flight or the result is current.
func (r *results[T]) start(key, inputs string, load func(context.Context) (T, error)) (*result[T], <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(r.byKey, func(_ string, old *result[T]) bool { return now.Sub(old.used) > idleLimit })
	entry := r.byKey[key]
	if entry == nil {
		entry = &result[T]{err: errLoading}
		r.byKey[key] = entry
	}
	entry.used = now
	if entry.loading == nil && (entry.inputs != inputs && !now.Before(entry.cooldownEnd) || now.After(entry.expires)) {
		entry.inputs, entry.loading = inputs, make(chan struct{})
		r.running.Go(func() { r.finish(entry, load) })
	}
	return entry, entry.loading
}

func (r *results[T]) finish(entry *result[T], load func(context.Context) (T, error)) {
	began := time.Now()
	value, err := load(r.lifetime)
	r.mu.Lock()
	defer r.mu.Unlock()
	entry.value, entry.err = value, err
	entry.cooldownEnd = time.Now().Add(min(2*time.Since(began), maxCooldown))
	entry.expires = time.Now().Add(r.maxAge)
	if err != nil {
		entry.expires = time.Now().Add(retryAfter)
	}
	close(entry.loading)
	entry.loading = nil
}
