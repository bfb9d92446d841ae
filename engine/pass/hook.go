package pass

import (
	"context"
	"crypto/rand"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

// Hook is one event for which a rule has actions. It keeps the progress of those actions from one attempt to the next.
type Hook struct {
	Event rules.Event
	// Object is what the actions see as object, and Old what they see as old. Either may be nil.
	Old, Object *object.Object
	// Key is the same whenever this event is delivered, and differs from that of any other. It is empty for a failure.
	Key string
	// Failure is what the actions of an errored hook see as error.
	Failure map[string]any
	// TriggerErr is set if the event's trigger could not be evaluated. The hook then fails with it.
	TriggerErr error

	// matched is true once the rule's match has been true for the event. It is not evaluated again on a retry.
	matched bool
	// done holds the actions that have succeeded, which a retry skips.
	done map[string]bool
	// receipts holds the receipts of the hook's requests, by action. They are not stored on the object.
	receipts map[string][]marks.Receipt
}

// Restarted returns the hook as it was before its first attempt.
func (h *Hook) Restarted() Hook {
	return Hook{Event: h.Event, Old: h.Old, Object: h.Object, Key: h.Key, Failure: h.Failure, TriggerErr: h.TriggerErr}
}

// newKey returns the Idempotency-Key for a request that has no receipt.
//
// A hook stores no receipt, so its key is derived from the event, and a replay arrives at the
// same one. A retry may render another time or another look-up, so the request's digest counts
// only where it must tell the items of a forEach apart.
func (c *passContext) newKey(action *rules.Action, digest string) string {
	if c.hook == nil || c.hook.Key == "" {
		return rand.Text()
	}
	if !action.Repeats() {
		digest = ""
	}
	key, _ := c.signer.Digest([]string{c.id.String(), c.hook.Key, action.Name, digest}) // Text always encodes.
	return key
}

// RunHook makes one attempt at the actions of a hook.
func (r *Reconciler) RunHook(ctx context.Context, request Request, hook *Hook) Report {
	p := r.newPass(ctx, request)
	p.hook = hook
	report := p.report(p.recovering(p.runHook))
	report.Hook = hook.Event
	return report
}

func (p *pass) runHook() error {
	h := p.hook
	if p.rule.Suspend {
		return nil
	}
	p.eval.setParent(h.Object)
	p.eval.old = p.eval.expose(h.Old)
	p.eval.lookups.allowMissing = h.Event == rules.Deleted || h.Event == rules.Errored
	if h.TriggerErr != nil {
		return &stopError{reason: Failed, err: h.TriggerErr}
	}
	if !h.matched && h.Event != rules.Errored {
		if p.rule.WatchesOnlyNew() && p.parent != nil {
			if source, _ := p.SourceIn(p.ctx, p.World, p.parent); p.leavesOut(source) {
				return nil
			}
		}
		matches, err := holds(p.rule.Match, p.eval.env())
		paused := p.paused() && h.Event != rules.Deleted
		if err != nil || !matches || paused || p.holder.otherInstance() != "" {
			return prefix("match", err)
		}
		h.matched = true
	}
	for _, action := range p.rule.Hooks[h.Event] {
		if h.done[action.Name] {
			continue
		}
		if err := p.runHookAction(action); err != nil {
			return err
		}
		lazymap.Put(&h.done, action.Name, !p.eval.hasStoppedItems(action))
	}
	return nil
}

// runHookAction runs one action of a hook. The object may have changed since the event, so a patch of it
// is applied to its present version, and a delete evaluates its conditions on that version too.
func (p *pass) runHookAction(action *rules.Action) error {
	if action.Target == nil || p.parent == nil {
		return p.actionRunner.run(action)
	}
	present, err := p.World.Parent(p.ctx, p.Key(p.Ref))
	if err != nil {
		return err
	}
	if present != nil && present.UID != p.parent.UID {
		present = nil
	}
	lazymap.Put(&p.writer.latest, p.parent.UID, present)
	if action.Delete != nil && present != nil {
		defer p.eval.setParent(p.parent)
		p.eval.setParent(present)
	}
	return p.actionRunner.run(action)
}
