package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
)

// isApproved reports whether the rule is a new revision whose deletes someone has approved.
func (p *rulePlanner) isApproved() bool {
	running := p.entry.Rollout
	rollingOut := running.IsActive() && running.Candidate == p.rule.Revision && running.Approved
	return p.plan.Edit != Unchanged && (p.rule.Approved == p.rule.Revision || rollingOut)
}

// addVerdict sets the rule's state if the supervisor would hold the revision, or could not count its losses.
func (p *rulePlanner) addVerdict(ctx context.Context, parents []parentPlan) {
	if p.plan.Edit == Unchanged || p.isApproved() || p.edit.Exempt() {
		return
	}
	known, possible := impact.Losses{}, impact.Losses{}
	var lostErr error
	for _, parent := range parents {
		maps.Copy(known, parent.lost)
		maps.Copy(possible, parent.undecided)
		lostErr = cmp.Or(lostErr, parent.lostErr)
	}
	maps.Copy(possible, known)
	lacking := "the signing key"
	if p.textUnknown {
		lacking = "the text of the running revision"
		maps.DeleteFunc(known, func(_ object.Ref, loss impact.Loss) bool { return loss.Risk != "" })
	}
	if held := p.edit.Verdict(known, p.options.MaxDeletes); held != nil {
		p.plan.State, p.plan.Message = ledger.Held, held.Message()
		return
	}
	switch err := cmp.Or(lostErr, p.checkWatches(ctx)); {
	case p.plan.State == ledger.Held: // The delete guard holds the rule in any case.
	case deniesSecrets(err):
		p.plan.State, p.plan.Message = Unknown, "whether it would be Held is unknown, as you may not read Secrets"
	case err != nil:
		p.setBlocked(err)
	case len(possible) > p.options.MaxDeletes:
		p.plan.State = Unknown
		p.plan.Message = fmt.Sprintf("whether it would be Held is unknown without %s: "+
			"it may lose up to %d objects, and --max-deletes is %d", lacking, len(possible), p.options.MaxDeletes)
	}
}

// checkWatches fails if the objects at risk cannot all be seen. A kind that is not served yet has none.
func (p *rulePlanner) checkWatches(ctx context.Context) error {
	err := p.edit.CheckWatches(ctx, p.cache)
	if p.isAboutToBeServed(err) {
		return nil
	}
	return err
}

// addDeleteHold marks the changes that the delete guard holds now, or would hold once Options.With is applied.
func (p *rulePlanner) addDeleteHold() {
	if stored := p.entry.HeldDeletes; stored != nil {
		p.plan.Message = "the delete guard holds deletes of this rule after a change of " + stored.Cause +
			"; those shown here wait for windvane approve"
		names := sets.New(stored.Names...)
		p.markHeld(func(c Change) bool { return names.Has(c.Object.String()) })
	}
	if p.forecast == nil {
		return
	}
	if hold, uids := p.forecast.Hold(); hold != nil {
		p.plan.State, p.plan.Message = ledger.Held, hold.Message(p.rule.Name)
		p.markHeld(func(c Change) bool { return uids.Has(c.uid) })
	}
}

func (p *rulePlanner) markHeld(isHeld func(Change) bool) {
	for i, c := range p.plan.Changes {
		if c.Effect.Destroys() && isHeld(c) {
			p.plan.Changes[i].Held = true
		}
	}
}
