package supervisor

import (
	"errors"
	"slices"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/source/ruleset"
)

const (
	// removalGracePeriod is how long a removed rule keeps its finalizers. A rule that is being moved between files or
	// ConfigMaps is back within this time.
	removalGracePeriod = 30 * time.Second
	// removalRetryInterval is the delay before a failed cleanup is retried.
	removalRetryInterval = 5 * time.Second
)

// remover cleans up after a rule that has left its source. It belongs to the supervisor's goroutine.
type remover struct {
	ledger  ledgerStore
	cluster cluster
	entry   *ruleEntry
	status  *statusReporter
	requeue *requeuer
}

// remove advances the cleanup of a rule that has stopped, and reports whether it is complete.
func (r *remover) remove(term *LeaderTerm, desired *ruleset.Desired) (done bool) {
	if _, stored := r.ledger.Entry(r.entry.name); !stored {
		return true
	}
	r.status.show(ruleStatus{state: ledger.Removed})
	if term == nil {
		return false
	}
	done, err := r.finalize(term, desired)
	if done {
		err = r.ledger.Remove(term.WriteCtx, r.entry.name)
	}
	if err != nil {
		r.status.show(ruleStatus{state: ledger.Removed, message: err.Error()})
		r.requeue.after(removalRetryInterval)
	}
	return done && err == nil
}

// finalize marks the rule as removed and, after the grace period, removes its finalizers from its objects. It reports
// whether the ledger entry may now be deleted.
func (r *remover) finalize(term *LeaderTerm, desired *ruleset.Desired) (done bool, err error) {
	renamed := desired.Successor != ""
	// A renamed rule keeps its finalizers. Its successor takes them over when it starts, by copying the entry.
	if successor, _ := r.ledger.Entry(desired.Successor); renamed && slices.Contains(successor.Formerly, r.entry.name) {
		return true, nil
	}
	if r.entry.last.RemovedAt.IsZero() {
		if err := r.status.reportRemoved(term, desired); err != nil {
			return false, err
		}
	}
	hasRun := r.entry.last.Text != ""
	if renamed || hasRun && r.requeue.waitUntil(r.entry.last.RemovedAt.Add(removalGracePeriod)) {
		return false, nil
	}
	for _, scope := range r.entry.last.Finalizers {
		if !r.usedByOtherRule(scope) {
			err = errors.Join(err, r.cluster.removeFinalizer(term.WorkCtx, scope))
		}
	}
	if err != nil {
		// Someone with more permissions may have finished the job with `windvane release`, which the next attempt
		// sees in the refreshed ledger. If the refresh fails, that attempt repeats it.
		_ = r.ledger.Refresh(term.WriteCtx)
	}
	return err == nil, err
}

// usedByOtherRule reports whether a rule that is not removed uses the same finalizer in the same scope.
func (r *remover) usedByOtherRule(scope ledger.FinalizerScope) bool {
	return slices.ContainsFunc(r.ledger.Entries(), func(other ledger.Entry) bool {
		return other.Name != r.entry.name && other.RemovedAt.IsZero() && slices.Contains(other.Finalizers, scope)
	})
}
