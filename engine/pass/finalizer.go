package pass

import (
	"fmt"
	"slices"
	"time"

	"windvane.dev/windvane/engine/marks"
	"windvane.dev/windvane/rules"
)

// namespaceTimeout is the time-out of a finalizer that states none, in a namespace that is being deleted.
const namespaceTimeout = 5 * time.Minute

// holdObject puts the rule's finalizer on a matching object, in place of earlier ones.
func (p *pass) holdObject() error {
	wanted := slices.DeleteFunc(slices.Clone(p.object.Finalizers), func(name string) bool { return name != p.finalizer && p.isFinalizer(name) })
	if p.finalizer != "" && !slices.Contains(wanted, p.finalizer) {
		wanted = append(wanted, p.finalizer)
	}
	if !slices.Equal(wanted, p.object.Finalizers) {
		change := Change{Effect: Recorded, Detail: "finalizer " + p.finalizer}
		if p.finalizer == "" {
			change = Change{Effect: Released, Detail: "the rule has no finalizer"}
		}
		if err := p.writeMetadata(change, map[string]any{"finalizers": stringList(wanted)}); err != nil {
			return err
		}
		if p.current == nil {
			return stalef("%s is gone", p.ref)
		}
		// The actions see the object as the next pass will.
		p.see(p.current)
		p.echo(versionOf(nil, p.current), true)
	}
	return p.resume()
}

func stringList(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

// writeMetadata writes the engine's own records on the object.
func (p *pass) writeMetadata(change Change, metadata map[string]any) error {
	_, err := p.mergePatch(change, Patch{Target: p.current, Body: map[string]any{"metadata": metadata}, Manager: p.patchManager(), As: AsEngine})
	return err
}

func (p *pass) finalizerActions() []*rules.Action {
	if p.rule.Finalizer == nil {
		return nil
	}
	return p.rule.Finalizer.Actions
}

// resume calls off the finalizing of an object that matches again. What the finalizer's requests undid is sent again.
func (p *pass) resume() error {
	receipts, err := p.loadReceipts()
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
	deleting := !p.object.Deleting.IsZero()
	switch {
	case p.Holds(p.object):
		p.finalizing, p.lenient = true, true
		if err := p.finalize(); err != nil {
			return p.writeStatus(err)
		}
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
	if actions := p.finalizerActions(); receipts.Phase == marks.Finalizing && len(actions) > 0 {
		if err := p.runActions(actions); err != nil {
			return err
		}
		for _, c := range p.stock().children {
			c.rendered = false
		}
		p.inventory.kept = nil
		// Without this record, the actions would find their children gone and begin again.
		if receipts.Phase = marks.Reclaiming; len(p.doomed(func(*child) bool { return true })) > 0 {
			if err := p.saveReceipts(); err != nil {
				return err
			}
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

// reclaimInOrder reclaims the children of the last action first, and waits for each action's to be gone.
func (p *pass) reclaimInOrder() error {
	for {
		doomed, last := p.doomed(func(*child) bool { return true }), -1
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
				return stopf(Waiting, "%s is being deleted", c.Ref)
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
		return &stop{Finalizing, fmt.Errorf("%s", p.message(err)), retry}
	}
	return err
}

// release takes the finalizer off, and the receipts with it.
func (p *pass) release(why string) error {
	if p.current == nil {
		return nil
	}
	metadata := map[string]any{"finalizers": stringList(slices.DeleteFunc(slices.Clone(p.current.Finalizers), p.isFinalizer))}
	if annotations := p.receiptAnnotations(); len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	return p.writeMetadata(Change{Effect: Released, Detail: why}, metadata)
}
