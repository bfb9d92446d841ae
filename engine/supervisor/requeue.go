package supervisor

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/utils/clock"

	"windvane.dev/windvane/engine/process/wakeup"
)

// requeuer decides when a supervisor reconciles next. Only now may be called from other goroutines.
type requeuer struct {
	clock  clock.WithDelayedExecution
	signal wakeup.Signal
	log    *slog.Logger
	// deadline is the earliest time that the current reconcile has asked for, or zero.
	deadline time.Time
}

// now asks for a reconcile as soon as possible.
func (r *requeuer) now() { r.signal.Notify() }

// after asks for a reconcile after at most delay, like RequeueAfter in controller-runtime.
func (r *requeuer) after(delay time.Duration) { r.at(r.clock.Now().Add(delay)) }

// retry logs a request that has failed, and asks for a reconcile in which it is sent again.
func (r *requeuer) retry(message string, err error) {
	r.log.Debug(message, "error", err)
	r.after(retryInterval)
}

// at asks for a reconcile no later than a time. The request lapses at the next reconcile, whatever causes that.
func (r *requeuer) at(deadline time.Time) {
	if r.deadline.IsZero() || deadline.Before(r.deadline) {
		r.deadline = deadline
	}
}

// waitUntil reports whether a time is still in the future. If it is, it asks for a reconcile at that time.
func (r *requeuer) waitUntil(deadline time.Time) bool {
	waiting := r.clock.Now().Before(deadline)
	if waiting {
		r.at(deadline)
	}
	return waiting
}

// next blocks until it is time to reconcile. It returns false if ctx is done first.
func (r *requeuer) next(ctx context.Context) bool {
	var timeout <-chan time.Time
	if !r.deadline.IsZero() {
		timeout = r.clock.After(r.deadline.Sub(r.clock.Now()))
		r.deadline = time.Time{}
	}
	select {
	case <-r.signal:
	case <-timeout:
	case <-ctx.Done():
		return false
	}
	return true
}
