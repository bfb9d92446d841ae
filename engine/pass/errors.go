package pass

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/budget"
	"windvane.dev/windvane/engine/pass/httpcall"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/expression"
)

// maxBackoff is the longest pause before a pass or a write is tried again.
const maxBackoff = time.Minute

// Backoff returns the first pause, doubled a number of times, up to one minute.
func Backoff(first time.Duration, doublings int) time.Duration {
	return min(first<<min(max(doublings, 0), 16), maxBackoff)
}

// Retry says whether a pass is tried again even if nothing changes.
type Retry struct {
	Wanted bool
	// Transient is true if the cause lies outside the rule and its inputs, such as an unreachable server.
	Transient bool
	// After is the least time to wait, if a server asked for one.
	After time.Duration
}

// stopError is an error that says with which reason the pass ends, and whether it is tried again.
type stopError struct {
	reason Reason
	err    error
	retry  Retry
	// wait is set if the pass stops at a wait that has a timeout.
	wait *openWait
}

func (s *stopError) Error() string { return s.err.Error() }
func (s *stopError) Unwrap() error { return s.err }

// stopf ends the pass with no retry: only a change of the object or of the rule starts the next.
func stopf(reason Reason, format string, args ...any) *stopError {
	return &stopError{reason: reason, err: fmt.Errorf(format, args...)}
}

// transientStop ends the pass for a cause outside the rule, and asks for a retry no sooner than after.
func transientStop(reason Reason, err error, after time.Duration) *stopError {
	return &stopError{reason: reason, err: err, retry: Retry{Wanted: true, Transient: true, After: after}}
}

func conflictf(format string, args ...any) error {
	return &stopError{reason: Conflict, err: fmt.Errorf(format, args...), retry: Retry{Wanted: true}}
}

// changedSinceRead ends the pass as Stale.
func changedSinceRead(ref object.Ref) error {
	return transientStop(Stale, fmt.Errorf("%s has changed", ref), 0)
}

// goneSinceRead ends the pass as Stale.
func goneSinceRead(ref object.Ref) error {
	return transientStop(Stale, fmt.Errorf("%s is gone", ref), 0)
}

// managedBy ends the pass of an object that another instance of the engine manages.
func managedBy(instance string) error {
	return stopf(Skipped, "the rule of this name in instance %q manages the object", instance)
}

// classify turns the error of a pass into its reason, and decides on a retry.
func classify(err error) (Reason, Retry) {
	if err == nil {
		return Reconciled, Retry{}
	}
	var stop *stopError
	var unavailable *world.UnavailableError
	var missing *expression.RequiredError
	var refusal apierrors.APIStatus
	switch {
	case errors.As(err, &stop):
		return stop.reason, stop.retry
	case errors.As(err, new(*budget.LimitError)):
		// The same inputs will fail again, and a retry is expensive.
		return Failed, Retry{Wanted: true, After: maxBackoff}
	case errors.As(err, new(*httpcall.UnusableError)):
		return Failed, Retry{Wanted: true, Transient: true}
	case errors.As(err, &unavailable):
		return Waiting, Retry{Wanted: true, Transient: true}
	case errors.As(err, &missing):
		return Waiting, Retry{}
	case apierrors.IsConflict(err), errors.Is(err, context.Canceled), errors.Is(err, budget.ErrInUse):
		return Stale, Retry{Wanted: true, Transient: true}
	case errors.As(err, &refusal):
		seconds, _ := apierrors.SuggestsClientDelay(err)
		code := int(refusal.Status().Code)
		transient := code == http.StatusForbidden || !isFinalRefusal(code)
		return Failed, Retry{Wanted: true, Transient: transient, After: time.Duration(seconds) * time.Second}
	}
	// Most other errors come from expressions. A retry of those costs no request.
	return Failed, Retry{Wanted: true}
}

func isTransient(err error) bool {
	_, retry := classify(err)
	return retry.Transient
}

// isUnavailable reports whether an error says that something cannot be read or reached for now.
func isUnavailable(err error) bool {
	return err != nil && errors.As(err, new(*world.UnavailableError)) && !errors.Is(err, errWaitsForOthers)
}

// skipsStatus reports whether an error ends the pass at once, with nothing to report in the object's status.
func skipsStatus(err error) bool {
	reason, _ := classify(err)
	return reason.Interrupted() || reason == Skipped
}

// isFinalRefusal reports whether an HTTP status means that the request had no effect, and
// that a repeat would have none.
func isFinalRefusal(code int) bool {
	switch code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusConflict,
		http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return code/100 == 4
}

// errorList collects the errors of steps that do not stop one another. It keeps the most severe, and counts the rest.
type errorList struct {
	worst error
	count int
}

func (l *errorList) add(err error) {
	if err == nil {
		return
	}
	l.count++
	if l.worst == nil || severity(err) > severity(l.worst) {
		l.worst = err
	}
}

func (l *errorList) err() error {
	if l.count > 1 {
		return fmt.Errorf("%w (and %d more)", l.worst, l.count-1)
	}
	return l.worst
}

// combine returns what an errorList of these errors would.
func combine(errs ...error) error {
	var list errorList
	for _, err := range errs {
		list.add(err)
	}
	return list.err()
}

// severity ranks errors, so that one which asks for a retry is never hidden by one that does not.
func severity(err error) int {
	reason, retry := classify(err)
	switch {
	case reason == Throttled:
		return 5
	case reason == Stale:
		return 4
	case retry.Wanted && reason != Waiting:
		return 3
	case retry.Wanted:
		return 2
	case reason != Waiting:
		return 1
	}
	return 0
}

// prefix adds to an error the part of the rule in which it arose. It returns nil for nil.
func prefix(where string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", where, err)
}

// addKeepingTransient is add, except that an error that may pass takes the place of one that will not. A hook or a
// finalizer gives up on the latter, and would so lose the requests of the other items too.
func (l *errorList) addKeepingTransient(err error) {
	l.add(err)
	if isTransient(err) && !isTransient(l.worst) && severity(err) == severity(l.worst) {
		l.worst = err
	}
}

// isInterruption reports whether an error ends the pass before it has an outcome, so that it will simply run again.
func isInterruption(err error) bool {
	reason, _ := classify(err)
	return reason.Interrupted()
}
