package queue

import "windvane.dev/windvane/rules"

// Advice is what a work item has learnt about the number of workers. It takes effect when the item ends, and changes
// that number by one. So the workers double in the time of one item, for as long as all advise More.
type Advice uint8

const (
	// Same is the advice of an item that has learnt nothing.
	Same Advice = iota
	// More means that the item waited for a distant API server, which has room for more requests.
	More
	// Fewer means that there is no room for more.
	Fewer
)

// SetExtraWorkers sets how many extra workers there may be. The default is none.
func (q *Queue) SetExtraWorkers(limit int) { q.update(func() { q.maxExtra = limit }) }

// AllowExtra says whether a rule's keys may run on extra workers. By default they may not.
func (q *Queue) AllowExtra(id rules.ID, allowed bool) {
	q.updateRule(id, func(r *ruleQueue) { r.allowsExtra = allowed })
}

// Advise gives the advice of a key that is being processed.
func (q *Queue) Advise(key Key, advice Advice) {
	if advice == Same {
		return
	}
	ref := compact(key.Object)
	q.updateRule(key.Rule, func(r *ruleQueue) {
		if r.allowsExtra {
			r.items[ref].advice, r.wantsExtra = advice, advice == More
		}
	})
}

// extraStarts returns how many items may start on extra workers when this one ends.
func (it *item) extraStarts() (count int) {
	if it.worker == extraWorker && it.advice != Fewer {
		count++
	}
	if it.advice == More {
		count++
	}
	return count
}

// startExtra starts up to count items on extra workers. A worker for which there is no item is not kept for later.
func (q *Queue) startExtra(count int) {
	for ; count > 0 && q.extra < q.maxExtra && q.distant.peek() != nil && q.isRunning(); count-- {
		q.extra++
		q.start(q.distant.peek(), extraWorker)
	}
}
