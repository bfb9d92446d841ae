package runner

import (
	"context"
	"fmt"
	"hash/maphash"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

const (
	// firstBackoff is the pause before the first retry of a failure. It doubles with each further one.
	firstBackoff = 250 * time.Millisecond
	// firstStaleBackoff is shorter, because a stale cache usually catches up at once.
	firstStaleBackoff = 10 * time.Millisecond
	// pollSpacing stretches pass.PollInterval where many names are in use, so that a rule makes about 20 reads a second.
	pollSpacing = 50 * time.Millisecond
	// maxReportedErrors is the most distinct errors that are remembered for one object.
	maxReportedErrors = 32
)

// messageSeed seeds objectState.lastMessage.
var messageSeed = maphash.MakeSeed()

// Outcome is what Process did for one object.
type Outcome struct {
	// Results holds the result of the pass, if there was one, and those of the hooks that ran.
	Results []pass.Result
	// Passed is true if a whole pass was made, so that its look-ups replace those of earlier passes.
	Passed bool
	// WakeAt is when the object must be processed again even if nothing changes, or zero.
	WakeAt time.Time
	// Enqueue lists other objects whose waiting deletes can now be judged. The caller must enqueue them.
	Enqueue []object.Ref
	// Health is that of pass.Report.
	Health *pass.Health
}

// workItem is one call of Process.
type workItem struct {
	Outcome
	runner *Runner
	ctx    context.Context
	world  world.World
	ref    object.Ref
	now    time.Time
	state  *objectState
	// staging is nil outside a rollout.
	staging *pass.Staging
	// candidateWorld is that of the rollout's candidate, whichever revision the object runs.
	candidateWorld world.World
	guard          deleteguard.Item
	// move is set if this is the object's first work item under a candidate.
	move *moveNote
	// interrupted is true if the pass stopped before it had an outcome.
	interrupted bool
	// newRevision is true if the object was last processed by another revision, or never.
	newRevision bool

	// These fields are copied into the store's totals when the work is done.
	matched, gone, wrote bool
	children             int
}

// Process does the work that is waiting for an object: at most one pass, and then its hooks.
// Two calls for the same object must not overlap, which the queue ensures.
func (r *Runner) Process(ctx context.Context, w world.World, ref object.Ref, now time.Time) Outcome {
	return r.ProcessStaged(ctx, w, nil, ref, now, nil)
}

// ProcessStaged is Process for an object in a rollout. candidate is the world of the candidate revision.
func (r *Runner) ProcessStaged(
	ctx context.Context, w, candidate world.World, ref object.Ref, now time.Time, staging *pass.Staging,
) Outcome {
	item := &workItem{runner: r, ctx: ctx, world: w, candidateWorld: candidate, ref: ref, now: now, staging: staging}
	pending, begun := r.store.begin(item)
	if !begun {
		return Outcome{}
	}
	s := item.state
	item.newRevision = s.revision != r.rule.Revision
	if item.newRevision {
		s.revision = r.rule.Revision
		s.approval = revisionApproval{given: r.options.DeletesApproved}
		s.resetBackoff()
		s.hooks.resetBackoff()
		s.pass.NoteNewRevision()
		// The new revision's watches do not know what the object looks up until a pass has done so again.
		pending.pass = pending.pass || s.lookedUp || item.guard.HadWaitingDeletes
		// Its watches may not show the object at all, and the events of the children pass for echoes of own writes.
		pending.checkMatch = pending.checkMatch || item.matched || s.owesCleanUp
	}
	if item.move != nil {
		r.DistrustInputs(&s.pass)
		s.approval.given = s.approval.given || item.move.approved
	}
	item.takeExtraEvents(pending.extra)

	if ref.Name != "" && ref == r.Key(ref) {
		item.reconcileIfNeeded(pending)
		item.scheduleTick()
	} else {
		// The zero Ref carries the errored hooks of failed watches. Any other is
		// left from a revision that watched the kind in another API version. Both only run their hooks.
		item.matched, item.gone, item.children = false, true, 0
		s.finalizing, s.unfinished = false, false
		s.wakeAt, s.tickAt = time.Time{}, time.Time{}
	}
	item.WakeAt = pass.Earliest(s.wakeAt, s.tickAt)
	if s.hooks != nil {
		item.runHooks(&s.hooks.events)
		item.runHooks(&s.hooks.errored)
	}
	r.store.finish(item)
	item.advanceSharing()
	return item.Outcome
}

func (item *workItem) takeExtraEvents(extra *extraEvents) {
	if extra == nil {
		return
	}
	for _, h := range extra.hooks {
		item.state.appendHook(h)
	}
	for ref, uid := range extra.lostChildren {
		item.state.pass.NoteLostChild(ref, uid)
	}
	for _, last := range extra.goneChildren {
		item.state.pass.NoteGoneChild(last)
	}
	for _, uid := range extra.copies {
		item.state.pass.NoteCopy(uid)
	}
	if extra.orphaningParent != "" {
		item.state.pass.NoteOrphaning(extra.orphaningParent)
	}
}

// request returns the request for a pass, or for a hook, of the item's object, and its link to the delete guard.
func (item *workItem) request(hook bool) (pass.Request, *deleteguard.Attempt) {
	request := pass.Request{
		World: item.world, Ref: item.ref, Now: item.now, State: &item.state.pass, Rate: &item.runner.store.rate,
		Stopping: item.runner.stopping, Interrupt: &item.state.interrupt,
	}
	attempt := item.guard.NewAttempt(hook)
	if !item.runner.rule.DeleteLimit.None {
		request.Guard = attempt
	}
	return request, attempt
}

// reconcileIfNeeded makes a pass if an event or a timer asks for one.
func (item *workItem) reconcileIfNeeded(pending pendingEvents) {
	s := item.state
	tick := isDue(s.tickAt, item.now)
	if tick {
		s.tickAt = time.Time{}
	}
	generic := (tick || pending.requested) && item.onGenericEvent(tick)
	foreignChange, ownChange := s.ownWrites.split(pending.changes)
	external := pending.pass || generic || foreignChange || item.isAwaited()
	needed := external || ownChange || isDue(s.wakeAt, item.now)

	pausedUntil := s.ownWrites.pausedUntil
	switch {
	case needed && !external && item.now.Before(pausedUntil):
		s.wakeAt = pausedUntil
	case needed || pending.checkMatch:
		request, attempt := item.request(false)
		request.DeletesApproved = s.approval.covers(item.now)
		request.MatchOnly = !needed
		request.Staging = item.staging
		request.Sharers = item.runner.store.sharers
		request.InBurst = request.Sharers.IsActive() && item.guard.BurstIsRunning()
		request.Requested = pending.requested || s.stillRequested
		request.CacheMayBeStale = item.now.Before(item.runner.options.CacheMayBeStaleUntil)
		selfCaused := !external && (ownChange || !pausedUntil.IsZero())
		report := item.runner.Reconcile(item.ctx, request)
		finishAttempt(attempt, &report)
		item.noteOutage(attempt, report, request.MatchOnly)
		s.approval.notePass(report, item.now)
		item.wrote, item.Health = report.Wrote, report.Health
		item.noteCause(&report, pending, tick)
		item.noteUnfinished(report, request.Requested)
		item.afterPass(report, request.MatchOnly, selfCaused)
	}
}

// noteUnfinished records what a pass leaves to the next one. requested is true if a user has asked for the pass.
func (item *workItem) noteUnfinished(report pass.Report, requested bool) {
	item.interrupted = report.Reason.Interrupted()
	item.state.unfinished = item.interrupted || report.Again
	item.state.stillRequested = requested && (item.interrupted || report.Retry.Wanted)
}

// afterPass updates the object's state from the report of a pass.
func (item *workItem) afterPass(report pass.Report, matchOnly, selfCaused bool) {
	s := item.state
	if report.Replaced {
		s.resetBackoff()
		s.reportedErrors = nil
	}
	s.matchWaits = !report.Decided && report.Reason == pass.Waiting && item.runner.prefilter.Reads != nil
	if report.Decided {
		item.noteMatch(report)
		s.owesCleanUp = item.owesCleanUp(report)
	}
	if matchOnly && report.Matched {
		s.wakeAt = pass.Earliest(s.wakeAt, report.WakeAt)
		return
	}
	if !item.matched {
		item.children = 0
	} else if report.Children >= 0 {
		item.children = report.Children
	}
	s.lookedUp = report.LookedUp
	item.Passed = true
	item.gone = report.Object == nil

	item.noteDisturbance(report)
	item.scheduleNextPass(report)
	item.reportResult(&report)
	s.ownWrites.record(report.Writes, selfCaused)
	item.detectLoop(&report, selfCaused)
	// An object that is gone and needed no clean-up is not worth reporting.
	if !item.gone || len(report.Changes) > 0 || report.Reason != pass.Unmatched {
		item.Results = append(item.Results, report.Result)
	}
}

func (item *workItem) noteMatch(report pass.Report) {
	s, finalizer := item.state, item.runner.rule.Finalizer
	if s.finalizing && !report.Finalizing && finalizer != nil {
		// If the object is finalized a second time, the actions must announce and fetch everything again.
		s.pass.ForgetActions(finalizer.Actions)
	}
	s.finalizing = report.Finalizing
	item.matched = report.Matched
}

// owesCleanUp reports whether a skipped object must be remembered. That is so if it is no longer selected, because its
// events are then ignored, or if it may keep shared children, whose marks need not name it.
func (item *workItem) owesCleanUp(report pass.Report) bool {
	if report.Reason != pass.Skipped || report.Object == nil {
		return false
	}
	if item.runner.store.sharers.IsActive() {
		return true
	}
	source, _ := item.runner.SourceIn(item.ctx, item.world, report.Object) // After an error it may have left.
	return source == nil
}

// scheduleNextPass turns the outcome of a pass into the time of the next: at once, after a
// backoff, on a timer, or never.
func (item *workItem) scheduleNextPass(report pass.Report) {
	s := item.state
	s.wakeAt = report.WakeAt
	if report.Again {
		s.wakeAt = item.now
	}
	reads := item.runner.store.blockedNames.Add(int64(report.BlockedNames - s.blockedNames))
	s.blockedNames = report.BlockedNames
	if report.BlockedNames > 0 && !item.runner.options.SimulatedClock {
		s.wakeAt = pass.Earliest(s.wakeAt, item.now.Add(max(pass.PollInterval, time.Duration(reads)*pollSpacing)))
	}
	if report.Retry.Wanted {
		s.failures++
		s.wakeAt = pass.Earliest(s.wakeAt, item.retryTime(report, s.failures))
	} else {
		s.failures = 0
	}
}

// retryTime returns when to try again after a number of consecutive failures.
func (item *workItem) retryTime(report pass.Report, failures int) time.Time {
	first := firstBackoff
	if report.Reason == pass.Stale {
		first = firstStaleBackoff
	}
	end := item.now
	if clock := item.runner.options.Clock; clock != nil {
		end = clock()
	}
	return end.Add(max(pass.Backoff(first, failures-1), report.Retry.After))
}

// reportResult decides whether the outcome of a pass differs from what was last reported.
func (item *workItem) reportResult(report *pass.Report) {
	s := item.state
	item.runner.store.noteResult(item, report)
	switch {
	case report.Reason.IsFailure():
		item.reportFailure(report, s.failures)
	case !report.Reason.Interrupted():
		message := maphash.Comparable(messageSeed, [2]string{string(report.Reason), report.Message})
		report.Changed = message != s.lastMessage && report.Reason != pass.Reconciled && report.Reason != pass.Unmatched
		s.lastMessage = message
		// A hook that is still failing must not have its error reported again after each good pass.
		if s.hooks.isEmpty() {
			clear(s.reportedErrors)
		}
	}
}

// reportFailure records a Warning Event for a new error, and queues the rule's errored hook.
func (item *workItem) reportFailure(report *pass.Report, attempts int) {
	s := item.state
	if s.reportedErrors[report.Message] {
		return
	}
	if len(s.reportedErrors) == maxReportedErrors {
		clear(s.reportedErrors)
	}
	lazymap.Put(&s.reportedErrors, report.Message, true)
	report.Changed = true
	// A failure with no retry comes from a fail action. That is a settled state, which must
	// cause no write after a restart.
	if report.Retry.Wanted {
		pass.RecordWarning(item.ctx, item.world, report.Object, string(report.Reason), report.Message)
	}
	if len(item.runner.rule.Hooks[rules.Errored]) > 0 && report.Hook != rules.Errored {
		item.queueOwnHook(item.runner.erroredHook(report.Object, report.Result, max(attempts, 1)))
	}
}

// detectLoop slows down a rule whose writes keep causing its next writes.
func (item *workItem) detectLoop(report *pass.Report, selfCaused bool) {
	writes := &item.state.ownWrites
	if !report.Wrote || !selfCaused && !report.Again {
		writes.resetLoop()
	} else if writes.countLoopPass(item.now) {
		r := item.runner
		message := fmt.Sprintf(
			"rule %s (field manager %q) feeds itself: each of its last %d passes wrote what caused the next; backing off",
			r.rule.ID(), marks.PatchManager(r.signer.Instance(), r.rule.Name), freeLoopPasses)
		report.Changes = append(report.Changes, pass.Change{Effect: pass.Warned, Ref: item.ref, Detail: message})
		pass.RecordWarning(item.ctx, item.world, report.Object, "Loop", message)
	}
}

func isDue(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }
