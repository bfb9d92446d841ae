package runner

import (
	"sync/atomic"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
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
	ObjectMatch
	slowMatches atomic.Int32
}

// ObjectMatch evaluates a rule's match without a pass, which works if it depends on nothing but the object.
type ObjectMatch struct {
	rule *rules.Rule
	// Reads is the fields of the object that Decide needs. It is nil if there is no match, or only a pass can tell.
	Reads *fields.Set
}

// NewObjectMatch returns the ObjectMatch of a rule.
func NewObjectMatch(rule *rules.Rule) ObjectMatch {
	return ObjectMatch{rule: rule, Reads: objectReads(rule.Match)}
}

// Decide evaluates match for an object that has the fields of Reads. decided is false if only a pass can tell.
func (m ObjectMatch) Decide(o *object.Object) (matches, decided bool) {
	if m.Reads == nil {
		return m.rule.Match == nil, m.rule.Match == nil && !m.rule.WatchesOnlyNew()
	}
	e := &objectEnv{value: o.Part(m.Reads)}
	m.rule.SetDefaults(e.value)
	matches, err := m.rule.Match.Bool(e)
	return matches, err == nil && !e.needsPass && (!matches || !m.rule.WatchesOnlyNew())
}

// canSkip reports whether an object needs no work at all: it does not match, and no earlier
// pass has left anything to undo.
func (r *Runner) canSkip(old, o *object.Object) bool {
	f := &r.prefilter
	hasRecords := len(old.Annotations)+len(o.Annotations) > 0 || r.HasFinalizer(o) || !o.Deleting.IsZero()
	usable := f.Reads != nil && o.Body != nil && f.slowMatches.Load() < maxSlowMatches
	if hasRecords || !usable || r.store.has(r.Key(o.Ref)) {
		return false
	}
	began := time.Now()
	matches, decided := f.Decide(o)
	if time.Since(began) > slowMatch {
		f.slowMatches.Add(1)
	} else {
		f.slowMatches.Store(0)
	}
	return decided && !matches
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
