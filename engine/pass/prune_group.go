package pass

import (
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// prunableInLoop returns the children of a loop that can go although some of its items have stopped.
//
// A stopped item keeps all its children. An item that has got through loses those that it no longer renders. The
// children of an item that is gone may be those of a stopped one under another id, so they go only if none can be.
func (pr *pruner) prunableInLoop(group *rules.ActionGroup, loop *loopRun) []*child {
	isStopped := func(id string) bool { return loop.byID[id] != nil && loop.byID[id].isStopped() }
	isGone := func(c *child) bool { return loop.byID[c.mark.Item] == nil }
	mayBeRenamed := slices.ContainsFunc(loop.items, func(it *groupItem) bool { return it.isStopped() && !it.keepsID })
	candidates := pr.candidatesWhere(func(c *child) bool {
		return slices.Contains(group.Actions, pr.rule.Named[c.mark.Action]) && c.mark.Item != "" &&
			!isStopped(c.mark.Item) && (!mayBeRenamed || !isGone(c)) && !pr.passesToNewParent(c)
	})
	for _, action := range group.Actions {
		mayRender := mayBeChildOf(action)
		if !slices.ContainsFunc(candidates, mayRender) {
			continue
		}
		exact, inAnyCluster := map[object.Ref]bool{}, map[object.Ref]bool{}
		known := pr.predict(action, expansion{state: &groupState{}, only: isStopped}, func(ref object.Ref) {
			exact[ref.Unversioned()], inAnyCluster[withoutCluster(ref)] = true, true
		})
		candidates = slices.DeleteFunc(candidates, func(c *child) bool {
			return exact[c.Unversioned()] || isGone(c) && (inAnyCluster[withoutCluster(c.Ref)] || !known && mayRender(c))
		})
	}
	return candidates
}
