package pass

import (
	"fmt"
	"slices"
	"time"

	"windvane.dev/windvane/rules"
)

func (p *pass) paused() bool {
	return p.rule.Pausable && p.parent != nil && hasPausedAnnotation(p.parent)
}

// matches reports whether the rule's watch selects the object and its match is true. After an error it is unknown.
func (p *pass) matches() (bool, error) {
	source, err := p.SourceIn(p.ctx, p.World, p.parent)
	if p.leavesOut(source) {
		return false, nil
	}
	p.explainer.noteSource(source, p.eval.env())
	if source == nil {
		p.unselected = err == nil
		return false, err
	}
	matches, err := holds(p.rule.Match, p.eval.env())
	return matches, prefix("match", err)
}

// leavesOut reports whether existing: false keeps the rule away from an object that this entry of watch selects.
func (p *pass) leavesOut(source *rules.Source) bool {
	if source == nil || !source.OnlyNew {
		return false
	}
	// Without a first run, as in the dry run of a new rule, every object is older than the rule.
	firstRun, hasRun := p.options.FirstRuns[source.Kind.GroupKind().String()]
	if hasRun && p.parent.Created > firstRun || p.hasWorkedOn() {
		return false
	}
	for i, other := range p.rule.Watch {
		if !other.OnlyNew && p.sources[i].Matches(p.parent, namespaceLabels(p.ctx, p.World, new(error))) {
			return false
		}
	}
	p.mayHaveWorkedOn = len(p.inventory.load().unsynced) > 0
	if x := p.explainer.explanation; x != nil {
		x.Unselected = "existing is false, and the object was there before the rule first ran"
		if hasRun {
			x.Unselected += fmt.Sprintf(" (%s)", time.Unix(int64(firstRun), 0).UTC().Format(time.RFC3339))
		}
	}
	return true
}

// hasWorkedOn reports whether the rule has left something for the object: its finalizer, a receipt, a child, or a patch
// that it must revert. A child that has just been deleted counts too, so that it is made again.
func (p *pass) hasWorkedOn() bool {
	if p.HasFinalizer(p.parent) || p.State.HasRecords() || len(p.State.children.lost) > 0 {
		return true
	}
	// With the ledger, the time of the first run is lost too. So what a lost ledger may have signed counts as well.
	if receipts, err := p.receipts.load(); err != nil || !receipts.Empty() {
		return true
	}
	isOwn := func(c *child) bool {
		return c.signed || c.Cluster == "" && c.Namespace == p.homeNamespace() && c.Created <= p.signer.LedgerCreated
	}
	return slices.ContainsFunc(p.inventory.sorted(), isOwn) || len(p.inventory.records) > 0
}
