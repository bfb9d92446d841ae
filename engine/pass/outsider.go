package pass

import (
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// maxSlowMatches is how many evaluations of match in a row may hold up a watch for slowMatch, before all are left to passes.
const slowMatch, maxSlowMatches = time.Millisecond, 3

// staysOut reports that an object needs no turn: no pass has left anything to do for it, and it does not match.
// Most events of a busy kind are such, and handing one to a worker costs more than judging it.
func (r *Runner) staysOut(old, o *object.Object) bool {
	recorded := len(old.Annotations)+len(o.Annotations) > 0 || r.HasFinalizer(o) || !o.Deleting.IsZero()
	if r.matchReads == nil || recorded || o.Body == nil || r.slowMatches.Load() >= maxSlowMatches || r.book.has(r.Key(o.Ref)) {
		return false
	}
	began, e := time.Now(), &objectEnv{value: o.Part(r.matchReads)}
	matches, err := r.rule.Match.Bool(e)
	if time.Since(began) > slowMatch {
		r.slowMatches.Add(1)
	} else {
		r.slowMatches.Store(0)
	}
	return err == nil && !matches && !e.needsPass
}

// objectReads gives what an expression reads of the object. It is nil if there is none, or it reads a look-up or var.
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

// objectEnv is an expression.Env that knows only the object, and notes when more is asked of it.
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

func (b *book) has(ref object.Ref) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.memories[ref] != nil
}
