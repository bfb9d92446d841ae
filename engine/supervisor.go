package engine

import (
	"context"
	"sync/atomic"

	"golang.org/x/time/rate"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/rules"
)

// supervisor is the reconcile loop of one rule. Its desired state is the rule's text in the source, and its actual
// state is the revision that runs and the rule's entry in the ledger.
type supervisor struct {
	dependencies
	id rules.ID
	// desired is replaced by supervisorSet when the source changes.
	desired atomic.Pointer[desiredRule]
	// ready is set once the rule has started, or has been found unable to start.
	ready atomic.Bool

	requeue   *requeuer
	entry     *ruleEntry
	revisions *revisionSet
	admitter  *admitter
	executor  *executor
	status    *statusReporter
	holds     *holdKeeper
	remover   *remover
}

func newSupervisor(id rules.ID, desired *desiredRule, deps dependencies) *supervisor {
	config := deps.config
	requeue := &requeuer{clock: config.Clock, signal: wakeup.New()}
	entry := &ruleEntry{ledger: deps.ledger, name: id.String()}
	revisions := &revisionSet{cluster: deps.cluster, entry: entry, requeue: requeue, byHash: map[string]*revision{}}
	counts := &countThrottle{requeue: requeue, limiter: rate.NewLimiter(rate.Every(countsInterval), countsBurst)}
	executor := &executor{
		id: id, config: config, ledger: deps.ledger, queue: deps.queue, requeue: requeue, log: deps.log,
		results:     resultLogger{rule: id.String(), log: deps.log, metrics: config.Metrics},
		onProcessed: counts.scheduleRefresh,
	}
	counts.executor = executor
	status := &statusReporter{
		id: id, config: config, log: deps.log, entry: entry, requeue: requeue, counts: counts,
		sinks: append([]statusSink{ledgerSink{entry: entry, clock: config.Clock}}, deps.sinks...),
	}
	s := &supervisor{
		dependencies: deps, id: id,
		requeue: requeue, entry: entry, revisions: revisions, executor: executor, status: status,
		admitter: &admitter{
			config: config, cluster: deps.cluster, peers: deps.peers,
			entry: entry, revisions: revisions, requeue: requeue, newRunner: executor.newRunner,
		},
		holds:   &holdKeeper{id: id, ledger: deps.ledger, entry: entry, executor: executor, requeue: requeue, log: deps.log},
		remover: &remover{ledger: deps.ledger, cluster: deps.cluster, entry: entry, status: status, requeue: requeue},
	}
	s.desired.Store(desired)
	return s
}

// run reconciles the rule until it has been removed and cleaned up, or until ctx is done. It calls watchesOpened once
// it has asked for the watches of the first revision.
func (s *supervisor) run(ctx context.Context, watchesOpened func()) {
	defer s.revisions.closing.Wait()
	defer s.revisions.closeExcept()
	if rule := s.desired.Load().rule; rule != nil {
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
	if term != nil && term.workCtx.Err() != nil {
		return false
	}
	s.entry.reload()
	if desired.removed() {
		return s.reconcileRemoved(term, desired)
	}

	status := ruleStatus{state: ledger.Invalid, message: desired.loadError}
	if desired.rule != nil {
		status = s.reconcileRevision(ctx, term, desired.rule)
	}
	keep := []*revision{s.revisions.byHash[desired.revision]}
	pending := status.pending
	if fallback := s.fallback(desired, status); fallback != nil {
		fallbackStatus := s.reconcileRevision(ctx, term, fallback)
		pending = pending || fallbackStatus.pending
		keep = append(keep, s.revisions.byHash[s.entry.last.GoodRevision])
	}
	s.revisions.closeExcept(append(keep, s.executor.activeRevision())...)
	if term != nil {
		s.holds.applyApproval(term, desired)
	}
	held := s.holds.next()
	s.status.report(term, desired, status.withHold(s.id, held), held)
	// Without leader election the term is about to begin, so the rule is not ready before it has been tried in it.
	if !pending && (term != nil || s.config.LeaderElect) {
		s.markReady()
	}
	return false
}

// fallback returns the last good revision if it should run in place of the desired one, and otherwise nil. While the
// desired revision is pending, the last good one keeps running but is not started, because after a restart it could
// briefly undo what the desired revision is about to do.
func (s *supervisor) fallback(desired *desiredRule, status ruleStatus) *rules.Rule {
	good := s.entry.last.GoodRevision
	desiredIsGood := desired.rule != nil && desired.revision == good
	if good == "" || desiredIsGood || status.pending && s.revisions.byHash[good] == nil {
		return nil
	}
	return s.revisions.lastGood()
}

func (s *supervisor) reconcileRemoved(term *leaderTerm, desired *desiredRule) (gone bool) {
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

func (s *supervisor) markReady() {
	if !s.ready.Swap(true) {
		s.peers.checkReady()
	}
}

// reconcileRevision runs a revision if it may run, and returns its status. A standby only keeps its watches running.
func (s *supervisor) reconcileRevision(ctx context.Context, term *leaderTerm, rule *rules.Rule) ruleStatus {
	r := s.revisions.open(rule)
	if term == nil {
		r.cache.Follow(s.entry.withFormer(rule))
		return r.health(s.requeue)
	}
	if s.pausedByRelease(rule) {
		s.executor.deactivate()
		return ruleStatus{state: ledger.Suspended, message: "windvane release is taking its finalizers off"}
	}
	if s.executor.activeRevision() != r {
		// The approval is read from rule, because r.rule may have been compiled before the annotation was added.
		approved := s.config.ApproveRevisions || s.holds.isApproved(rule)
		if refusal, admitted := s.admitter.admit(ctx, term, r, approved); !admitted {
			return refusal
		}
		if err := s.start(term, r, approved); err != nil {
			s.log.Warn("cannot start the revision yet", "error", err)
			s.requeue.after(retryInterval)
			return ruleStatus{pending: true}
		}
	}
	s.maintain(term, r)
	return r.health(s.requeue)
}

// pausedByRelease reports whether `windvane release` has paused this revision or stopped the instance. It does so while
// it removes finalizers, which a running rule would put back.
func (s *supervisor) pausedByRelease(rule *rules.Rule) bool {
	pause := s.ledger.Pauses()[s.id.String()]
	paused := pause.HoldsBack(rule.Revision, s.config.Namespaces) && s.requeue.waitUntil(pause.Until)
	return paused || s.ledger.Stopped()
}

// start stores an admitted revision in the ledger as the last good one, and then activates it. The ledger is written
// first, so that no finalizer or child can exist that it does not account for.
func (s *supervisor) start(term *leaderTerm, r *revision, approved bool) error {
	// An approval covers the first start of a revision. At a later one, inputs may have changed that nobody has seen.
	deletesApproved := approved && s.entry.last.GoodRevision != r.rule.Revision
	inherited := s.entry.withFormer(r.rule)
	location := s.desired.Load().location
	err := s.entry.update(term, func(entry *ledger.Entry) {
		entry.Inherit(inherited)
		if entry.Text == "" {
			entry.HeldDeletes = inherited.HeldDeletes
		}
		entry.Inherit(ledger.Entry{Finalizers: r.cache.FinalizerScopes(), ChildScopes: r.cache.StaticChildScopes()})
		if entry.GoodRevision != r.rule.Revision {
			entry.Text, entry.GoodRevision = r.rule.Text, r.rule.Revision
		}
		location.storeIn(entry)
	})
	if err != nil {
		return err
	}
	// The supervisor of the rule's former name can delete its entry now that it has been copied.
	s.peers.requeue(rules.ID{Name: r.rule.Formerly})
	s.executor.activate(term, r, deletesApproved)
	now := s.config.Clock.Now()
	r.nextScopeCleanup = now.Add(scopeCleanupInterval)
	// The counts are incomplete until the first passes have finished.
	s.status.counts.updatedAt = now
	return nil
}
