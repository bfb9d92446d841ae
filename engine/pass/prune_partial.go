package pass

import (
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// pruneAfterFailure prunes as far as is safe after an action has stopped the pass with an error, which it returns.
//
// If the action rendered all its children and only a write failed, the items of the forEach actions so far are
// known, and the children of items that have gone are pruned. Otherwise one namespace that refuses a copy
// of a Secret would keep the rule from ever taking the Secret out of another.
func (pr *pruner) pruneAfterFailure(failed *rules.Action, err error) error {
	next := pr.actions[failed.Name].position + 1
	loop := pr.eval.groups.loops[failed.Group.Loop()]
	itemsAreKnown := loop == nil && pr.children.onlyWritesFailed || loop != nil && loop.ended
	// What was rendered from the result of an action that has not run may be different once it has.
	if !itemsAreKnown || skipsStatus(err) || !pr.mayPrune() || pr.eval.hasReadResultFrom(next) {
		return err
	}
	wanted := map[object.Ref]bool{}
	var candidates []*child
	if loop != nil {
		candidates = pr.prunableInLoop(failed.Group.Loop(), loop)
	} else {
		for ref, c := range pr.inventory.children {
			if c.rendered && c.Object == nil {
				wanted[withoutCluster(ref)] = true
			}
		}
		candidates = pr.candidatesWhere(func(c *child) bool {
			return pr.children.completeActions[c.mark.Action] && !pr.passesToNewParent(c)
		})
	}
	// A child may have moved to one of the actions that have not run.
	for _, action := range pr.rule.Actions[next:] {
		mayRender := mayBeChildOf(action)
		if slices.ContainsFunc(candidates, mayRender) && !pr.predictChildren(action, failed, wanted) {
			candidates = slices.DeleteFunc(candidates, mayRender)
		}
	}
	candidates = slices.DeleteFunc(candidates, func(c *child) bool { return wanted[withoutCluster(c.Ref)] })
	return combine(err, pr.reclaim(candidates))
}

// withoutCluster drops the cluster from a reference. Two names may lead to the same cluster,
// so a child that could not be written under one name may be the object that the other shows.
func withoutCluster(ref object.Ref) object.Ref {
	ref.Cluster = ""
	return ref.Unversioned()
}

// predictChildren renders an action that the pass has not reached, and adds its children to wanted.
// It reports whether they are certain to be all, which they are not if they depend on the failed action.
func (pr *pruner) predictChildren(action, failed *rules.Action, wanted map[object.Ref]bool) bool {
	add := func(ref object.Ref) { wanted[withoutCluster(ref)] = true }
	known := pr.predict(action, expansion{state: &groupState{}, conditional: true}, add)
	if loop := failed.Group.Loop(); loop != nil {
		failed = loop.Actions[0]
	}
	dependsOnFailure := action.Follows && pr.eval.hasReadResultFrom(pr.actions[failed.Name].position)
	return known && !dependsOnFailure
}

// predict calls add for each child that an action renders now, and reports whether every item rendered.
func (pr *pruner) predict(action *rules.Action, x expansion, add func(object.Ref)) bool {
	run, err := pr.eval.expandWith(action, x)
	run.each(func(e *env) error {
		d, err := pr.children.renderer.render(action, e)
		if err == nil {
			add(d.ref)
		}
		return err
	})
	return err == nil && !run.incomplete
}
