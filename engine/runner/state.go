package runner

import (
	"sync"
	"sync/atomic"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/pass/sharers"
)

// stateStore holds what a rule remembers of its objects. Each revision takes it over from the one before.
// It is in memory only: losing it costs some reads, and a replay of the hooks that are waiting.
type stateStore struct {
	mu     sync.Mutex
	states map[object.Ref]*objectState
	// newest is the runner that has last taken the store over. In a rollout that is the candidate.
	newest *Runner
	// progress holds the totals over all states.
	progress Progress
	// unreconciled holds the objects whose last pass failed or waits.
	unreconciled map[object.Ref]Unreconciled
	// notReady holds the reconciled objects whose Ready condition is not true, and since when.
	notReady map[object.Ref]time.Time
	backlog  backlog
	streams  streams
	ticks    tickSchedule
	rate     pass.RateLimiter
	// blockedNames is the sum of objectState.blockedNames. It needs no lock.
	blockedNames atomic.Int64
	// deletes and sharers have locks of their own, which may be taken while mu is held.
	deletes deleteguard.Guard
	sharers *sharers.Registry
}

// objectState is what the runner remembers of one watched object.
type objectState struct {
	// These fields are guarded by stateStore.mu.
	pending  pendingEvents
	ticks    *objectTicks
	children int
	matched  bool
	move     *moveNote
	// processed is true once a worker has taken the object from the queue.
	processed bool
	// hasResult is true once a pass has had an outcome, and behind while the object counts in Progress.Behind.
	hasResult, behind bool

	// guard belongs to the delete guard, and interrupt is safe for concurrent use.
	guard     deleteguard.Parent
	interrupt pass.Interrupt

	// The other fields belong to the worker that is processing the object.

	// lookedUp, finalizing and blockedNames are copied from the report of the last pass.
	lookedUp, finalizing bool
	blockedNames         int
	// matchWaits is true if match waits for a field of the object. The object may have children, so its state is
	// kept. Without one, the prefilter would skip the event that makes match false.
	matchWaits bool
	// owesCleanUp is true if the last pass was skipped, and nothing but this state may lead to the one that cleans up.
	owesCleanUp bool
	// unfinished is true if the last pass was interrupted, or asked for another at once.
	unfinished bool
	// stillRequested is true if a pass that a user has asked for has to be made again.
	stillRequested bool
	approval       revisionApproval
	// wasUnreconciled is true if the last pass failed or waited. disturbedAt is a Unix time: see noteDisturbance.
	wasUnreconciled bool
	disturbedAt     int64
	// revision is that of the rule when the object was last processed.
	revision string
	// retriedCause is the cause of the last pass, if that has to be made again.
	retriedCause string
	// wakeAt is when a timer or a retry asks for the next pass, and tickAt when the rule's every or schedule does.
	wakeAt, tickAt time.Time
	// failures counts the consecutive failed passes, for the backoff.
	failures int
	// lastMessage is a hash of the reason and message of the last pass that did not fail, which is logged only once.
	lastMessage uint64
	// reportedErrors holds the errors that have been logged and recorded as Events since the last success.
	reportedErrors map[string]bool
	ownWrites      ownWrites
	// hooks is nil until the object has its first hook.
	hooks *hookQueues
	pass  pass.State
}

// resetBackoff drops the timers and backoffs that an earlier revision, or an earlier object of this name, has left.
func (s *objectState) resetBackoff() {
	s.tickAt = time.Time{}
	s.failures = 0
	s.ownWrites.resetLoop()
}

// update changes the state of an object under the lock, and creates it if there is none.
func (st *stateStore) update(ref object.Ref, change func(*objectState)) {
	st.mu.Lock()
	defer st.mu.Unlock()
	s := st.stateOf(ref)
	change(s)
	if !s.pending.isEmpty() {
		st.setBehind(s, true)
	}
}

// stateOf returns the state of an object, which it creates if there is none. The caller holds the lock.
func (st *stateStore) stateOf(ref object.Ref) *objectState {
	s := st.states[ref]
	if s == nil {
		s = &objectState{}
		st.states[ref] = s
	}
	return s
}

// requestPasses asks for a pass of each of some objects, outside any burst. The caller holds the lock.
func (st *stateStore) requestPasses(refs []object.Ref) {
	for _, ref := range refs {
		s := st.stateOf(ref)
		s.pending.pass = true
		st.setBehind(s, true)
	}
}

func (st *stateStore) has(ref object.Ref) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.states[ref] != nil
}

func (st *stateStore) handTo(r *Runner) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.newest = r
}

// begin gives a work item its object's state, and takes the pending events out of that. It reports false, and takes
// nothing, if the item's runner has been replaced: what is pending now may be meant for the next revision.
func (st *stateStore) begin(item *workItem) (pending pendingEvents, begun bool) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if r := item.runner; r != st.newest && (r.pair == nil || r.pair.candidate != st.newest) {
		return pending, false
	}
	s := st.stateOf(item.ref)
	item.state, item.matched, item.children = s, s.matched, s.children
	item.guard = st.deletes.Begin(&s.guard, item.ref, item.runner.deleteLimit, item.now)
	s.processed = true
	if s.move != nil && s.move.staged == item.runner.rule.Staged {
		item.move, s.move = s.move, nil
	}
	pending, s.pending = s.pending, pendingEvents{}
	s.interrupt.Reset()
	return pending, true
}

// finish updates the totals after a work item, and drops the state of an object for which nothing is left to do.
func (st *stateStore) finish(item *workItem) {
	st.mu.Lock()
	defer st.mu.Unlock()
	s := item.state
	st.updateTotals(item)

	var again time.Time
	item.Enqueue, again = item.guard.End(item.interrupted)
	st.requestPasses(item.Enqueue)
	item.WakeAt = pass.Earliest(item.WakeAt, again)
	st.setBehind(s, !s.pending.isEmpty() || s.behind && s.unfinished && !item.WakeAt.IsZero())

	// The errors of an object that exists are kept, so that they are not reported again, and so are its records.
	remembers := len(s.reportedErrors) > 0 || s.pass.HasRecords() || s.matchWaits || s.owesCleanUp
	idle := item.WakeAt.IsZero() && s.pending.isEmpty() && (item.gone || !remembers)
	idle = idle && !s.pass.HasRestoredChildren()
	if idle && !s.matched && !s.finalizing && item.guard.Forget() {
		st.progress.Children -= s.children
		delete(st.states, item.ref)
		st.dropUnreconciled(item.ref)
		st.setNotReady(item.ref, time.Time{})
	}
}

// updateTotals replaces an object's part in the totals by what a work item has found. The caller holds the lock.
func (st *stateStore) updateTotals(item *workItem) {
	s := item.state
	if s.matched {
		st.progress.Objects--
	}
	if item.matched {
		st.progress.Objects++
	}
	st.progress.Children += item.children - s.children
	st.progress.Wrote = st.progress.Wrote || item.wrote
	s.matched, s.children = item.matched, item.children
}
