package concurrency

import (
	"context"
	"slices"
	"sync"
)

// Usage records which limiters some requests have passed. It is safe for concurrent use.
type Usage struct {
	mu       sync.Mutex
	limiters []*Limiter
}

type usageKey struct{}

// Track returns a context whose requests are recorded in the Usage.
func (u *Usage) Track(ctx context.Context) context.Context {
	return context.WithValue(ctx, usageKey{}, u)
}

func noteUsage(ctx context.Context, l *Limiter) {
	u, tracked := ctx.Value(usageKey{}).(*Usage)
	if !tracked {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if !slices.Contains(u.limiters, l) {
		u.limiters = append(u.limiters, l)
	}
}

// AnyFull reports whether one of the limiters now has as many requests in flight as it should.
func (u *Usage) AnyFull() bool { return u.anyLimiter((*Limiter).isFull) }

// AnyDistant reports whether one of the requests went to a distant server.
func (u *Usage) AnyDistant() bool { return u.anyLimiter((*Limiter).IsDistant) }

func (u *Usage) anyLimiter(test func(*Limiter) bool) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.ContainsFunc(u.limiters, test)
}
