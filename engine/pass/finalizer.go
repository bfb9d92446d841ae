package pass

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

// namespaceTimeout limits a finalizer that has no timeout of its own, once its namespace is being deleted.
const namespaceTimeout = 5 * time.Minute

// finalizer cleans up after an object that has the rule's finalizer and is being deleted or has stopped matching.
// It runs the finalizer's actions, reverts patches, deletes children, and then removes the finalizer.
type finalizer struct {
	*passContext
	eval         *evaluator
	inventory    *inventory
	holder       *finalizerHolder
	receipts     *receiptStore
	actionRunner *actionRunner
	requester    *requester
	pruner       *pruner
	// recovered holds the http actions for which recoverAnswers has run.
	recovered map[string]bool
}

// run cleans up, and removes the finalizer once that is done or has timed out.
func (f *finalizer) run() error {
	f.finalizing = true
	err := f.cleanUp()
	if err == nil || f.hasUndoneRequests() {
		err = cmp.Or(f.voidReceipts(), err)
	}
	if err == nil {
		return f.holder.remove("")
	}
	if isInterruption(err) {
		return err
	}
	timeout, timedOut := f.checkTimeout()
	if !timedOut {
		return f.keepWaiting(err)
	}
	cause := f.message(err)
	_ = f.voidReceipts() // Nothing may hold up a finalizer past its timeout.
	if err := f.holder.remove("timed out"); err != nil {
		return err
	}
	f.warn("FinalizerTimedOut", fmt.Sprintf("rule %s gave up finalizing after %s: %s", f.id, timeout, cause))
	f.again = true // The next pass deletes the remaining children, as for a rule without a finalizer.
	return nil
}

// hasBegun reports whether an earlier pass has recorded that it began to finalize the object.
func (f *finalizer) hasBegun() bool {
	receipts, _ := f.receipts.load() // Receipts that do not verify are reported by run.
	return receipts != nil && receipts.Phase != ""
}

func (f *finalizer) cleanUp() error {
	receipts, err := f.receipts.load()
	if err != nil {
		return err
	}
	if receipts.Phase == "" {
		receipts.Phase = marks.Finalizing
		receipts.Since = f.Now.UTC().Truncate(time.Second)
		if f.ownTimeout() > 0 {
			f.receipts.remember(*receipts) // The timeout runs even if its start cannot be stored.
		}
	}
	if receipts.Phase == marks.Finalizing && len(f.finalizerActions()) > 0 {
		if err := f.runActions(receipts); err != nil {
			return err
		}
	}
	// Children that cannot be seen may still exist, unless they would be in a remote cluster that the object never used.
	for _, scope := range f.inventory.load().unsynced {
		if scope.Cluster == "" || slices.Contains(receipts.Clusters, scope.Cluster) {
			return scope.Err
		}
	}
	if err := f.pruner.reverter.revertUndeclared(); err != nil {
		return err
	}
	return f.pruner.reclaimInOrder()
}

// runActions runs the finalizer's actions, and moves on to the phase in which children are deleted.
func (f *finalizer) runActions(receipts *marks.Receipts) error {
	if genuine, err := f.holder.isGenuine(); !genuine {
		return err
	}
	actions := f.finalizerActions()
	// Orphaned children are released first: the actions may wait for longer than the orphan finalizer stays on the parent.
	orphans := f.pruner.candidatesWhere(func(c *child) bool {
		return f.pruner.isOrphaned(c) && !slices.Contains(actions, f.actionOf(c))
	})
	if err := f.pruner.reclaim(orphans); err != nil {
		return err
	}
	for _, action := range actions {
		f.recoverAnswers(action.ReadsActions)
		if err := f.actionRunner.run(action); err != nil {
			return err
		}
	}
	// The actions could clean up only the records whose answers were saved.
	for _, action := range f.rule.Actions {
		if f.eval.resultsRead[action.Name] {
			f.requester.warnOfAbandoned(action, receipts.Requests[action.Name], nil)
		}
	}

	// The children of the finalizer's own actions are deleted too.
	for _, c := range f.inventory.children {
		c.rendered = false
	}
	f.inventory.renderedUIDs = nil
	receipts.Phase = marks.Reclaiming
	if len(f.pruner.candidates()) == 0 {
		return nil
	}
	// Unless the phase is stored, the next pass would find the actions' children gone, and run the actions again.
	return f.receipts.save()
}

// recoverAnswers makes sure that the rule's http actions of these names have their saved values, before a
// finalizer reads them. It repeats a GET whose answer a restart has lost, and a request that is still pending.
// If that fails, the error becomes the action's result, so it stops only an expression that reads it.
func (f *finalizer) recoverAnswers(names []string) {
	for _, name := range names {
		action := f.actions[name].Action
		if action.HTTP == nil || action.HTTP.Save == nil || !slices.Contains(f.rule.Actions, action) || f.recovered[name] {
			continue
		}
		lazymap.Put(&f.recovered, name, true)
		f.recoverAnswers(action.ReadsActions)
		var err error
		if action.HTTP.IsRead() {
			err = f.repeatGET(action)
		} else {
			err = f.requester.repeatPending(action)
		}
		values, readErr := f.requester.savedValues(action, "")
		f.eval.setResult(action, values, cmp.Or(err, readErr))
	}
}

// repeatGET sends a GET that has not been answered yet. It returns an error unless the value is known, or the service
// refuses for good to give it.
func (f *finalizer) repeatGET(action *rules.Action) error {
	fetched := f.State.requests.fetched[action.Name]
	isAnswered := func(r marks.Receipt) bool { return r.Pending == "" }
	isPending := func(r marks.Receipt) bool { return r.Pending != "" }
	hasEarlierValue := !action.Repeats() && slices.ContainsFunc(fetched, isAnswered)
	if fetched != nil && (hasEarlierValue || !slices.ContainsFunc(fetched, isPending)) {
		return nil
	}
	if err := f.actionRunner.runAlone(action); !wasRefused(err) {
		return err
	}
	return nil
}

// checkTimeout reports whether finalizing has taken too long. If it has not yet, it asks for a pass when it will have.
func (f *finalizer) checkTimeout() (timeout time.Duration, timedOut bool) {
	since := f.parent.Deleting
	timeout = f.ownTimeout()
	// The deletionTimestamp alone would leave no time after an outage, or if the engine's clock is ahead of the server's.
	if timeout > 0 && f.receipts.receipts != nil {
		since = latest(since, f.receipts.receipts.Since)
	}
	if timeout == 0 && isTerminating(f.parent) && f.homeNamespace() != "" {
		timeout = namespaceTimeout
		// The namespace is read only once the time is up, which most finalizers never reach.
		if !f.Now.Before(since.Add(timeout)) {
			since = latest(since, f.namespaceDeletedAt())
		}
	}
	if timeout == 0 || since.IsZero() {
		return 0, false
	}
	deadline := since.Add(timeout)
	if f.Now.Before(deadline) {
		f.requeueAt(deadline)
		return 0, false
	}
	return timeout, true
}

// ownTimeout returns the timeout that the rule sets, or zero.
func (f *finalizer) ownTimeout() time.Duration {
	if f.rule.Finalizer == nil {
		return 0
	}
	return f.rule.Finalizer.Timeout
}

// namespaceDeletedAt returns when the deletion of the object's namespace began.
// If it is not known to have begun, it returns the present time, which puts the timeout off.
func (f *finalizer) namespaceDeletedAt() time.Time {
	namespace, err := f.World.Namespace(f.ctx, f.homeNamespace())
	if err != nil || namespace == nil || !isTerminating(namespace) {
		return f.Now
	}
	return namespace.Deleting
}

// keepWaiting returns the outcome of a pass whose clean-up stopped with an error.
func (f *finalizer) keepWaiting(err error) error {
	// The start of the timeout is stored, or a restart would reset it.
	if f.receipts.receipts != nil && f.ownTimeout() > 0 {
		if err := f.receipts.save(); err != nil {
			return err
		}
	}
	f.recoverAnswers(f.rule.StatusReadsActions)
	if reason, retry := classify(err); reason == Waiting {
		return &stopError{reason: Finalizing, err: errors.New(f.message(err)), retry: retry}
	}
	return err
}

// cancel calls off the finalizing of an object that matches again.
// If the finalizer has sent requests, they have undone the rule's own, so those are sent again.
func (f *finalizer) cancel() error {
	receipts, err := f.receipts.load()
	if err != nil && !f.keepsRecords {
		return nil // Forged receipts must not stop a rule that does not use any.
	}
	if err != nil || receipts.Phase == "" {
		return err
	}
	sentRequests := false
	for _, action := range f.finalizerActions() {
		if err := f.requester.repeatPending(action); err != nil {
			return err
		}
		sentRequests = sentRequests || len(receipts.Requests[action.Name]) > 0
		delete(receipts.Requests, action.Name)
	}
	if sentRequests || f.receipts.wasFinalized(receipts.ID) {
		receipts.Requests = nil
		receipts.ID, receipts.FirstUID = "", ""
	}
	receipts.Phase, receipts.Since = "", time.Time{}
	f.eval.results = nil
	return f.receipts.save()
}
