package pass

import (
	"context"
	"errors"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/template"
)

// DryRun makes one pass that starts with no State, and explains it.
// It is the same pass as any other, so the world must be one that only records writes and sends no request.
func (r *Reconciler) DryRun(ctx context.Context, w world.World, ref object.Ref, now time.Time) Result {
	return r.newDryPass(ctx, Request{World: w, Ref: ref, Now: now}).dryRun().Result
}

// DryRunAfter is DryRun for inputs that have just changed, so that the request's Guard is asked as it would be by a
// running engine. The world earlier shows the inputs before the change, and must only record writes too.
func (r *Reconciler) DryRunAfter(ctx context.Context, earlier world.World, request Request) Report {
	// An approved pass notes its inputs, and does not ask the guard.
	first := r.newDryPass(ctx, Request{
		World: earlier, Ref: request.Ref, Now: request.Now, Guard: request.Guard, DeletesApproved: true,
	})
	first.dryRun()
	first.causes.replaceBaseline()

	second := r.newDryPass(ctx, request)
	second.State.baseline = first.State.baseline
	return second.dryRun()
}

func (r *Reconciler) newDryPass(ctx context.Context, request Request) *pass {
	request.Ref, request.State, request.Last = r.Key(request.Ref), &State{}, true
	p := r.newPass(ctx, request)
	p.memory = r.options.Memory.OpenForDryRun(ctx)
	return p
}

func (p *pass) dryRun() Report {
	x := &Explanation{Redact: p.secrets.Field}
	p.explainer.explanation = x
	err := p.recovering(p.reconcile)
	if !p.signer.HasKey() {
		err = p.runPastUnknownChildren(err)
	}
	if p.children.blockedNames > 0 {
		p.requeueAt(p.Now.Add(PollInterval))
	}
	report := p.report(err)
	report.Explanation = x
	x.Object = p.parent
	x.Decided = p.decided
	x.Finalizing = p.finalizing
	_, x.Unknown = errors.AsType[*world.UnavailableError](err)
	x.Transient = isTransient(err)
	x.SimulateRemaining = func() Remaining { return p.simulateRemaining(x, err) }
	x.Shared = func() SharedUse { return p.sharedUse(report.Complete) }
	if !p.decided || p.matched || p.finalizing {
		p.explainer.noteUnreached(&p.inventory)
	}
	return report
}

// Evaluate renders a template as a pass would before its first action, whether or not the
// object matches. It only reads.
func (r *Reconciler) Evaluate(
	ctx context.Context, w world.World, ref object.Ref, now time.Time, t *template.Template,
) (value any, err error) {
	p := r.newPass(ctx, Request{World: w, Ref: r.Key(ref), Now: now, State: &State{}})
	defer p.memory.Close()
	p.eval.readsAnyField = true
	if err = p.load(); err == nil {
		value, err = t.Render(p.eval.env())
	}
	if err != nil {
		return nil, errors.New(p.message(err))
	}
	return value, nil
}

// Remaining is what a dry run would go on to do if it had not stopped, as far as can be told
// now. It includes no pruning.
type Remaining struct {
	// Changes holds the changes of the remaining actions. Where the targets of a delete cannot be
	// evaluated yet, it holds a deletion of every object that the delete could choose.
	Changes []Change
	// Rendered holds those of Explanation.Unrendered that the remaining actions render.
	Rendered map[object.Ref]bool
	// Unknown holds, by the name of a delete, the error that hides even which objects it could choose.
	Unknown map[string]error
}

// simulateRemaining runs the actions that a dry run did not reach because of stop,
// and the hooks that the rule's own timer would start.
func (p *pass) simulateRemaining(x *Explanation, stop error) (remaining Remaining) {
	// A real pass would leave such an object alone too, unless it could decide on a match where the dry run could not.
	unmatched := !p.matched && !p.finalizing && (p.decided || !x.Transient)
	if reason, _ := classify(stop); reason == Skipped || unmatched {
		return remaining
	}
	defer p.memory.Close()
	p.explainer.explanation = nil
	p.changes = nil
	p.Guard = nil // It judges only what a real pass would ask for now.
	for _, action := range p.remainingActions(x) {
		err := stop
		if p.parent != nil {
			err = p.recovering(func() error { return p.actionRunner.runAlone(action) })
		}
		if err == nil || action.Delete == nil {
			continue
		}
		if err := p.notePossibleDeletes(action, stop); err != nil {
			lazymap.Put(&remaining.Unknown, action.Name, err)
		}
	}
	for _, c := range x.Unrendered {
		if p.inventory.children[c.Ref.Unversioned()].rendered {
			lazymap.Put(&remaining.Rendered, c.Ref, true)
		}
	}
	remaining.Changes = p.changes
	return remaining
}

func (p *pass) remainingActions(x *Explanation) (actions []*rules.Action) {
	for _, result := range x.Actions {
		undecidedDelete := result.Action.Name == p.actionRunner.stoppedAt && result.Action.Delete != nil && x.Transient
		if result.Outcome == NotReached || result.HeldBack || undecidedDelete {
			actions = append(actions, result.Action)
		}
	}
	if !p.finalizing && (p.rule.Every > 0 || p.rule.Schedule != nil) {
		actions = append(actions, p.rule.Hooks[rules.Generic]...)
	}
	return actions
}

// notePossibleDeletes records a deletion of every object from which a delete action chooses its targets.
func (p *pass) notePossibleDeletes(action *rules.Action, stop error) error {
	if p.parent == nil {
		return stop
	}
	for _, root := range action.Reaches {
		candidates := p.eval.object
		if root.Member != "" {
			var err error
			if candidates, err = p.eval.env().Member(root.Variable, root.Member); isTransient(err) {
				return err
			}
		}
		for _, item := range merge.AsList(candidates) {
			if target := p.eval.objectOf(item); target != nil && !isTerminating(target) {
				p.note(Change{Effect: Deleted, Action: action.Name, Ref: target.Ref})
			}
		}
	}
	return nil
}
