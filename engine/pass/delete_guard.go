package pass

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// FinalizerAction is the action under which the delete guard counts the finalizing of objects that stopped matching.
// No action of a rule can have this name.
const FinalizerAction = "(finalizer)"

// DeleteGuard limits the deletes of a rule that nobody asked for directly, over all the rule's objects.
type DeleteGuard interface {
	// Review decides on some deletes of one pass. Those that it allows count as done.
	Review(request DeleteReview) DeleteVerdict
	// Withdraw drops those deletes of the object's earlier passes that it no longer wants, with any approval of them.
	// It is how a mended input ends a hold even if the pass cannot get to its end.
	Withdraw(isWithdrawn func(Delete) bool)
}

// DeleteReview asks a DeleteGuard for permission.
type DeleteReview struct {
	Deletes []Delete
	// Cause names the input that has changed, for the message of a hold.
	Cause string
	// Children counts the existing children of the watched object.
	Children []ActionCount
	// Partial is true if the pass may ask for more deletes of the same action, which must be judged together.
	Partial bool
}

// Delete is an object that an action would delete, replace or finalize.
type Delete struct {
	Action string
	UID    types.UID
	// Name is the object's kind, namespace and name, with no Secret value.
	Name string
	step deleteStep
}

// deleteStep is the part of a pass that asks for a delete.
type deleteStep uint8

const (
	pruneStep deleteStep = iota
	cleanUpStep
	// actionStep is the action itself: it replaces a child, or its verb is delete.
	actionStep
)

// ActionCount is the number of children of one action.
type ActionCount struct {
	Action string
	Count  int
}

// DeleteVerdict is the answer to a DeleteReview.
type DeleteVerdict struct {
	// Refused holds the UIDs of the objects that must stay for now. The guard asks for a new pass when they may go.
	Refused sets.Set[types.UID]
	// Held is true if they wait for a person, and false if they only wait for the passes of other objects.
	Held bool
	// Warning is set if this review began a hold.
	Warning string
}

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
	var deletes []Delete
	for _, c := range g.causes.unrequested(g.countable(children)) {
		deletes = append(deletes, g.describe(pruneStep, c.mark.Action, c.Object))
	}
	verdict := g.review(DeleteReview{Deletes: deletes, Cause: cause})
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
	var deletes []Delete
	// Removing a finalizer that has no actions loses nothing but the children.
	if hasFinalizer && len(g.finalizerActions()) > 0 {
		deletes = append(deletes, g.describe(cleanUpStep, FinalizerAction, g.parent))
	}
	for _, c := range g.countable(children) {
		deletes = append(deletes, g.describe(cleanUpStep, c.mark.Action, c.Object))
	}
	return refusal(g.review(DeleteReview{Deletes: deletes, Cause: cause}), "the object does not match, and its clean-up")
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
	deletes := []Delete{g.describe(actionStep, d.action.Name, c.Object)}
	verdict := g.review(DeleteReview{Deletes: deletes, Cause: cause, Partial: d.action.Repeats()})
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
	var deletes []Delete
	for _, target := range targets {
		if !isTerminating(target) {
			deletes = append(deletes, g.describe(actionStep, action.Name, target))
		}
	}
	verdict := g.review(DeleteReview{Deletes: deletes, Cause: "the targets of its delete"})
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
	g.Guard.Withdraw(func(d Delete) bool {
		switch {
		case g.parent == nil || isTerminating(g.parent):
			return true
		case d.step == cleanUpStep:
			return matched
		case d.step == pruneStep:
			return g.inventory.renderedUIDs[d.UID]
		}
		return g.complete || matched && g.actions[d.Action].position < g.actions[stoppedAt].position
	})
}

func (g *guardClient) describe(step deleteStep, action string, o *object.Object) Delete {
	name := cmp.Or(g.secrets.Name(o.Ref, g.actions[action].Action), g.secrets.Values(o.String()))
	return Delete{Action: action, UID: o.UID, Name: name, step: step}
}

func (g *guardClient) review(request DeleteReview) DeleteVerdict {
	if len(request.Deletes) == 0 {
		return DeleteVerdict{}
	}
	request.Cause = g.secrets.Text(request.Cause)
	request.Children = g.childCounts()
	verdict := g.Guard.Review(request)
	g.refused = g.refused || len(verdict.Refused) > 0
	if verdict.Warning != "" {
		g.warn("Held", verdict.Warning)
	}
	return verdict
}

// refusal returns the error that ends a pass whose deletes are refused, or nil if none is.
func refusal(verdict DeleteVerdict, what string) error {
	switch {
	case len(verdict.Refused) == 0:
		return nil
	case verdict.Held:
		return stopf(Waiting, "%s is held by the delete guard; see windvane status", what)
	}
	return waitForOthers(what)
}

// childCounts counts the existing children by action. The object's finalizer counts as a child of FinalizerAction.
func (g *guardClient) childCounts() (counts []ActionCount) {
	add := func(action string) {
		i := slices.IndexFunc(counts, func(c ActionCount) bool { return c.Action == action })
		if i < 0 {
			i = len(counts)
			counts = append(counts, ActionCount{Action: action})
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
		add(FinalizerAction)
	}
	return counts
}
