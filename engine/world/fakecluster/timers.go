package fakecluster

import (
	"cmp"
	"slices"
	"time"
)

// timers holds at most one moment for each object of each rule.
type timers struct {
	at map[work]time.Time
	// sorted has the first to fire at its end.
	sorted []timer
}

type timer struct {
	work
	at time.Time
}

func laterFirst(a, b timer) int {
	return cmp.Or(b.at.Compare(a.at), cmp.Compare(b.rule.Name, a.rule.Name), b.ref.Compare(a.ref))
}

func (t *timers) set(item work, at time.Time) {
	i, _ := slices.BinarySearchFunc(t.sorted, timer{item, at}, laterFirst)
	t.at[item], t.sorted = at, slices.Insert(t.sorted, i, timer{item, at})
}

func (t *timers) cancel(item work) {
	if i, found := slices.BinarySearchFunc(t.sorted, timer{item, t.at[item]}, laterFirst); found {
		t.sorted = slices.Delete(t.sorted, i, i+1)
	}
	delete(t.at, item)
}

// firstBy gives the first timer that is due at a time, if there is one.
func (t *timers) firstBy(limit time.Time) (timer, bool) {
	if last := len(t.sorted) - 1; last >= 0 && !t.sorted[last].at.After(limit) {
		return t.sorted[last], true
	}
	return timer{}, false
}
