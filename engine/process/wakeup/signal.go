// Package wakeup tells a goroutine that some state has changed and should be read again, or that some time has passed.
package wakeup

import (
	"context"
	"time"
)

// Signal is a channel that coalesces notifications: however many arrive while the receiver is busy, it wakes once.
type Signal chan struct{}

// New returns a Signal with no notification pending.
func New() Signal { return make(Signal, 1) }

// Notify wakes the receiver, or leaves a notification pending for it. It never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep waits for a duration, and reports false if ctx is done first.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
