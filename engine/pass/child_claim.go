package pass

import (
	"fmt"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
)

// claim decides whether an existing object may be written as the desired child.
// It returns the effect of that write: Updated for the rule's own child, or Adopted.
func (cw *childWriter) claim(d *desiredChild, c *child) (effect Effect, err error) {
	namesParent := cw.namesParent(c.mark.Claim)
	sameParentUID := cw.isParentUID(c.mark.Parent.UID)
	hasMark := c.mark.Instance != ""
	signedForName := namesParent && c.signed
	effect = Updated
	switch {
	case cw.isShared(c):
		if c.restored {
			effect = Adopted
		}
	case namesParent && cw.inventory.hasOtherController(c):
		return "", conflictf("%s has another controller now", d.ref)
	case signedForName && (c.restored || !sameParentUID), cw.isOfLostLedger(d, c):
		// The child has been restored, or has outlived an earlier parent of the same name,
		// unless the cached parent is the outdated one.
		effect, err = Adopted, cw.writer.confirmParent()
	case signedForName, cw.isOwnDespiteMark(d, c):
	case hasMark && cw.isOfOtherInstance(c):
		// That instance may be about to prune it, if the parent has just passed from its share to this one's.
		lazymap.Put(&cw.State.children.taken, d.ref.Unversioned(), true)
		return "", managedBy(c.mark.Instance)
	case !hasMark && cw.mayAdopt(d, c):
		effect, err = Adopted, cw.removeController(d, c)
	default:
		lazymap.Put(&cw.State.children.taken, d.ref.Unversioned(), true)
		return "", conflictf("%s exists, and %s", d.ref, cw.describeOwner(c))
	}
	delete(cw.State.children.taken, d.ref.Unversioned())
	d.completeMark(c)
	if err == nil && c.signed && !cw.signer.HasKey() {
		err = cw.keepStoredDigests(d, c)
	}
	return effect, err
}

// completeMark sets the fields of the desired mark that depend on the existing child.
func (d *desiredChild) completeMark(c *child) {
	if c.restored || c.mark.UID != "" || !c.mine && isIrreplaceable(d) {
		d.mark.UID = c.UID
	}
	if d.action.Child.IsCreate || !d.update {
		d.mark.Managers = c.mark.Managers // Only an apply takes over their fields.
	}
}

// isOfOtherInstance reports whether a mark says that another instance keeps the object for this rule and parent.
func (cw *childWriter) isOfOtherInstance(c *child) bool {
	return cw.isParentUID(c.mark.Parent.UID) && c.mark.Rule == cw.id.Name && c.mark.Instance != cw.instance()
}

// isFree reports whether an object has no controller other than the parent.
func (cw *childWriter) isFree(c *child) bool {
	return !hasController(c.Object) || hasOwner(c.Object, cw.parent.UID)
}

// isOfLostLedger reports whether an object is this parent's child from before a restore that came without the ledger.
//
// Its mark cannot be verified, so two look-alikes are ruled out. An object in a remote cluster may be the child of
// another hub with the same names. One that names the present parent's UID may be a sibling's copy under a new name.
func (cw *childWriter) isOfLostLedger(d *desiredChild, c *child) bool {
	if c.signed || !cw.namesParent(c.mark.Claim) || c.Cluster != "" {
		return false
	}
	if cw.isParentUID(c.mark.Parent.UID) {
		return d.action.Child.Adopt && cw.isFree(c) && !cw.isOwnDespiteMark(d, c)
	}
	return cw.isFree(c) || hasOwner(c.Object, c.mark.Parent.UID)
}

// isOwnDespiteMark reports whether an object without a valid mark is the rule's child all the same.
// That happens when someone removes or edits the mark, or when the ledger with the signing key is lost.
func (cw *childWriter) isOwnDespiteMark(d *desiredChild, c *child) bool {
	if c.signed || !hasManager(c.Object, cw.childManager()) {
		return false
	}
	markNamesParent := cw.namesParent(c.mark.Claim) && cw.isParentUID(c.mark.Parent.UID)
	isMarkedShared := d.mark.Shared && c.mark.Shared && cw.isOwnClaim(c.mark.Claim)
	seenLosingMark := cw.State.children.lost[d.ref.Unversioned()] == c.UID
	// A tool that rewrites annotations leaves the label. Someone who means to release a child removes that too.
	lostOnlyMark := !c.Annotations.Has(marks.ChildAnnotation) && cw.hasInstanceLabel(c) && !hasController(c.Object)
	return markNamesParent || isMarkedShared || hasOwner(c.Object, cw.parent.UID) || seenLosingMark || lostOnlyMark
}

func (cw *childWriter) describeOwner(c *child) string {
	switch {
	case cw.namesParent(c.mark.Claim) && !c.signed && !hasController(c.Object):
		return fmt.Sprintf("has a mark that this ledger did not sign; unless another installation keeps it, "+
			"remove its annotation %s and set adopt: true", marks.ChildAnnotation)
	case c.mark.Instance != "":
		return fmt.Sprintf("is marked as a child of %s by rule %s of instance %s",
			c.mark.Parent.Ref(), c.mark.Rule, c.mark.Instance)
	case hasController(c.Object):
		return "has another controller; adopt with owner would take it over"
	}
	return "is not this rule's child; adopt: true would take it over"
}

// isIrreplaceable reports whether a child holds a random value, and is one that the engine itself
// would delete if it found no parent.
func isIrreplaceable(d *desiredChild) bool {
	return d.action.Child.Random && !d.mark.Owned && d.mark.Reclaim != marks.Keep
}

// recordUID adds the UID of a child that has just been created to its mark, where timestamps are not enough to tell
// it from a restored copy: the child is irreplaceable, or a slow webhook has made it look like such a copy.
func (cw *childWriter) recordUID(d *desiredChild, c *child) error {
	slow := !d.mark.Owned && d.mark.Reclaim != marks.Keep && cw.ageAt(c.Created, c.Object) > usualCreateTime
	// The last pass is a dry run, whose new objects have no real UID.
	if cw.Last || !slow && !isIrreplaceable(d) {
		return nil
	}
	mark := c.mark
	mark.UID = c.UID
	sealed, err := cw.signer.SealChild(c.Ref, mark)
	if err != nil {
		return err
	}
	body := map[string]any{"metadata": map[string]any{"annotations": map[string]any{marks.ChildAnnotation: sealed}}}
	request := world.Patch{Target: c.Object, Body: body, Manager: cw.childManager()}
	after, err := cw.writer.patch(Change{Effect: Recorded, Action: d.action.Name, Detail: "its UID"}, request)
	if err == nil {
		c.Object, c.mark = after, mark
	}
	return err
}
