package fakecluster

import (
	"cmp"
	"slices"
	"time"
)

// timers holds at most one wake-up time for each work item.
type timers struct {
	at map[workItem]time.Time
	// sorted holds the timers from the latest to the earliest, so that removing the next one is cheap.
	sorted []timer
}

type timer struct {
	workItem
	at time.Time
}

func laterFirst(a, b timer) int {
	return cmp.Or(b.at.Compare(a.at), cmp.Compare(b.name, a.name), b.ref.Compare(a.ref))
}

func (t *timers) set(item workItem, at time.Time) {
	added := timer{workItem: item, at: at}
	i, _ := slices.BinarySearchFunc(t.sorted, added, laterFirst)
	t.sorted = slices.Insert(t.sorted, i, added)
	t.at[item] = at
}

func (t *timers) cancel(item workItem) {
	if i, found := slices.BinarySearchFunc(t.sorted, timer{workItem: item, at: t.at[item]}, laterFirst); found {
		t.sorted = slices.Delete(t.sorted, i, i+1)
	}
	delete(t.at, item)
}

// firstBy returns the earliest timer, if it fires no later than limit.
func (t *timers) firstBy(limit time.Time) (timer, bool) {
	if last := len(t.sorted) - 1; last >= 0 && !t.sorted[last].at.After(limit) {
		return t.sorted[last], true
	}
	return timer{}, false
}
