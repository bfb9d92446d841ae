package pass

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object/marks"
)

// prune reclaims what a pass that ran every action did not render. It deletes
// only what it has seen and verified, so what it cannot see is safe.
func (p *pass) prune() error {
	if !p.mayPrune() {
		return nil
	}
	if p.memory.recall().unmarked != nil {
		p.memory.rare().unmarked = nil
	}
	if err := p.reclaimAll(); err != nil {
		return err
	}
	return p.forgetClusters()
}

// mayPrune reports whether what the pass rendered still stands. If it changed something that it had read, the next one judges.
func (p *pass) mayPrune() bool {
	return p.current != nil && p.current.Deleting.IsZero() && (!p.again || p.dry)
}

// doomed lists the children, among some, that are not rendered and are the engine's to delete.
func (p *pass) doomed(among func(*child) bool) []*child {
	inv := p.stock()
	var doomed []*child
	for _, c := range inv.children {
		if inv.spare(c) && among(c) && p.dooms(c) {
			doomed = append(doomed, c)
		}
	}
	slices.SortFunc(doomed, func(a, b *child) int { return a.Compare(b.Ref) })
	return doomed
}

func anyChild(*child) bool { return true }

func (p *pass) dooms(c *child) bool {
	parent := c.mark.Parent.UID
	switch {
	case p.object == nil || p.object.UID != parent:
		// The garbage collector takes an owned child, unless it was orphaned.
		return !c.mark.Owned
	case p.object.Deleting.IsZero():
		return c.mark.Reclaim == marks.Delete
	}
	return !c.mark.Owned || ownedByUID(c.Object, parent)
}

func (p *pass) reclaim(children []*child) error {
	var tasks []task
	for _, c := range children {
		if !c.Deleting.IsZero() {
			continue
		}
		if p.object == nil || c.mark.Parent.UID != p.object.UID {
			if err := p.confirm(); err != nil {
				return err
			}
		}
		tasks = append(tasks, task{c.Ref, func() error { return p.reclaimChild(c) }})
	}
	var failures faults
	p.perform(tasks, &failures)
	return failures.err()
}

func (p *pass) reclaimChild(c *child) error {
	if p.orphans(c) {
		// The word that the children stay is on the parent only for a moment.
		mark := c.mark
		mark.Reclaim, mark.Owned = marks.Keep, false
		return p.remark(c, mark, Updated)
	}
	remains, err := p.remove(Change{Effect: Pruned, Action: c.mark.Action}, c.Object, false)
	if err == nil {
		c.Object = remains
		p.outputChanged(c.mark.Action)
	}
	return err
}

// orphans reports whether a child's parent was deleted with --cascade=orphan.
func (p *pass) orphans(c *child) bool {
	parent := c.mark.Parent.UID
	if parent == p.memory.recall().orphaning || orphaning(p.object) && parent == p.object.UID {
		return true
	}
	if p.object != nil && p.object.UID == parent && p.object.Deleting.IsZero() {
		return false
	}
	// The engine may have been down. A sibling that has lost its owner reference tells of it.
	if p.inventory.orphaned == nil {
		p.inventory.orphaned = map[types.UID]bool{}
		for _, sibling := range p.inventory.children {
			if sibling.Object != nil && sibling.mine && sibling.mark.Owned && !ownedByUID(sibling.Object, sibling.mark.Parent.UID) {
				p.inventory.orphaned[sibling.mark.Parent.UID] = true
			}
		}
	}
	return p.inventory.orphaned[parent]
}

// reclaimAll takes back all that the pass has not asked for.
func (p *pass) reclaimAll() error {
	var failures faults
	failures.add(p.revertUnstated())
	failures.add(p.reclaim(p.doomed(anyChild)))
	return failures.err()
}

// afterParent ends the pass of an object that is gone.
func (p *pass) afterParent() error {
	if !p.rule.Suspend {
		if err := p.reclaimAll(); err != nil {
			return err
		}
	}
	return stopf(Unmatched, "the object is gone")
}
