package supervisor

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/time/rate"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/rollout"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/rules"
)

// supervisor is the reconcile loop of one rule. Its desired state is the rule's text in the source, and its actual
// state is the revision that runs and the rule's entry in the ledger.
type supervisor struct {
	dependencies
	id rules.ID
	// desired is replaced by Set when the source changes.
	desired atomic.Pointer[ruleset.Desired]
	// ready is set once the rule has started, or has been found unable to start.
	ready atomic.Bool

	requeue   *requeuer
	entry     *ruleEntry
	revisions *revisionSet
	admitter  *admitter
	executor  *executor
	status    *statusReporter
	holds     *holdKeeper
	rollouts  *rolloutKeeper
	remover   *remover
	crd       *crdKeeper
}

func newSupervisor(id rules.ID, desired *ruleset.Desired, deps dependencies) *supervisor {
	options := deps.options
	requeue := &requeuer{clock: options.Clock, signal: wakeup.New(), log: deps.log}
	entry := &ruleEntry{ledger: deps.ledger, name: id.String()}
	revisions := &revisionSet{
		cluster: deps.cluster, peers: deps.peers, entry: entry, requeue: requeue, byHash: map[string]*revision{},
	}
	counts := &countThrottle{requeue: requeue, limiter: rate.NewLimiter(rate.Every(countsInterval), countsBurst)}
	executor := &executor{
		id: id, options: options, ledger: deps.ledger, queue: deps.queue, requeue: requeue, log: deps.log,
		results:     resultLogger{rule: id.String(), log: deps.log, metrics: options.Metrics},
		checkpoints: deps.checkpoints,
		onProcessed: counts.scheduleRefresh,
	}
	counts.executor = executor
	status := &statusReporter{
		id: id, options: options, log: deps.log, entry: entry, requeue: requeue, counts: counts,
		sinks: append([]statusSink{ledgerSink{entry: entry, clock: options.Clock}}, deps.sinks...),
	}
	s := &supervisor{
		dependencies: deps, id: id,
		requeue: requeue, entry: entry, revisions: revisions, executor: executor, status: status,
		admitter: &admitter{
			options: options, cluster: deps.cluster, peers: deps.peers,
			entry: entry, revisions: revisions, requeue: requeue, newRunner: executor.newRunner,
		},
		holds:    &holdKeeper{entry: entry, executor: executor, requeue: requeue},
		crd:      &crdKeeper{cluster: deps.cluster, requeue: requeue},
		rollouts: &rolloutKeeper{options: options, entry: entry, executor: executor, requeue: requeue},
		remover:  &remover{ledger: deps.ledger, cluster: deps.cluster, entry: entry, status: status, requeue: requeue},
	}
	s.desired.Store(desired)
	return s
}

// run reconciles the rule until it has been removed and cleaned up, or until ctx is done. It calls watchesOpened once
// it has asked for the watches of the first revision.
func (s *supervisor) run(ctx context.Context, watchesOpened func()) {
	defer s.revisions.closing.Wait()
	defer s.revisions.closeExcept()
	if rule := s.desired.Load().Rule; rule != nil {
		s.revisions.open(rule)
	}
	watchesOpened()
	for {
		if gone := s.reconcile(ctx); gone || !s.requeue.next(ctx) {
			return
		}
	}
}

// reconcile moves the rule towards its desired state. It reports whether the rule is gone and the supervisor can exit.
func (s *supervisor) reconcile(ctx context.Context) (gone bool) {
	desired, term := s.desired.Load(), s.term()
	if term != nil && term.WorkCtx.Err() != nil {
		return false
	}
	s.entry.reload()
	if desired.Removed() {
		return s.reconcileRemoved(term, desired)
	}

	// A work item that ends from here on may be too late for this reconcile, so it must schedule another.
	s.status.counts.scheduled.Store(false)
	done := s.beginReport()
	before, wasHeld := s.executor.activeRevision(), s.entry.last.HeldDeletes != nil
	// A rollout moves no object while its text is not the desired one, or while the delete guard holds something.
	isDesired := before != nil && desired.Rule != nil && before.state.Settings.Revision == desired.Revision
	wakeAt := s.rollouts.advance(!isDesired || wasHeld)
	status, started, pending := s.reconcileRevisions(ctx, term, desired)
	status = s.crd.follow(term, desired, status)
	if term != nil {
		s.holds.applyApproval(term, desired, started)
	}
	held, staged := s.holds.next(), s.rollouts.next()
	if term != nil {
		status = status.withRollout(s.id, staged, s.rollouts.obstacle())
	}
	s.status.report(term, desired, status.withHold(s.id, held), held, staged)
	if term != nil {
		s.rollouts.removeUsedCommand(term)
	}
	again := s.rollouts.running() != nil && (s.executor.activeRevision() != before || wasHeld != (held != nil))
	if again {
		s.requeue.now() // The rollout was advanced before that changed.
	}
	done(Reconciled{
		Revision: desired.Revision, Pending: pending || again || term == nil,
		Rollout: s.entry.last.Rollout, WakeAt: wakeAt,
	})
	// Without leader election the term is about to begin, so the rule is not ready before it has been tried in it.
	if !pending && (term != nil || s.options.LeaderElect) {
		s.markReady()
	}
	return false
}

// reconcileRevisions runs the desired revision if it may run, and otherwise what the ledger has. It returns the status
// of the desired one, whether that runs as desired, and whether anything is still waiting for its watches.
func (s *supervisor) reconcileRevisions(
	ctx context.Context, term *LeaderTerm, desired *ruleset.Desired,
) (status ruleStatus, started, pending bool) {
	current := s.rollouts.current(desired.Rule)
	status = ruleStatus{state: ledger.Invalid, message: desired.LoadError}
	var wanted transition
	if desired.Rule != nil {
		wanted = s.openTransition(current, s.rollouts.stateAfter(current, desired.Rule))
		status = s.reconcileState(ctx, term, desired, wanted)
		started, pending = s.executor.runs(wanted.to), status.pending
	}
	inUse := slices.Clone(wanted.revisions)
	if desired.Rule != nil && !started {
		// A text that is being checked for its settings alone has watches too.
		inUse = append(inUse, s.revisions.byHash[desired.Revision])
	}
	if !started && s.mayFallBack(current, pending) {
		for _, state := range s.fallbacks(current, wanted.to) {
			fallback := s.openTransition(current, state)
			inUse = append(inUse, fallback.revisions...)
			pending = s.reconcileState(ctx, term, desired, fallback).pending || pending
			if s.executor.runs(state) {
				break
			}
		}
	}
	s.revisions.closeExcept(append(inUse, s.executor.activeRevision().revisions()...)...)
	return status, started, pending
}

// openTransition starts the watches of the revisions that run in a state, unless they are running already.
func (s *supervisor) openTransition(from, to rollout.State) transition {
	return transition{from: from, to: to, revisions: s.revisions.openAll(to)}
}

// mayFallBack reports whether the last good revision is to run in place of the desired one. While the desired one is
// pending, it keeps running but is not started. After a restart it could briefly undo what that one is about to do.
func (s *supervisor) mayFallBack(current rollout.State, desiredIsPending bool) bool {
	if s.entry.last.Text == "" || current.Stable == nil {
		return false
	}
	return !desiredIsPending || s.revisions.byHash[current.Stable.Revision] != nil
}

// fallbacks returns the states to try, in order, if the wanted one does not start.
func (s *supervisor) fallbacks(current, wanted rollout.State) []rollout.State {
	states := []rollout.State{current}
	if current.Candidate != nil {
		// An abort must go ahead whatever is wrong with the desired text.
		states = []rollout.State{s.rollouts.stateAfter(current, current.Candidate), current}
	}
	return slices.DeleteFunc(slices.CompactFunc(states, rollout.State.Same), wanted.Same)
}

func (s *supervisor) reconcileRemoved(term *LeaderTerm, desired *ruleset.Desired) (gone bool) {
	s.markReady()
	s.executor.deactivate()
	s.revisions.closeExcept()
	if !s.remover.remove(term, desired) {
		return false
	}
	// If the rule has just come back, it must not restore the entry that was deleted on purpose.
	s.entry.last = ledger.Entry{}
	return s.peers.forgetIfRemoved(s)
}

// beginReport calls Options.Reconciling, if that is set.
func (s *supervisor) beginReport() (done func(Reconciled)) {
	if s.options.Reconciling == nil {
		return func(Reconciled) {}
	}
	return s.options.Reconciling(s.id.String())
}

func (s *supervisor) markReady() {
	if !s.ready.Swap(true) {
		s.peers.checkReady()
	}
}

// reconcileState runs the revisions of a state if they may run, and returns their status. A standby only keeps their
// watches running.
func (s *supervisor) reconcileState(
	ctx context.Context, term *LeaderTerm, desired *ruleset.Desired, t transition,
) ruleStatus {
	settings := t.to.Settings
	if term == nil {
		for _, r := range t.revisions {
			r.cache.Follow(s.entry.withFormer(settings))
		}
		return healthOf(t.revisions, settings, s.requeue)
	}
	if slices.ContainsFunc(t.to.Running(), s.pausedByRelease) {
		s.executor.deactivate()
		return ruleStatus{state: ledger.Suspended, message: "windvane release is taking its finalizers off"}
	}
	if !s.executor.runs(t.to) {
		t.approved = s.options.ApproveRevisions || s.holds.isApproved(settings)
		t.moveBackApproved = s.options.ApproveRevisions || s.holds.isMoveBackApproved(desired, t.from.Candidate)
		t.ledgerIsOld = s.rollouts.unrecorded != 0
		if refusal, admitted := s.admitter.admit(ctx, term, t); !admitted {
			return refusal
		}
		if s.rollouts.findUnrecorded(term, t) {
			s.requeue.now()
			return ruleStatus{pending: true}
		}
		if err := s.start(term, t); err != nil {
			s.log.Warn("cannot start the revision yet", "error", err)
			s.requeue.after(retryInterval)
			return ruleStatus{pending: true}
		}
	}
	s.maintain(term, s.executor.activeRevision())
	return healthOf(t.revisions, settings, s.requeue)
}

// pausedByRelease reports whether `windvane release` has paused this revision or stopped the instance. It does so while
// it removes finalizers, which a running rule would put back.
func (s *supervisor) pausedByRelease(rule *rules.Rule) bool {
	pause := s.ledger.Pauses()[s.id.String()]
	paused := pause.HoldsBack(rule.Revision, s.namespaces) && s.requeue.waitUntil(pause.Until)
	return paused || s.ledger.Stopped()
}
