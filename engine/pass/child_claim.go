package pass

import (
	"fmt"

	"windvane.dev/windvane/engine/pass/lazymap"
)

// claim decides whether an existing object may be written as the desired child.
// It returns the effect of that write: Updated for the rule's own child, or Adopted.
func (cw *childWriter) claim(d *desiredChild, c *child) (Effect, error) {
	namesParent := cw.namesParent(c.mark.Claim)
	sameParentUID := cw.isParentUID(c.mark.Parent.UID)
	hasMark := c.mark.Instance != ""
	effect := Updated
	switch {
	case namesParent && c.hasOtherController():
		return "", conflictf("%s has another controller now", d.ref)
	case namesParent && c.signed && !sameParentUID:
		// The child has outlived an earlier parent of the same name, unless the cached parent is the outdated one.
		return Adopted, cw.writer.confirmParent()
	case namesParent && c.signed, cw.isOwnDespiteMark(d, c):
	case hasMark && sameParentUID && c.mark.Rule == cw.id.Name && c.mark.Instance != cw.instance():
		return "", managedBy(c.mark.Instance)
	case d.action.Child.Adopt && !hasMark && (!hasController(c.Object) || hasOwner(c.Object, cw.parent.UID)):
		effect = Adopted
	default:
		lazymap.Put(&cw.State.children.taken, d.ref.Unversioned(), true)
		return "", conflictf("%s exists, and %s", d.ref, describeOwner(c))
	}
	delete(cw.State.children.taken, d.ref.Unversioned())
	return effect, nil
}

// isOwnDespiteMark reports whether an object without a valid mark is the rule's child all the same.
// That happens when someone removes or edits the mark, or when the ledger with the signing key is lost.
func (cw *childWriter) isOwnDespiteMark(d *desiredChild, c *child) bool {
	if c.signed || !hasManager(c.Object, cw.childManager()) {
		return false
	}
	markNamesParent := cw.namesParent(c.mark.Claim) && cw.isParentUID(c.mark.Parent.UID)
	seenLosingMark := cw.State.children.lost[d.ref.Unversioned()] == c.UID
	return markNamesParent || hasOwner(c.Object, cw.parent.UID) || seenLosingMark
}

func describeOwner(c *child) string {
	switch {
	case c.mark.Instance != "":
		return fmt.Sprintf("is marked as a child of %s by rule %s of instance %s",
			c.mark.Parent.Ref(), c.mark.Rule, c.mark.Instance)
	case hasController(c.Object):
		return "has another controller"
	}
	return "is not this rule's child; adopt: true would take it over"
}
