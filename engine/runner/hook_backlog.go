package runner

import (
	"slices"
	"sync/atomic"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

const (
	// These are the most hooks, and the most bytes, that may wait for one object, namespace, rule or process.
	maxObjectHooks    = 1000
	maxRuleHooks      = 50_000
	maxObjectBytes    = 8 << 20
	maxNamespaceBytes = 16 << 20
	maxRuleBytes      = 32 << 20
	maxProcessBytes   = 48 << 20
	// reservedBytes lies beyond those limits. It is for the first hook of a namespace, so that none can shut out the
	// others, and for the hooks that cannot be replayed.
	reservedBytes = 16 << 20
	// Half of the reserve is only for rules whose backlog is below smallBacklogBytes, so that none can shut those out.
	smallBacklogBytes = 256 << 10
	// hookOverhead is roughly what a hook costs besides the content of its objects.
	hookOverhead = 512
	// minRecentEvents is the least number of events that recentEvents remembers.
	minRecentEvents = 1024
)

// Budget counts the bytes that the backlogs of all rules hold. The zero value is ready for use.
type Budget struct {
	// hooks is for waiting hooks, and gaps for the objects that gaps keep.
	hooks, gaps atomic.Int64
}

// backlog accounts for the hooks of a rule that have not finished. stateStore.mu guards it.
type backlog struct {
	budget *Budget
	// byObject holds the hooks of each object, in the order of their events.
	byObject       map[object.Ref][]*hook
	objectBytes    map[object.Ref]int
	namespaceBytes map[string]int
	hooks, bytes   int
	recent         recentEvents
}

// hasRoom reports whether an event of an object may be queued. With a share of 2, it asks whether the backlog is
// less than half full.
func (b *backlog) hasRoom(ref object.Ref, share int) bool {
	total := int(b.ensureBudget().hooks.Load())
	if b.namespaceBytes[ref.Namespace] == 0 {
		return b.mayUseReserve()
	}
	return len(b.byObject[ref]) < maxObjectHooks/share && b.hooks < maxRuleHooks/share &&
		b.objectBytes[ref] < maxObjectBytes/share && b.namespaceBytes[ref.Namespace] < maxNamespaceBytes/share &&
		b.bytes < maxRuleBytes/share && total < maxProcessBytes
}

// hasReserve reports whether a hook that cannot be replayed may be queued.
func (b *backlog) hasReserve(ref object.Ref) bool {
	return len(b.byObject[ref]) < 2*maxObjectHooks && b.objectBytes[ref] < 2*maxObjectBytes && b.mayUseReserve()
}

// mayUseReserve reports whether the rule's part of the reserve has room.
func (b *backlog) mayUseReserve() bool {
	total := b.ensureBudget().hooks.Load()
	if b.bytes < smallBacklogBytes {
		return total < maxProcessBytes+reservedBytes
	}
	return b.bytes < maxRuleBytes+reservedBytes/2 && total < maxProcessBytes+reservedBytes/2
}

func (b *backlog) ensureBudget() *Budget {
	if b.budget == nil {
		b.budget = &Budget{}
	}
	return b.budget
}

func (b *backlog) add(ref object.Ref, h *hook) {
	h.ref, h.bytes = ref, hookOverhead+sizeOf(h.Old)+sizeOf(h.Object)
	lazymap.Put(&b.byObject, ref, append(b.byObject[ref], h))
	b.hooks++
	b.charge(ref, h.bytes)
}

func (b *backlog) remove(h *hook) {
	b.byObject[h.ref] = slices.DeleteFunc(b.byObject[h.ref], func(other *hook) bool { return other == h })
	b.hooks--
	b.charge(h.ref, -h.bytes)
	if len(b.byObject[h.ref]) == 0 {
		delete(b.byObject, h.ref)
		delete(b.objectBytes, h.ref)
	}
	if b.namespaceBytes[h.ref.Namespace] == 0 {
		delete(b.namespaceBytes, h.ref.Namespace)
	}
}

func (b *backlog) charge(ref object.Ref, bytes int) {
	lazymap.Put(&b.objectBytes, ref, b.objectBytes[ref]+bytes)
	lazymap.Put(&b.namespaceBytes, ref.Namespace, b.namespaceBytes[ref.Namespace]+bytes)
	b.bytes += bytes
	b.ensureBudget().hooks.Add(int64(bytes))
}

// sizeOf estimates the memory that an object holds. The object may be nil.
func sizeOf(o *object.Object) (bytes int) {
	if o == nil {
		return 0
	}
	for _, pairs := range []object.Pairs{o.Labels, o.Annotations} {
		for _, pair := range pairs {
			bytes += len(pair.Key) + len(pair.Value)
		}
	}
	for _, entry := range o.Managed {
		bytes += len(entry.Fields)
	}
	return bytes + len(o.Body)
}

// hookQueues holds the waiting hooks of one object.
// The errored hooks have a queue of their own, so that a failing hook does not hold back the report of its failure.
type hookQueues struct {
	events, errored hookQueue
}

// hookQueue holds hooks in the order of their events.
type hookQueue struct {
	hooks []*hook
	// retryAt is when the first hook may be tried again, or zero.
	retryAt time.Time
}

func (q *hookQueues) isEmpty() bool { return q == nil || len(q.events.hooks)+len(q.errored.hooks) == 0 }

func (q *hookQueues) resetBackoff() {
	if q != nil {
		q.events.retryAt, q.errored.retryAt = time.Time{}, time.Time{}
	}
}

// appendHook puts a hook at the end of its queue.
func (s *objectState) appendHook(h *hook) {
	if s.hooks == nil {
		s.hooks = &hookQueues{}
	}
	queue := &s.hooks.events
	if h.Event == rules.Errored {
		queue = &s.hooks.errored
	}
	queue.hooks = append(queue.hooks, h)
}

// queueHooks leaves hooks for the next Process of an object, except for duplicates. The caller holds the lock.
func (st *stateStore) queueHooks(ref object.Ref, hooks ...*hook) {
	for _, h := range hooks {
		if h.id.version.UID != "" && st.backlog.recent.seen(h.id) {
			continue
		}
		st.backlog.add(ref, h)
		extra := st.stateOf(ref).pending.ensureExtra()
		extra.hooks = append(extra.hooks, h)
	}
}

// queueOwnHook queues a hook that the work item itself has caused, by a tick or a failure. It runs in the same item.
func (item *workItem) queueOwnHook(h *hook) {
	r := item.runner
	r.withReserve(item.ref, func() {
		r.store.backlog.add(item.ref, h)
		item.state.appendHook(h)
	})
}

// withReserve calls add under the store's lock. If even the backlog's reserve is used up, it reports a dropped event.
func (r *Runner) withReserve(ref object.Ref, add func()) {
	r.store.mu.Lock()
	fits := r.store.backlog.hasReserve(ref)
	if fits {
		add()
	}
	r.store.mu.Unlock()
	if !fits {
		r.reportLoss(ref, "the backlog of hooks is full, so an event is dropped")
	}
}

// reportLoss tells the runner's user that a hook will never run. The reference is zero if the object is not known.
func (r *Runner) reportLoss(ref object.Ref, message string) {
	if r.options.Dropped != nil {
		r.options.Dropped(ref, message)
	}
}

// finishHook takes a hook that is done or abandoned out of the backlog.
func (st *stateStore) finishHook(h *hook) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.backlog.remove(h)
	st.streams.activity++
	st.streams.wakeIfBehind()
}

// eventID identifies one watch event.
type eventID struct {
	event   rules.Event
	version pass.Version
}

// recentEvents remembers the last events that got a hook. During a reload the old and the new
// revision both receive the same events, each from its own watch, and only one may run the hook.
type recentEvents struct {
	// When newer is full, it takes the place of older.
	newer, older map[eventID]bool
}

// seen notes an event, and reports whether it was noted before.
func (r *recentEvents) seen(id eventID) bool {
	if r.newer[id] || r.older[id] {
		return true
	}
	if len(r.newer) == minRecentEvents {
		r.newer, r.older = nil, r.newer
	}
	lazymap.Put(&r.newer, id, true)
	return false
}
