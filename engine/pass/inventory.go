package pass

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// inventory is what the rule has left on other objects for the watched object: its children, and the
// records of patches that are to be reverted. It is read from the cache on first use, and follows the pass's writes.
type inventory struct {
	*passContext
	eval   *evaluator
	loaded bool
	// hadChildren is true if the object had any child when the pass began, or if that is not known.
	hadChildren bool

	// children and records are keyed by references without an API version.
	children map[object.Ref]*child
	records  map[object.Ref]*revertRecord
	// unsynced lists the scopes whose watch has not synced or has failed, so that children there may be missing.
	unsynced []world.UnsyncedScope

	// byAction holds, for each action that has run, its children in the order of its items.
	byAction map[string][]*child
	// renderedUIDs holds the UIDs of the rendered children. Two cluster names may lead to
	// the same cluster, and a child that is rendered under one must not be pruned under the other.
	renderedUIDs map[types.UID]bool
}

// child is an object whose mark names the watched object, or one that the pass has rendered.
type child struct {
	// Object is nil if the child does not exist.
	*object.Object
	mark marks.Child
	// signed is true if the mark's signature is valid for this object's kind, namespace and name.
	signed bool
	// mine and restored are both false unless the child is signed and has no other controller. A signature is not
	// enough to make it the engine's: if it is restored, it is never deleted until a parent has taken it back.
	mine, restored bool
	// rendered is true if an action of this pass asks for the child.
	rendered bool
	// made is set for a child with once: true that has been made before, and is gone or terminating.
	made *marks.Made
	// otherVersions holds the child as the watches of other API versions show it, which may lag differently.
	otherVersions []*child
}

func (inv *inventory) load() *inventory {
	// An errored hook for a failed watch has no object, and so no children.
	if inv.loaded || inv.Ref.Name == "" {
		return inv
	}
	inv.loaded = true
	var marked []*object.Object
	marked, inv.unsynced = inv.World.Marked(inv.ctx, inv.Ref.Unversioned())
	inv.hadChildren = len(marked)+len(inv.unsynced) > 0
	for _, o := range marked {
		key := o.Unversioned()
		if c := inv.readChild(o); inv.namesParent(c.mark.Claim) {
			if first := inv.children[key]; first != nil {
				first.otherVersions = append(first.otherVersions, c)
			} else {
				lazymap.Put(&inv.children, key, c)
			}
		}
		if record := inv.readRecord(o); record != nil {
			lazymap.Put(&inv.records, key, record)
		}
	}
	return inv
}

// readChild reads and verifies the mark of an object.
func (inv *inventory) readChild(o *object.Object) *child {
	c := &child{Object: o}
	if mark, verified := inv.signer.ReadChild(o); mark != nil {
		c.mark, c.signed = *mark, verified
	}
	if c.signed && !inv.hasOtherController(c) {
		c.restored = inv.isRestored(c)
		c.mine = !c.restored
	}
	return c
}

// readRecord returns the verified revert record that the rule keeps on an object for the watched object, or nil.
func (inv *inventory) readRecord(o *object.Object) *revertRecord {
	if !slices.ContainsFunc(o.Annotations, marks.IsRevert) {
		return nil
	}
	for annotation, stored := range inv.signer.ReadReverts(o) {
		if inv.namesParent(stored.Claim) {
			return &revertRecord{target: o, annotation: annotation, fields: stored.Fields}
		}
	}
	return nil
}

// entry returns the child with a reference, which it adds if there is none.
// If several watches show the child, it chooses the one with the reference's API version.
func (inv *inventory) entry(ref object.Ref) *child {
	c := inv.load().children[ref.Unversioned()]
	if c == nil {
		c = &child{}
		lazymap.Put(&inv.children, ref.Unversioned(), c)
	}
	i := slices.IndexFunc(c.otherVersions, func(other *child) bool { return other.Kind == ref.Kind })
	if i >= 0 && !c.rendered {
		*c = *c.otherVersions[i]
	}
	return c
}

func (inv *inventory) sorted() []*child {
	children := make([]*child, 0, len(inv.load().children))
	for _, key := range slices.SortedFunc(maps.Keys(inv.children), object.Ref.Compare) {
		children = append(children, inv.children[key])
	}
	return children
}

// existingWhere lists, sorted, the existing children for which a function is true.
func (inv *inventory) existingWhere(keep func(*child) bool) (children []*child) {
	for _, c := range inv.load().children {
		if c.Object != nil && keep(c) {
			children = append(children, c)
		}
	}
	slices.SortFunc(children, func(a, b *child) int { return a.Compare(b.Ref) })
	return children
}

// count returns the number of existing children that are not shared, or -1 if the inventory has not been read.
func (inv *inventory) count() int {
	if !inv.loaded {
		return -1
	}
	// A child shows twice if two cluster names lead to the same cluster.
	uids := map[types.UID]bool{}
	for _, c := range inv.children {
		if c.isMine() && !c.mark.Shared {
			uids[c.UID] = true
		}
	}
	return len(uids)
}

// isUnwanted reports whether a child exists, has not been rendered, and is one that the engine may ever delete.
// For a shared child, one pass cannot tell: see pruneShared.
func (inv *inventory) isUnwanted(c *child) bool {
	return c.isMine() && !c.mark.Shared && inv.isUnrendered(c)
}

// isUnrendered reports whether no action asks for an existing child, and its reclaim does not keep it for good.
func (inv *inventory) isUnrendered(c *child) bool {
	return !c.rendered && !inv.renderedUIDs[c.UID] && c.mark.Reclaim != marks.Keep
}

// needsCleanUp reports whether the engine must delete a child or revert a patch if the watched object is gone.
// Children with an owner reference do not count, because the garbage collector deletes those.
func (inv *inventory) needsCleanUp() bool {
	for _, c := range inv.load().children {
		if c.mine && !isTerminating(c.Object) && c.mark.Reclaim != marks.Keep && !c.mark.Owned && !c.mark.Shared {
			return true
		}
	}
	return len(inv.records) > 0
}

// unsyncedFor returns the error of a watch that hides some children of an action, or nil if all are known.
func (inv *inventory) unsyncedFor(action *rules.Action) error {
	for _, scope := range inv.load().unsynced {
		if !MayWrite(action, scope.ChildScope) {
			continue
		}
		if action.Cluster != nil {
			if name, err := clusterName(action.Cluster, inv.eval.env()); err == nil && name != scope.Cluster {
				continue
			}
		}
		return scope.Err
	}
	return nil
}

// noteTargetChanged updates the inventory after a patch or a delete action, in case its target was a child.
func (inv *inventory) noteTargetChanged(before, after *object.Object) {
	if before == after || !before.Annotations.Has(marks.ChildAnnotation) {
		return
	}
	if c := inv.load().children[before.Unversioned()]; c != nil && c.Object != nil && c.UID == before.UID {
		c.Object = after
		c.otherVersions = nil
		delete(inv.eval.results, c.mark.Action)
		inv.again = inv.again || !sameVersion(before, after)
	}
}

// isMine reports whether the child exists and is the engine's.
func (c *child) isMine() bool { return c.Object != nil && c.mine }

// lostOwnerReference reports whether someone has removed the owner reference that the engine gave the child.
// The garbage collector does that when the parent is deleted with --cascade=orphan.
func (c *child) lostOwnerReference() bool {
	return c.Object != nil && c.mark.Owned && !hasOwner(c.Object, c.mark.Parent.UID)
}

// hasOtherController reports whether the child's owner reference has been replaced by that of another controller.
// Some restore tools point it at the restored parent, which is no other controller.
func (inv *inventory) hasOtherController(c *child) bool {
	return c.lostOwnerReference() && slices.ContainsFunc(c.Owners, func(owner object.Owner) bool {
		return owner.Controller && !inv.isParentUID(owner.UID)
	})
}

func hasManager(o *object.Object, manager string) bool {
	return slices.ContainsFunc(o.Managed, func(entry object.Ownership) bool { return entry.Manager == manager })
}

func hasOwner(o *object.Object, uid types.UID) bool {
	return slices.ContainsFunc(o.Owners, func(owner object.Owner) bool { return owner.UID == uid })
}

func hasController(o *object.Object) bool {
	return slices.ContainsFunc(o.Owners, func(owner object.Owner) bool { return owner.Controller })
}

// mayBeChildOf returns a function that reports whether an action can render a child of that kind in that cluster.
func mayBeChildOf(action *rules.Action) func(*child) bool {
	return func(c *child) bool { return MayWrite(action, scopeOf(c.Ref)) }
}

func scopeOf(ref object.Ref) world.ChildScope {
	return world.ChildScope{Cluster: ref.Cluster, Kind: ref.Kind}
}
