package runner

import (
	"sync/atomic"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

const (
	// An evaluation of match that takes longer than slowMatch holds up the watch, which other rules share.
	slowMatch = time.Millisecond
	// After maxSlowMatches of those in a row, match is evaluated only in passes.
	maxSlowMatches = 3
)

// prefilter evaluates a rule's match as an event arrives. Most events of a busy kind are for objects
// that do not match, and handing one to a worker costs more than finding that out.
type prefilter struct {
	match *expression.Expression
	// reads is the fields of the object that match reads. It is nil if match reads anything else, or if there is none.
	reads       *fields.Set
	slowMatches atomic.Int32
}

// canSkip reports whether an object needs no work at all: it does not match, and no earlier
// pass has left anything to undo.
func (r *Runner) canSkip(old, o *object.Object) bool {
	f := &r.prefilter
	hasRecords := len(old.Annotations)+len(o.Annotations) > 0 || r.HasFinalizer(o) || !o.Deleting.IsZero()
	usable := f.reads != nil && o.Body != nil && f.slowMatches.Load() < maxSlowMatches
	if hasRecords || !usable || r.store.has(r.Key(o.Ref)) {
		return false
	}
	began := time.Now()
	e := &objectEnv{value: o.Part(f.reads)}
	matches, err := f.match.Bool(e)
	if time.Since(began) > slowMatch {
		f.slowMatches.Add(1)
	} else {
		f.slowMatches.Store(0)
	}
	return err == nil && !matches && !e.needsPass
}

// objectReads returns the fields of the object that an expression reads.
// It returns nil if the expression is nil, or if it also reads a look-up or a var.
func objectReads(e *expression.Expression) *fields.Set {
	if e == nil {
		return nil
	}
	all := fields.Of()
	for root, reads := range e.Reads(fields.All()) {
		if root.Variable != "object" {
			return nil
		}
		all = fields.Union(all, reads)
	}
	return all
}

// objectEnv is an expression.Env that knows only the object.
// If the expression asks for more, such as the time, it sets needsPass, and the result is not used.
type objectEnv struct {
	value     any
	needsPass bool
}

func (e *objectEnv) Variable(string) any                { return e.value }
func (e *objectEnv) Member(string, string) (any, error) { e.needsPass = true; return nil, nil }
func (e *objectEnv) Now() time.Time                     { e.needsPass = true; return time.Time{} }
func (e *objectEnv) WakeAt(time.Time)                   { e.needsPass = true }
func (e *objectEnv) Sustained(string, bool) time.Time   { return e.Now() }
func (e *objectEnv) HasStatus(string, string) bool      { e.needsPass = true; return true }
func (e *objectEnv) MarkSecret(string)                  {}
func (e *objectEnv) MarkSecretPart(string)              {}
