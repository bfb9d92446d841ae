package pass

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// namespaceTimeout is the time-out of a finalizer that states none, in a namespace that is being deleted.
const namespaceTimeout = 5 * time.Minute

func (r *Runner) finalizerActions() []*rules.Action {
	if r.rule.Finalizer == nil {
		return nil
	}
	return r.rule.Finalizer.Actions
}

// resume calls off the finalizing of an object that matches again. What the finalizer's requests undid is sent again.
func (p *pass) resume() error {
	receipts, err := p.loadReceipts()
	if err != nil && !p.keepsRecords {
		return nil // A rule that needs no receipts is not stopped by forged ones.
	}
	if err != nil || receipts.Phase == "" {
		return err
	}
	undone := false
	for _, action := range p.finalizerActions() {
		if err := p.completePending(action); err != nil {
			return err
		}
		undone = undone || len(receipts.Requests[action.Name]) > 0
		delete(receipts.Requests, action.Name)
	}
	if undone {
		receipts.Requests = nil
	}
	receipts.Phase, receipts.Since, p.outputs = "", time.Time{}, nil
	return p.saveReceipts()
}

// leave is the pass of an object that is being deleted, or does not match.
func (p *pass) leave() error {
	p.lenient = true
	held, err := p.held()
	if err != nil {
		return err
	}
	deleting, other := !p.object.Deleting.IsZero(), p.otherHolder()
	switch {
	case held:
		p.finalizing = true
		if err := p.finalize(); err != nil {
			return p.writeStatus(err)
		}
	case deleting && other != "":
		return p.yield(other)
	case deleting && (p.rule.Suspend || !orphaning(p.object)):
		return stopf(Unmatched, "the object is being deleted")
	default:
		if err := p.reclaimAll(); err != nil {
			return err
		}
		if err := p.retireReceipts(); err != nil {
			return err
		}
	}
	if deleting {
		return stopf(Unmatched, "the object is being deleted")
	}
	return stopf(Unmatched, "the object does not match")
}

// finalize cleans up, and takes the finalizer off once that is done or has taken too long.
func (p *pass) finalize() error {
	err := p.cleanUp()
	if reason, _ := classify(err); err != nil && reason != Stale && reason != Throttled {
		timeout, over := p.timedOut()
		if !over {
			return p.stillFinalizing(err)
		}
		cause := p.message(err)
		if err := p.release("timed out"); err != nil {
			return err
		}
		p.emitWarning("FinalizerTimedOut", fmt.Sprintf("rule %s gave up finalizing after %s: %s", p.rule.Name, timeout, cause))
		p.again = true // What is left is reclaimed as for a rule without a finalizer.
		return nil
	}
	if err != nil {
		return err
	}
	return p.release("")
}

func (p *pass) cleanUp() error {
	receipts, err := p.loadReceipts()
	if err != nil {
		return err
	}
	if receipts.Phase == "" {
		receipts.Phase, receipts.Since = marks.Finalizing, p.now.UTC().Truncate(time.Second)
	}
	if receipts.Phase == marks.Finalizing && len(p.finalizerActions()) > 0 {
		if err := p.runFinalizerActions(); err != nil {
			return err
		}
	}
	for _, gap := range p.stock().gaps {
		if gap.Cluster == "" || slices.Contains(receipts.Clusters, gap.Cluster) {
			return gap.Err
		}
	}
	if err := p.revertUnstated(); err != nil {
		return err
	}
	return p.reclaimInOrder()
}

func (p *pass) runFinalizerActions() error {
	if held, err := p.everMatched(); !held {
		return err
	}
	actions := p.finalizerActions()
	// The actions may wait for longer than the parent says that its children are to stay.
	orphans := p.doomed(func(c *child) bool { return p.orphans(c) && !slices.Contains(actions, p.actions[c.mark.Action].Action) })
	if err := p.reclaim(orphans); err != nil {
		return err
	}
	if err := p.runActions(actions); err != nil {
		return err
	}
	p.abandonUnanswered()
	for _, c := range p.stock().children {
		c.rendered = false
	}
	p.inventory.kept, p.receipts.Phase = nil, marks.Reclaiming
	if len(p.doomed(anyChild)) == 0 {
		return nil
	}
	// Without this record, the actions would find their children gone and begin again.
	return p.saveReceipts()
}

// reclaimInOrder reclaims the children of the last action first, and waits for each action's to be gone.
func (p *pass) reclaimInOrder() error {
	for {
		doomed, last := p.doomed(anyChild), -1
		if len(doomed) == 0 {
			return nil
		}
		for _, c := range doomed {
			last = max(last, p.placeOf(c))
		}
		doomed = slices.DeleteFunc(doomed, func(c *child) bool { return p.placeOf(c) != last })
		if err := p.reclaim(doomed); err != nil {
			return err
		}
		for _, c := range doomed {
			if c.Object != nil && c.mark.Reclaim != marks.Keep {
				return p.awaitEnd(c)
			}
		}
	}
}

func (p *pass) placeOf(c *child) int {
	if action, known := p.actions[c.mark.Action]; known {
		return action.place
	}
	return len(p.actions)
}

// timedOut says whether finalizing has taken too long, and otherwise asks for a pass when it will have.
func (p *pass) timedOut() (time.Duration, bool) {
	since, timeout := p.object.Deleting, time.Duration(0)
	if since.IsZero() && p.receipts != nil {
		since = p.receipts.Since
	}
	if p.rule.Finalizer != nil {
		timeout = p.rule.Finalizer.Timeout
	}
	if timeout == 0 {
		if p.object.Deleting.IsZero() || p.homeNamespace() == "" {
			return 0, false
		}
		if timeout = namespaceTimeout; !p.now.Before(since.Add(timeout)) {
			namespace, err := p.world.Namespace(p.ctx, p.homeNamespace())
			if err != nil || namespace == nil || namespace.Deleting.IsZero() {
				p.wake(p.now.Add(timeout))
				return 0, false
			}
			since = latest(since, namespace.Deleting)
		}
	}
	if since.IsZero() {
		return 0, false
	}
	if p.now.Before(since.Add(timeout)) {
		p.wake(since.Add(timeout))
		return 0, false
	}
	return timeout, true
}

// stillFinalizing gives the outcome of finalizing that is not done. A time-out must survive a restart, so its start is stored.
func (p *pass) stillFinalizing(err error) error {
	if p.object.Deleting.IsZero() && p.receipts != nil && p.rule.Finalizer != nil && p.rule.Finalizer.Timeout > 0 {
		if err := p.saveReceipts(); err != nil {
			return err
		}
	}
	if reason, retry := classify(err); reason == Waiting {
		return &stop{Finalizing, errors.New(p.message(err)), retry}
	}
	return err
}
