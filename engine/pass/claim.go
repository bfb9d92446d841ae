package pass

import (
	"fmt"
)

// claim decides whether an existing object may be written as this child, and says what that write is.
func (p *pass) claim(d *draft, c *child) (Effect, error) {
	named, sameParent := p.namesParent(c.mark.Claim), c.mark.Parent.UID == p.object.UID
	marked := c.mark.Instance != ""
	effect := Updated
	switch {
	case c.handedOver() && named:
		return "", conflictf("%s has another controller now", d.ref)
	case c.signed && named && !sameParent:
		// It has outlived an earlier parent of this name.
		return Adopted, p.confirm()
	case c.signed && named:
	case !c.signed && p.manages(c.Object) && (named && sameParent || ownedByUID(c.Object, p.object.UID) || p.memory.recall().unmarked[d.ref.Unversioned()] == c.UID):
		// Its marks were stripped or spoilt, or the ledger was lost.
	case marked && sameParent && c.mark.Rule == p.rule.Name && c.mark.Instance != p.signer.Instance():
		return "", p.yield(c.mark.Instance)
	case d.action.Child.Adopt && !marked && (!hasController(c.Object) || ownedByUID(c.Object, p.object.UID)):
		effect = Adopted
	default:
		put(&p.memory.rare().taken, d.ref.Unversioned(), true)
		return "", conflictf("%s exists, and %s", d.ref, describeOwner(c))
	}
	delete(p.memory.recall().taken, d.ref.Unversioned())
	return effect, nil
}

func describeOwner(c *child) string {
	switch {
	case c.mark.Instance != "":
		return fmt.Sprintf("is marked as a child of %s by rule %s of instance %s", c.mark.Parent.Ref(), c.mark.Rule, c.mark.Instance)
	case hasController(c.Object):
		return "has another controller"
	}
	return "is not this rule's child; adopt: true would take it over"
}
