package pass

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// finalizerAction is the action under which the delete guard counts the finalizing of objects that stopped matching.
// No action of a rule can have this name.
const finalizerAction = "(finalizer)"

// guardClient asks the delete guard before a pass deletes something that counts.
// Without a guard in the request, it allows everything.
type guardClient struct {
	*passContext
	eval      *evaluator
	inventory *inventory
	causes    *causeFinder
	// refused is true if the guard has refused a delete of this pass.
	refused bool
	// complete is true if the pass got to its end, so that it wants no deletes beyond those that it has asked for.
	complete bool
}

// allowedPrunes returns those of some unrendered children that may be deleted now.
func (g *guardClient) allowedPrunes(children []*child) []*child {
	// The children of a deleted parent do not count. For a parent that stopped matching, checkCleanUp has asked.
	if g.Guard == nil || len(children) == 0 || g.parent == nil || g.cleaningUp {
		return children
	}
	cause := g.causes.changedInput()
	if cause == "" {
		return children
	}
	var deletes []deleteguard.Delete
	for _, c := range g.causes.unrequested(g.countable(children)) {
		deletes = append(deletes, g.describe(deleteguard.Prune, c.mark.Action, c.Object))
	}
	verdict := g.review(deleteguard.Review{Deletes: deletes, Cause: cause})
	return slices.DeleteFunc(slices.Clone(children), func(c *child) bool { return verdict.Refused.Has(c.UID) })
}

// countable leaves out the children that are terminating already, and those of a parent that the
// engine has seen go. One that was replaced unseen may have been restored without what makes it render them.
func (g *guardClient) countable(children []*child) []*child {
	return slices.DeleteFunc(slices.Clone(children), func(c *child) bool {
		return isTerminating(c.Object) || c.mark.Parent.UID == g.State.restored.earlierParent
	})
}

// checkCleanUp asks before an object that has stopped matching is finalized and loses its children.
// If it returns an error, nothing at all may be cleaned up.
func (g *guardClient) checkCleanUp(hasFinalizer bool, children []*child) error {
	if g.Guard == nil || !hasFinalizer && len(children) == 0 {
		return nil
	}
	cause := g.causes.whyUnmatched()
	if cause == "" {
		return nil
	}
	var deletes []deleteguard.Delete
	// Removing a finalizer that has no actions loses nothing but the children.
	if hasFinalizer && len(g.finalizerActions()) > 0 {
		deletes = append(deletes, g.describe(deleteguard.CleanUp, finalizerAction, g.parent))
	}
	for _, c := range g.countable(children) {
		deletes = append(deletes, g.describe(deleteguard.CleanUp, c.mark.Action, c.Object))
	}
	verdict := g.review(deleteguard.Review{Deletes: deletes, Cause: cause})
	return refusal(verdict, "the object does not match, and its clean-up")
}

// checkReplacement asks before a child is deleted and created again, if something would be lost with it.
func (g *guardClient) checkReplacement(d *desiredChild, c *child) error {
	if g.Guard == nil || g.cleaningUp || !d.action.Child.Random && !holdsVolume(d) {
		return nil
	}
	cause := g.causes.changedInput()
	if cause == "" || g.causes.requestedReplacement(d, c) {
		return nil
	}
	deletes := []deleteguard.Delete{g.describe(deleteguard.Act, d.action.Name, c.Object)}
	verdict := g.review(deleteguard.Review{Deletes: deletes, Cause: cause, Partial: d.action.Repeats()})
	return refusal(verdict, "replacing "+d.ref.String())
}

// holdsVolume reports whether stored data is deleted with a child.
func holdsVolume(d *desiredChild) bool {
	retention := merge.ScalarAt(d.manifest, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	return rules.KeptByDefault(d.ref.Kind.GroupKind()) || retention == "Delete" ||
		slices.ContainsFunc(merge.AsList(fields.Path{"spec", "volumes"}.Get(d.manifest)), func(volume any) bool {
			return fields.Path{"ephemeral"}.Get(volume) != nil
		})
}

// checkTargets asks before a delete action runs. Such an action counts only in a rule whose deleteLimit is a number.
// It returns the targets that must stay, and the error with which the pass then ends.
func (g *guardClient) checkTargets(action *rules.Action, targets []*object.Object) (sets.Set[types.UID], error) {
	if g.Guard == nil || g.rule.DeleteLimit.Count == nil || g.cleaningUp || g.DeletesApproved {
		return nil, nil
	}
	var deletes []deleteguard.Delete
	for _, target := range targets {
		if !isTerminating(target) {
			deletes = append(deletes, g.describe(deleteguard.Act, action.Name, target))
		}
	}
	verdict := g.review(deleteguard.Review{Deletes: deletes, Cause: "the targets of its delete"})
	err := refusal(verdict, "the delete")
	if err != nil && g.hook != nil {
		// The guard can ask only for a pass, so a hook must try again by itself.
		err = transientStop(Waiting, err, 0)
	}
	return verdict.Refused, err
}

// withdrawUnwanted withdraws the waiting deletes that a pass has shown to be unwanted, however far it got.
// stoppedAt names the action at which the pass stopped, if any.
func (g *guardClient) withdrawUnwanted(matched bool, stoppedAt string) {
	g.Guard.Withdraw(func(d deleteguard.Delete) bool {
		switch {
		case g.parent == nil || isTerminating(g.parent):
			return true
		case d.Step == deleteguard.CleanUp:
			return matched
		case d.Step == deleteguard.Prune:
			return g.inventory.renderedUIDs[d.UID]
		}
		return g.complete || matched && g.actions[d.Action].position < g.actions[stoppedAt].position
	})
}

func (g *guardClient) describe(step deleteguard.Step, action string, o *object.Object) deleteguard.Delete {
	name := cmp.Or(g.secrets.Name(o.Ref, g.actions[action].Action), g.secrets.Values(o.String()))
	return deleteguard.Delete{Action: action, UID: o.UID, Name: name, Step: step}
}

func (g *guardClient) review(request deleteguard.Review) deleteguard.Verdict {
	if len(request.Deletes) == 0 {
		return deleteguard.Verdict{}
	}
	request.Cause = g.secrets.Text(request.Cause)
	request.Children = g.childCounts()
	verdict := g.Guard.Review(request)
	g.refused = g.refused || len(verdict.Refused) > 0
	if verdict.Began != nil {
		g.warn("Held", "rule "+g.rule.Name+" is Held: "+verdict.Began.Message(g.rule.Name))
	}
	return verdict
}

// refusal returns the error that ends a pass whose deletes are refused, or nil if none is.
func refusal(verdict deleteguard.Verdict, what string) error {
	switch {
	case len(verdict.Refused) == 0:
		return nil
	case verdict.Held:
		return stopf(Waiting, "%s is held by the delete guard; see windvane status", what)
	}
	return waitForOthers(what)
}

// childCounts counts the existing children by action. The object's finalizer counts as a child of finalizerAction.
func (g *guardClient) childCounts() (counts []deleteguard.ActionCount) {
	add := func(action string) {
		i := slices.IndexFunc(counts, func(c deleteguard.ActionCount) bool { return c.Action == action })
		if i < 0 {
			i = len(counts)
			counts = append(counts, deleteguard.ActionCount{Action: action})
		}
		counts[i].Count++
	}
	for _, c := range g.inventory.children {
		// The rule's own copy of the name is used, so that the counts keep no decoded mark in memory.
		if action, known := g.actions[c.mark.Action]; known && c.isMine() && (!c.mark.Shared || g.namesParent(c.mark.Claim)) {
			add(action.Name)
		}
	}
	if g.HasFinalizer(g.current) {
		add(finalizerAction)
	}
	return counts
}
