package runner

import (
	"maps"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/lazymap"
)

// Progress sums up how far a rule has come with its objects. Reading it takes constant time.
type Progress struct {
	// Objects counts the objects that match, and Children their children.
	Objects, Children int
	// Failing, Stalled and Waiting count objects by the result of their last pass. Waiting includes Finalizing.
	Failing, Stalled, Waiting int
	// NotReady counts the objects that Runner.NotReady returns.
	NotReady int
	// Version changes whenever the result of Unreconciled or NotReady does.
	Version int
	// Behind counts the objects with events that no finished pass has handled yet. Timers and retries do not count.
	Behind int
	// CaughtUp counts how often Behind has fallen to zero.
	CaughtUp int
	// Wrote is true once any pass has tried to write or send something.
	Wrote bool
}

// Unreconciled is an object whose last pass failed or waits. It holds no Secret value.
type Unreconciled struct {
	Ref             object.Ref
	Reason          pass.Reason
	Action, Message string
	// Since is when passes began to stop at this action for this reason. A wait that stalls keeps its start.
	Since time.Time
	// MayBeOlder is true if that was the first pass of this process, so that an earlier process may have seen the same.
	MayBeOlder bool
}

// Progress returns the totals over the rule's objects.
func (r *Runner) Progress() Progress {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	progress := r.store.progress
	progress.Children += r.store.sharers.Count()
	progress.NotReady = len(r.store.notReady)
	return progress
}

// Unreconciled returns the objects whose last pass failed or waits, in no particular order.
func (r *Runner) Unreconciled() []Unreconciled {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	return slices.Collect(maps.Values(r.store.unreconciled))
}

// NotReady returns the objects that are reconciled, but to which the rule gives a Ready condition that is not true.
// With each comes the time at which that began.
func (r *Runner) NotReady() map[object.Ref]time.Time {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	return maps.Clone(r.store.notReady)
}

// FirstFailure names the first failing object in alphabetical order, with its error. It is empty if none fails, and
// holds no Secret value.
func (r *Runner) FirstFailure() string {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	if r.store.progress.Failing == 0 {
		return ""
	}
	var first Unreconciled
	for _, u := range r.store.unreconciled {
		if u.Reason.IsFailure() && (first.Reason == "" || u.Ref.Compare(first.Ref) < 0) {
			first = u
		}
	}
	return first.Ref.String() + ": " + first.Message
}

// counterOf returns the count to which an object with this result belongs, or nil if it is reconciled or left alone.
func (p *Progress) counterOf(reason pass.Reason) *int {
	switch {
	case reason.IsFailure():
		return &p.Failing
	case reason == pass.Stalled:
		return &p.Stalled
	case reason == pass.Waiting, reason == pass.Finalizing:
		return &p.Waiting
	}
	return nil
}

// noteResult records the result of an object's pass.
func (st *stateStore) noteResult(item *workItem, report *pass.Report) {
	if report.Reason.Interrupted() {
		return
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	isFirst := !item.state.hasResult
	item.state.hasResult = true
	st.setNotReady(item.ref, report.NotReadySince)
	counter := st.progress.counterOf(report.Reason)
	if counter == nil {
		st.dropUnreconciled(item.ref)
		return
	}
	next := Unreconciled{
		Ref: item.ref, Reason: report.Reason, Action: report.Action, Message: report.Message,
		Since: pass.Earliest(report.WaitingSince, item.now), MayBeOlder: isFirst,
	}
	last := st.unreconciled[item.ref]
	continues := last.Reason == next.Reason && last.Action == next.Action && !report.Replaced
	if !report.WaitingSince.IsZero() {
		continues = last.Since.Equal(report.WaitingSince) // The pass knows when the timeout began.
	}
	if continues {
		next.Since, next.MayBeOlder = last.Since, last.MayBeOlder
	}
	if next != last {
		st.dropUnreconciled(item.ref)
		lazymap.Put(&st.unreconciled, item.ref, next)
		*counter++
		st.progress.Version++
	}
}

// dropUnreconciled takes an object out of the list and the counts, if it is there. The caller holds the lock.
func (st *stateStore) dropUnreconciled(ref object.Ref) {
	if last, found := st.unreconciled[ref]; found {
		delete(st.unreconciled, ref)
		*st.progress.counterOf(last.Reason)--
		st.progress.Version++
	}
}

// setNotReady records since when an object is not ready, where zero means that it is. The caller holds the lock.
func (st *stateStore) setNotReady(ref object.Ref, since time.Time) {
	if st.notReady[ref].Equal(since) {
		return
	}
	st.progress.Version++
	if since.IsZero() {
		delete(st.notReady, ref)
	} else {
		lazymap.Put(&st.notReady, ref, since)
	}
}

// setBehind records whether an object counts in Progress.Behind. The caller holds the lock.
func (st *stateStore) setBehind(s *objectState, behind bool) {
	if s.behind == behind {
		return
	}
	s.behind = behind
	if behind {
		st.progress.Behind++
	} else if st.progress.Behind--; st.progress.Behind == 0 {
		st.progress.CaughtUp++
	}
}
