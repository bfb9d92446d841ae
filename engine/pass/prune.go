package pass

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object/marks"
)

// pruner deletes the children that the rule no longer renders. It deletes only children that it
// has seen and whose marks it has verified, so a watch that has failed makes it delete less, never more.
type pruner struct {
	*passContext
	eval      *evaluator
	writer    *writer
	inventory *inventory
	children  *childWriter
	reverter  *reverter
	guard     *guardClient
	// orphanedBy holds the UIDs of parents of which a child has lost its owner reference. It is nil until it is needed.
	orphanedBy map[types.UID]bool
	// awaitsSharers is true if a shared child may be pruned once other objects have had their passes.
	awaitsSharers bool
}

// mayPrune reports whether what the pass rendered is still valid. It is not if the pass
// deleted the watched object, or changed something that it had read. The next pass then prunes.
func (pr *pruner) mayPrune() bool {
	return pr.current != nil && !isTerminating(pr.current) && (!pr.again || pr.Last)
}

// reclaimAll reverts the patches and deletes the children that this pass has not asked for.
func (pr *pruner) reclaimAll() error {
	return combine(pr.reverter.revertUndeclared(), pr.reclaim(pr.candidates()), pr.reportRestored())
}

// candidates lists, sorted, the children that are not rendered and that the engine should delete now.
func (pr *pruner) candidates() []*child {
	return pr.inventory.existingWhere(func(c *child) bool { return pr.inventory.isUnwanted(c) && pr.shouldDelete(c) })
}

// candidatesWhere is candidates, limited to those for which a function is true.
func (pr *pruner) candidatesWhere(keep func(*child) bool) []*child {
	return slices.DeleteFunc(pr.candidates(), func(c *child) bool { return !keep(c) })
}

func (pr *pruner) shouldDelete(c *child) bool {
	switch {
	case !pr.isParentUID(c.mark.Parent.UID):
		// The child's parent is gone. If it had an owner reference, its fate is up to the garbage collector.
		return !c.mark.Owned
	case !isTerminating(pr.parent):
		return c.mark.Reclaim == marks.Delete
	}
	return !c.lostOwnerReference()
}

// reclaim deletes children, except that it releases those whose parent was deleted with --cascade=orphan.
func (pr *pruner) reclaim(children []*child) error {
	var tasks []task
	for _, c := range pr.guard.allowedPrunes(children) {
		if isTerminating(c.Object) {
			continue
		}
		// A child of another UID is deleted only if the server agrees with the cache that its parent is gone.
		if !pr.isParentUID(c.mark.Parent.UID) {
			if err := pr.writer.confirmParent(); err != nil {
				return err
			}
		}
		tasks = append(tasks, task{ref: c.Ref, do: func() error { return pr.reclaimChild(c) }})
	}
	return pr.writer.runAll(tasks)
}

func (pr *pruner) reclaimChild(c *child) error {
	if pr.isOrphaned(c) {
		// The mark must say that the child stays, because the orphan finalizer is on the parent only for a moment.
		return pr.children.markAsKept(c)
	}
	return pr.delete(c)
}

func (pr *pruner) delete(c *child) error {
	terminating, err := pr.writer.delete(Change{Effect: Pruned, Action: c.mark.Action}, c.Object)
	if err == nil {
		c.Object = terminating
		pr.eval.resultChanged(c.mark.Action)
	}
	return err
}

// isOrphaned reports whether a child's parent was deleted with --cascade=orphan.
func (pr *pruner) isOrphaned(c *child) bool {
	parent := c.mark.Parent.UID
	switch {
	case parent == pr.State.children.orphaningParent, pr.isParentUID(parent) && IsOrphaning(pr.parent):
		return true
	case pr.isParentUID(parent) && !isTerminating(pr.parent):
		return false
	}
	// The engine may have been down while the parent had the orphan finalizer.
	// It can still tell if the garbage collector has removed the owner reference from another child.
	if pr.orphanedBy == nil {
		pr.orphanedBy = map[types.UID]bool{}
		for _, sibling := range pr.inventory.children {
			if sibling.mine && sibling.lostOwnerReference() {
				pr.orphanedBy[sibling.mark.Parent.UID] = true
			}
		}
	}
	return pr.orphanedBy[parent]
}

// reclaimInOrder reclaims children in the reverse order of their actions, for a finalizer.
// It waits for the children of one action to be gone before it goes on to those of the action before.
func (pr *pruner) reclaimInOrder() error {
	position := func(c *child) int {
		if action := pr.actionOf(c); action != nil {
			return pr.actions[action.Name].position
		}
		return len(pr.actions)
	}
	for candidates := pr.candidates(); len(candidates) > 0; candidates = pr.candidates() {
		last := position(slices.MaxFunc(candidates, func(a, b *child) int { return position(a) - position(b) }))
		candidates = slices.DeleteFunc(candidates, func(c *child) bool { return position(c) != last })
		if err := pr.reclaim(candidates); err != nil {
			return err
		}
		for _, c := range candidates {
			if c.Object != nil && c.mark.Reclaim != marks.Keep {
				return pr.children.waitUntilGone(c)
			}
		}
	}
	return nil
}
