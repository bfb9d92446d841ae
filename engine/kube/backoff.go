package kube

import (
	"context"
	"math/rand/v2"
	"time"
)

// MaxBackoff is the longest pause between two attempts of a request that keeps failing.
const MaxBackoff = 30 * time.Second

// Backoff yields the pauses between the attempts of a request that keeps failing.
type Backoff struct {
	// First is the first pause. Each further one is Factor times as long, up to MaxBackoff.
	First  time.Duration
	Factor float64

	last time.Duration
}

// Next returns the next pause. It is shortened at random, so that requests which failed together do not retry together.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(time.Duration(float64(b.last)*b.Factor), b.First), MaxBackoff)
	return b.last - rand.N(b.last/8)
}

// Reset makes the next pause the first again.
func (b *Backoff) Reset() { b.last = 0 }

type withoutRetriesKey struct{}

// WithoutRetries returns a context whose requests are not repeated when the API server asks for that. It is for callers
// that have a backoff of their own.
func WithoutRetries(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutRetriesKey{}, true)
}
