package pass

import (
	"cmp"
	"maps"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/pass/sharers"
)

// SharedUse is what the dry run of one object says about shared children.
// Only those of all objects together show which children would change or go.
type SharedUse struct {
	// Rendered holds the shared children that the object renders, without API versions.
	Rendered map[object.Ref]sharers.Want
	// Unrendered lists the other shared children that the object is the holder of, and that the engine may delete.
	Unrendered []UnrenderedChild
	// Complete is true if the pass got to its end.
	Complete bool
}

func (p *pass) sharedUse(complete bool) SharedUse {
	use := SharedUse{Rendered: p.children.shared, Complete: complete}
	for _, c := range p.inventory.unrenderedShared() {
		shown := redact.Ref(c.Ref, p.secrets.Field)
		use.Unrendered = append(use.Unrendered, UnrenderedChild{Ref: c.Ref, Shown: shown, Action: c.mark.Action})
	}
	return use
}

// unrenderedShared lists, sorted, the shared children whose marks name the watched object, that the pass has not
// rendered, and that the engine may delete.
func (inv *inventory) unrenderedShared() []*child {
	return inv.existingWhere(func(c *child) bool {
		return c.mine && c.mark.Shared && inv.isUnrendered(c) && !isTerminating(c.Object)
	})
}

// finishSharing tells the registry how a pass has ended, and prunes the shared children that it has released to this
// object. It returns the outcome of the pass with that.
func (p *pass) finishSharing(began sharers.Moment, outcome error) error {
	reason, _ := classify(outcome)
	inUse := p.Sharers.IsActive() || p.Sharers != nil && p.inventory.loaded
	if !inUse || reason.Interrupted() || p.MatchOnly && p.matched {
		return outcome
	}
	err := p.recovering(func() error {
		if p.Sharers.IsActive() {
			p.Sharers.NotePass(p.Ref, began)
			// While the guard holds a parent's deletes, its shared children wait with them.
			if p.guard.complete && !p.guard.refused || reason == Unmatched && !p.mayHaveWorkedOn {
				p.Sharers.NoteComplete(p.Ref, p.droppedShared(), p.hasLeftWatch())
			}
		}
		if reason == Skipped || p.rule.Suspend {
			return nil
		}
		return p.pruner.pruneShared()
	})
	if err != nil && (outcome == nil || severity(err) > severity(outcome)) {
		return err
	}
	return outcome
}

// hasLeftWatch reports whether the object is gone, or no longer selected. A filtered watch does not show the later
// deletion of such an object. During a rollout, the other revision may still select it.
func (p *pass) hasLeftWatch() bool { return p.parent == nil || p.unselected && p.Staging == nil }

// droppedShared returns the shared children that an earlier pass has rendered and this one has not, and why.
func (p *pass) droppedShared() map[object.Ref]sharers.Departure {
	earlier := p.Sharers.Wants(p.Ref)
	maps.DeleteFunc(earlier, func(ref object.Ref, _ sharers.Want) bool {
		_, rendered := p.children.shared[ref]
		return rendered
	})
	if len(earlier) == 0 {
		return nil
	}
	orphaning := p.State.children.orphaningParent
	departure := sharers.Departure{Orphaned: IsOrphaning(p.parent) || orphaning != "" && orphaning == p.State.uid}
	dropped := map[object.Ref]sharers.Departure{}
	var counted []*child
	for ref, want := range earlier {
		dropped[ref] = departure
		counted = append(counted, &child{Object: &object.Object{Ref: ref}, mark: marks.Child{Action: want.Action}})
	}
	switch {
	case p.Guard == nil || p.parent == nil || isTerminating(p.parent):
	case p.cleaningUp:
		departure.Cause = p.causes.whyUnmatched()
	default:
		departure.Cause = p.causes.changedInput()
		counted = p.causes.unrequested(counted)
	}
	departure.Cause = p.secrets.Text(departure.Cause)
	for _, c := range counted {
		dropped[c.Ref] = departure
	}
	return dropped
}

// pruneShared deletes those shared children of which the watched object is the holder, and that no parent renders.
func (pr *pruner) pruneShared() error {
	// What the parents of such a child have stopped rendering it for is not known, so its delete counts.
	unseen := sharers.Departure{Cause: unknownInput}
	if pr.DeletesApproved {
		unseen.Cause = ""
	}
	var released []*child
	var review deleteguard.Review
	for _, c := range pr.inventory.unrenderedShared() {
		fate, departure := pr.Sharers.FateOf(pr.Ref, c.Unversioned(), c.UID, unseen)
		pr.awaitsSharers = pr.awaitsSharers || fate == sharers.Undecided
		if fate != sharers.Released {
			continue
		}
		released = append(released, c)
		if pr.Guard != nil && departure.Cause != "" && !pr.DeletesApproved {
			review.Deletes = append(review.Deletes, pr.guard.describe(deleteguard.Prune, c.mark.Action, c.Object))
			review.Cause = cmp.Or(review.Cause, departure.Cause)
		}
	}
	refused := pr.guard.review(review).Refused
	var tasks []task
	for _, c := range released {
		if !refused.Has(c.UID) {
			tasks = append(tasks, task{ref: c.Ref, do: func() error { return pr.reclaimShared(c, unseen) }})
		}
	}
	return pr.writer.runAll(tasks)
}

// reclaimShared deletes a released child, unless a parent has begun to render it since.
func (pr *pruner) reclaimShared(c *child, unseen sharers.Departure) (err error) {
	ref := c.Unversioned()
	defer pr.writer.lockShared(ref)()
	switch fate, departure := pr.Sharers.FateOf(pr.Ref, ref, c.UID, unseen); {
	case fate != sharers.Released:
		return nil
	case departure.Orphaned:
		err = pr.children.markAsKept(c)
	default:
		err = pr.delete(c)
	}
	if err == nil {
		pr.Sharers.NoteChild(ref, "", object.Ref{})
	}
	return err
}
