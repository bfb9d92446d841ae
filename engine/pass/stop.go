package pass

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	firstBackoff, firstStaleBackoff = 250 * time.Millisecond, 10 * time.Millisecond
	maxBackoff                      = time.Minute
	// maxMessage keeps a message within what an Event takes.
	maxMessage = 1000
)

// stop is an error that says how the pass ends.
type stop struct {
	reason Reason
	err    error
	retry  retry
}

// retry says whether and when a pass is tried again though nothing changes.
type retry struct {
	wanted bool
	// transient says that the cause lies outside the rule and its inputs.
	transient bool
	after     time.Duration
}

func (s *stop) Error() string { return s.err.Error() }

func (s *stop) Unwrap() error { return s.err }

func stopf(reason Reason, format string, args ...any) *stop {
	return &stop{reason: reason, err: fmt.Errorf(format, args...)}
}

func conflictf(format string, args ...any) error {
	return &stop{Conflict, fmt.Errorf(format, args...), retry{wanted: true}}
}

func stalef(format string, args ...any) error {
	return &stop{Stale, fmt.Errorf(format, args...), retry{wanted: true, transient: true}}
}

// classify says how an error ends a pass.
func classify(err error) (Reason, retry) {
	var stopped *stop
	var unavailable *UnavailableError
	var refusal apierrors.APIStatus
	switch {
	case err == nil:
		return Reconciled, retry{}
	case errors.As(err, &stopped):
		return stopped.reason, stopped.retry
	case errors.As(err, &unavailable):
		return Waiting, retry{wanted: true, transient: true}
	case apierrors.IsConflict(err), errors.Is(err, context.Canceled):
		return Stale, retry{wanted: true, transient: true}
	case errors.As(err, &refusal):
		seconds, _ := apierrors.SuggestsClientDelay(err)
		code := int(refusal.Status().Code)
		return Failed, retry{wanted: true, transient: code == http.StatusForbidden || !definite(code), after: time.Duration(seconds) * time.Second}
	}
	// Most of these are errors of expressions. Trying again costs no request.
	return Failed, retry{wanted: true}
}

func isTransient(err error) bool {
	_, retry := classify(err)
	return retry.transient
}

// cutShort reports whether an error ends a pass at once, with nothing to say of the object.
func cutShort(err error) bool {
	reason, _ := classify(err)
	return reason == Stale || reason == Throttled || reason == Skipped
}

// definite reports whether an HTTP status says that the request had no effect, and would have none again.
func definite(code int) bool {
	switch code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return code/100 == 4
}

func (r Result) backoff(failures int) time.Duration {
	first := firstBackoff
	if r.Reason == Stale {
		first = firstStaleBackoff
	}
	return max(doubled(first, failures-1), r.retry.after)
}

func doubled(first time.Duration, times int) time.Duration {
	return min(first<<min(max(times, 0), 16), maxBackoff)
}

// faults gathers the errors of things that do not stop one another.
type faults struct {
	worst error
	count int
}

func (f *faults) add(err error) {
	if err == nil {
		return
	}
	if f.count++; f.worst == nil || severity(err) > severity(f.worst) {
		f.worst = err
	}
}

func (f *faults) err() error {
	if f.count > 1 {
		return fmt.Errorf("%w (and %d more)", f.worst, f.count-1)
	}
	return f.worst
}

// severity ranks errors so that one which asks for a retry is never hidden by one that does not.
func severity(err error) int {
	reason, retry := classify(err)
	switch {
	case reason == Throttled:
		return 5
	case reason == Stale:
		return 4
	case retry.wanted && reason != Waiting:
		return 3
	case retry.wanted:
		return 2
	case reason != Waiting:
		return 1
	}
	return 0
}

// prefix says where an error arose.
func prefix(place string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}

// guarded turns a panic into the failure of this pass alone.
func (p *pass) guarded(do func() error) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("internal error: %v", recovered)
			p.note(Change{Effect: Warned, Ref: p.ref, Detail: p.secrets.redact(err.Error()) + "\n" + string(debug.Stack())})
		}
	}()
	return do()
}

// message gives the text of an error as users see it. A pass that waits gives the rule's own words.
func (p *pass) message(err error) string {
	var stopped *stop
	if errors.As(err, &stopped) && !stopped.retry.wanted {
		err = stopped
	}
	return shorten(p.secrets.redact(err.Error()))
}

func shorten(text string) string {
	if len(text) <= maxMessage {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessage], "") + "…"
}
