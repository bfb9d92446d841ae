package supervisor

import (
	"errors"
	"slices"
	"time"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
)

// scopeCleanupInterval is how often the ledger entry of a running rule is checked for scopes that have become empty.
const scopeCleanupInterval = 10 * time.Minute

// maintain does the upkeep of the active revision at each reconcile.
func (s *supervisor) maintain(term *LeaderTerm, r *activation) {
	if err := r.cache.Health().Blocked; err != nil {
		s.handleWatchError(term, r, err)
	} else {
		r.reportedFailure = ""
	}
	// During a rollout, a scope that one revision does not use may be the other's.
	if r.rollout == nil && !s.requeue.waitUntil(r.nextScopeCleanup) {
		s.dropEmptyScopes(term, r)
		r.nextScopeCleanup = s.options.Clock.Now().Add(scopeCleanupInterval)
		s.requeue.at(r.nextScopeCleanup)
	}
	s.completeEntry(term, r)
	for _, running := range r.running() {
		running.cache.Follow(s.entry.last)
	}
}

// completeEntry keeps the ledger entry in line with the running revision and its scopes, which it can lose when etcd is
// restored from a backup. It also drops the scopes of removed clusters. It writes only if that changes the entry.
func (s *supervisor) completeEntry(term *LeaderTerm, r *activation) {
	inUse, removed := r.cache.ChildScopes()
	err := s.entry.update(term, func(entry *ledger.Entry) {
		if entry.GoodRevision != r.rule.Revision {
			entry.Text, entry.GoodRevision = r.rule.Text, r.rule.Revision
			entry.Inherit(ledger.Entry{Finalizers: r.cache.FinalizerScopes()})
		}
		if r.state.Progress == nil {
			// A rollout may have been stored by a write whose answer was lost, and reverted before it could start.
			entry.Rollout, entry.CandidateText = nil, ""
		}
		entry.Inherit(ledger.Entry{ChildScopes: inUse})
		entry.ChildScopes = without(entry.ChildScopes, removed)
	})
	if err != nil {
		s.requeue.retry("cannot update the scopes in the ledger", err)
	}
}

// handleWatchError triggers the rule's errored hook when a required watch begins to fail. If the watch fails because
// the CRD that the rule defines has been deleted, it recreates the CRD.
func (s *supervisor) handleWatchError(term *LeaderTerm, r *activation, err error) {
	if state := statusOf(err).state; state != r.reportedFailure {
		r.reportedFailure = state
		if r.runner.OnWatchError(err) {
			// The hook is about no particular object, so its work item has the zero reference.
			s.executor.enqueue(object.Ref{}, true)
		}
	}
	notServed, ok := errors.AsType[*kube.NotServedError](err)
	if ok && notServed.Kind == r.rule.Watch[0].Kind && !r.rule.Suspend {
		if err := s.cluster.ensureCRD(term.WriteCtx, r.state.Settings, false); err != nil {
			s.log.Debug("cannot recreate the CRD", "error", err)
		}
	}
}

// dropEmptyScopes stops watching the scopes in which earlier revisions no longer have any child or finalizer, and
// removes them from the ledger entry.
func (s *supervisor) dropEmptyScopes(term *LeaderTerm, r *activation) {
	children, finalizers := r.cache.DropEmptyScopes(r.runner)
	err := s.entry.update(term, func(entry *ledger.Entry) {
		entry.ChildScopes = without(entry.ChildScopes, children)
		entry.Finalizers = without(entry.Finalizers, finalizers)
	})
	if err != nil {
		s.log.Debug("cannot remove empty scopes from the ledger", "error", err)
	}
}

func without[T comparable](all, unwanted []T) []T {
	return slices.DeleteFunc(all, func(item T) bool { return slices.Contains(unwanted, item) })
}
