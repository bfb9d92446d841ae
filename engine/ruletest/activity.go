package ruletest

import (
	"sync/atomic"
)

// activity tells whether a live engine is at work.
type activity struct {
	begun, ended atomic.Int64
}

// during notes some work, until the function that it gives is called.
func (a *activity) during() (done func()) {
	a.begun.Add(1)
	return func() { a.ended.Add(1) }
}

// idleSince gives a mark for the next call, and whether no work was under way since the last.
func (a *activity) idleSince(mark int64) (int64, bool) {
	ended := a.ended.Load()
	return ended, ended == mark && a.begun.Load() == mark
}
