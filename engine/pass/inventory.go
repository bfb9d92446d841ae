package pass

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// inventory is what the rule has left on other objects in the name of the pass's object.
type inventory struct {
	// children and records go by unversioned reference.
	children map[object.Ref]*child
	records  map[object.Ref]*record
	gaps     []UnsyncedScope
	// rendered holds, for each action that has run, its children in the order of its items.
	rendered map[string][]*child
	// complete holds the forEach actions whose items all rendered.
	complete map[string]bool
	// kept holds the UIDs of rendered children, since two names may lead to one cluster.
	kept map[types.UID]bool
	// orphaned holds the parents whose children were orphaned, once that has been asked.
	orphaned map[types.UID]bool
	// writeFailed says that the pass stopped at a child that it could render but not write.
	writeFailed bool
}

// child is an object whose mark names the parent, or one that the pass rendered. Object is nil if it is absent.
type child struct {
	*object.Object
	mark marks.Child
	// signed says that the mark verifies, and mine that the object is also the one that the engine made.
	signed, mine bool
	rendered     bool
	// versions holds the child as other watches show it, each at its own pace.
	versions []*child
}

// stock gives the inventory, which it reads once.
func (p *pass) stock() *inventory {
	if p.inventory != nil {
		return p.inventory
	}
	p.inventory = &inventory{}
	if p.ref.Name == "" {
		return p.inventory
	}
	marked, gaps := p.world.Marked(p.ctx, p.ref.Unversioned())
	p.inventory.gaps = gaps
	for _, o := range marked {
		key := o.Unversioned()
		if c := p.asChild(o); p.namesParent(c.mark.Claim) {
			if other := p.inventory.children[key]; other != nil {
				other.versions = append(other.versions, c)
			} else {
				put(&p.inventory.children, key, c)
			}
		}
		if mayHoldRecord(o) {
			if r := p.recordOn(o); r != nil {
				put(&p.inventory.records, key, r)
			}
		}
	}
	return p.inventory
}

func (p *pass) namesParent(claim marks.Claim) bool {
	return p.claims(claim) && claim.Parent.Ref().Unversioned() == p.ref.Unversioned()
}

// asChild reads an object's mark. A signature alone is not enough: the object
// may have been made anew from a copy, or handed to another controller.
func (p *pass) asChild(o *object.Object) *child {
	c := &child{Object: o}
	mark, verified := p.signer.ReadChild(o)
	if mark != nil {
		c.mark, c.signed = *mark, verified
	}
	c.mine = verified && p.manages(o) && !c.handedOver()
	return c
}

func (p *pass) manages(o *object.Object) bool {
	manager := p.childManager()
	return slices.ContainsFunc(o.Managed, func(entry object.Ownership) bool { return entry.Manager == manager })
}

func (c *child) handedOver() bool {
	return c.mark.Owned && !ownedByUID(c.Object, c.mark.Parent.UID) && hasController(c.Object)
}

func ownedByUID(o *object.Object, uid types.UID) bool {
	return slices.ContainsFunc(o.Owners, func(owner object.Owner) bool { return owner.UID == uid })
}

func hasController(o *object.Object) bool {
	return slices.ContainsFunc(o.Owners, func(owner object.Owner) bool { return owner.Controller })
}

// sorted lists the children by name.
func (inv *inventory) sorted() []*child {
	children := make([]*child, 0, len(inv.children))
	for _, key := range slices.SortedFunc(maps.Keys(inv.children), object.Ref.Compare) {
		children = append(children, inv.children[key])
	}
	return children
}

func (inv *inventory) count() int {
	// Two names may lead to one cluster.
	counted := map[types.UID]bool{}
	for _, c := range inv.children {
		if c.Object != nil && c.mine {
			counted[c.UID] = true
		}
	}
	return len(counted)
}

// spare reports whether a child exists, is not rendered, and is one that the engine may ever delete.
func (inv *inventory) spare(c *child) bool {
	return c.Object != nil && c.mine && !c.rendered && !inv.kept[c.UID] && c.mark.Reclaim != marks.Keep
}

// needsVerdict reports whether something hangs on a parent that no watch shows being really gone.
func (inv *inventory) needsVerdict() bool {
	for _, c := range inv.children {
		// The garbage collector sees to an owned child.
		if c.mine && c.Deleting.IsZero() && c.mark.Reclaim != marks.Keep && !c.mark.Owned {
			return true
		}
	}
	return len(inv.records) > 0
}

// liveChildren gives the children of an action as expressions see them.
func (p *pass) liveChildren(action *rules.Action) ([]any, error) {
	inv := p.stock()
	children, ran := inv.rendered[action.Name]
	if !ran {
		if err := p.gapOf(action); err != nil {
			return nil, err
		}
		children = slices.DeleteFunc(inv.sorted(), func(c *child) bool {
			return c.mark.Action != action.Name || p.object == nil || c.mark.Parent.UID != p.object.UID
		})
	}
	var values []any
	for _, c := range children {
		if c.Object != nil && c.mine {
			values = append(values, p.expose(c.Object))
		}
	}
	return values, nil
}

// gapOf gives the reason why the children of an action are not all known, or nil.
func (p *pass) gapOf(action *rules.Action) error {
	for _, gap := range p.stock().gaps {
		if !MayWrite(action, gap.ChildScope) {
			continue
		}
		if action.Cluster != nil {
			if name, err := action.Cluster.RenderText(p.env()); err == nil && name != gap.Cluster {
				continue
			}
		}
		return gap.Err
	}
	return nil
}

// childChanged follows a patch or a delete whose target is a child.
func (p *pass) childChanged(before, after *object.Object) {
	if !before.Annotations.Has(marks.ChildAnnotation) {
		return
	}
	if c := p.stock().children[before.Unversioned()]; c != nil && c.Object != nil && c.UID == before.UID && before != after {
		c.Object, c.versions = after, nil
		delete(p.outputs, c.mark.Action)
		p.again = p.again || after == nil || after.ResourceVersion != before.ResourceVersion
	}
}
