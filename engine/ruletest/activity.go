package ruletest

import (
	"sync/atomic"
)

// activity counts the requests and reconciles of a live engine, to tell when it is idle.
type activity struct {
	begun, ended atomic.Int64
}

// during marks the start of some work. Call the returned function when the work ends.
func (a *activity) during() (done func()) {
	a.begun.Add(1)
	return func() { a.ended.Add(1) }
}

// idleSince reports whether no work has run since the call that returned mark. It also returns the mark for the next
// call.
func (a *activity) idleSince(mark int64) (int64, bool) {
	ended := a.ended.Load()
	return ended, ended == mark && a.begun.Load() == mark
}
