package queue

import "windvane.dev/windvane/rules"

// maxFreshStreak is how many Fresh keys of a rule may start in a row while a Bulk key is waiting.
const maxFreshStreak = 7

// namespaceQueue holds the waiting keys of one rule in one namespace. Its arrays are indexed by Priority.
type namespaceQueue struct {
	namespace string
	lists     [2]itemList
	// positions holds its positions in the heaps of ruleQueue.waiting.
	positions [2]int32
	inFlight  int
	// sequence is renewed each time one of its keys starts, which makes equally busy namespaces go round-robin.
	sequence uint64
}

func (n *namespaceQueue) less(other *namespaceQueue) bool {
	if n.inFlight != other.inFlight {
		return n.inFlight < other.inFlight
	}
	return n.sequence < other.sequence
}

// idle reports whether n exists and has no key in flight.
func (n *namespaceQueue) idle() bool { return n != nil && n.inFlight == 0 }

// ruleQueue holds the keys of one rule, and chooses which of them starts next.
type ruleQueue struct {
	id rules.ID
	// shares is the rule's weight. It is zero once the rule has been removed.
	shares int
	paused bool
	// serial is true if only one key may be in flight.
	serial bool
	// allowsExtra is set by AllowExtra, and wantsExtra is true if the last advice of one of its items was More.
	allowsExtra, wantsExtra bool
	// tenant is nil for a rule of the platform.
	tenant *tenantQueue

	items      map[compactRef]*item
	namespaces map[string]*namespaceQueue
	// waiting holds, for each Priority, the namespaces that have a key waiting at that priority.
	waiting [2]indexedHeap[*namespaceQueue]
	// sequence is the last value that was assigned to a namespaceQueue.sequence.
	sequence uint64
	// freshStreak counts the Fresh keys that have started ahead of a waiting Bulk key.
	freshStreak int

	// depth counts the queued keys and inFlight those being processed, of which overflow run on overflow workers.
	depth, inFlight, overflow int

	// virtualTime orders equally busy rules, as in weighted fair queuing: each start advances it by 1/shares.
	virtualTime float64
	// These are its positions in Queue.ready, Queue.starved and Queue.distant.
	readyPosition, starvedPosition, distantPosition int32
}

func newRuleQueue(id rules.ID) *ruleQueue {
	r := &ruleQueue{id: id}
	for priority := range r.waiting {
		r.waiting[priority] = indexedHeap[*namespaceQueue]{
			less:     (*namespaceQueue).less,
			position: func(n *namespaceQueue) *int32 { return &n.positions[priority] },
		}
	}
	return r
}

// less puts the rule with the fewest keys in flight per share first.
func (r *ruleQueue) less(other *ruleQueue) bool {
	if mine, theirs := r.inFlight*other.shares, other.inFlight*r.shares; mine != theirs {
		return mine < theirs
	}
	return r.virtualTime < other.virtualTime
}

func (r *ruleQueue) hasWork() bool { return r.waiting[Fresh].Len()+r.waiting[Bulk].Len() > 0 }

// hasIdleNamespace reports whether some namespace has a key waiting and none in flight.
func (r *ruleQueue) hasIdleNamespace() bool {
	return r.waiting[Fresh].peek().idle() || r.waiting[Bulk].peek().idle()
}

// item finds or creates the item of a key. The caller must queue it, set its timer or call forgetIfUnused.
func (r *ruleQueue) item(ref compactRef) *item {
	it := r.items[ref]
	if it == nil {
		if r.items == nil {
			r.items, r.namespaces = map[compactRef]*item{}, map[string]*namespaceQueue{}
		}
		it = &item{compactRef: ref, rule: r}
		r.items[ref] = it
	}
	return it
}

// forgetIfUnused drops an item that is not queued, is not being processed and has no timer.
func (r *ruleQueue) forgetIfUnused(it *item) {
	if it.queued || it.processing || it.timerPosition != 0 {
		return
	}
	delete(r.items, it.compactRef)
	if len(r.items) == 0 {
		// Go maps never shrink, and the initial list makes these large, so they are freed when they are empty.
		r.items, r.namespaces = nil, nil
	}
}

// enqueue marks an item as queued, or raises its priority if it is queued already.
func (r *ruleQueue) enqueue(it *item, priority Priority) {
	if it.queued && it.priority <= priority {
		return
	}
	r.dequeue(it)
	it.queued, it.priority = true, priority
	r.depth++
	if !it.processing {
		r.link(it)
	}
}

// dequeue undoes enqueue. It does nothing to an item that is not queued.
func (r *ruleQueue) dequeue(it *item) {
	if !it.queued {
		return
	}
	it.queued = false
	r.depth--
	if !it.processing {
		n := r.namespaces[it.namespace]
		n.lists[it.priority].remove(it)
		r.reorder(n)
	}
}

// link appends an item to the list of its namespace, from which a worker can take it.
func (r *ruleQueue) link(it *item) {
	n := r.namespaces[it.namespace]
	if n == nil {
		r.sequence++
		n = &namespaceQueue{namespace: it.namespace, sequence: r.sequence}
		r.namespaces[n.namespace] = n
	}
	n.lists[it.priority].push(it)
	r.reorder(n)
}

// reorder must follow every change to a namespace. It updates the heaps, and drops the namespace if it is unused.
func (r *ruleQueue) reorder(n *namespaceQueue) {
	for priority := range r.waiting {
		r.waiting[priority].update(n, n.lists[priority].head != nil)
	}
	if n.inFlight == 0 && n.lists == [2]itemList{} {
		delete(r.namespaces, n.namespace)
	}
}

// take marks the next item as being processed, and returns it. With idleOnly, it considers only namespaces that have
// nothing in flight. The caller must have checked that there is such an item.
func (r *ruleQueue) take(idleOnly bool) *item {
	fresh, bulk := r.waiting[Fresh].peek(), r.waiting[Bulk].peek()
	hasFresh := fresh.idle() || fresh != nil && !idleOnly
	hasBulk := bulk.idle() || bulk != nil && !idleOnly
	n, priority := fresh, Fresh
	switch {
	case hasBulk && (!hasFresh || r.freshStreak >= maxFreshStreak):
		n, priority = bulk, Bulk
		r.freshStreak = 0
	case hasBulk:
		r.freshStreak++
	}
	it := n.lists[priority].head
	r.sequence++
	n.sequence = r.sequence
	n.inFlight++
	r.inFlight++
	r.dequeue(it)
	it.processing = true
	return it
}

// done records that a worker has finished an item. If the key was added again meanwhile, it can now start again.
func (r *ruleQueue) done(it *item) {
	n := r.namespaces[it.namespace]
	it.processing = false
	n.inFlight--
	r.inFlight--
	if it.queued {
		r.link(it)
	} else {
		r.reorder(n)
		r.forgetIfUnused(it)
	}
}
