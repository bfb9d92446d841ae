package marks

import (
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// hold records which instance added a finalizer to an object. It is needed because the finalizer alone proves nothing:
// anyone who can edit the object can add it.
type hold struct {
	Instance string    `json:"instance"`
	UID      types.UID `json:"uid"`
}

// HoldAnnotation returns the key of the annotation that records which instance added a finalizer.
func HoldAnnotation(finalizer string, on object.Ref) string {
	return holdPrefix + shortHash(finalizer, on.Kind.Group, on.Kind.Kind)
}

// SealHold returns the signed value for HoldAnnotation, which says that this instance added the finalizer to the object
// with this UID.
func (s *Signer) SealHold(finalizer string, uid types.UID) (string, error) {
	return seal(s, holdBinding(finalizer), hold{Instance: s.instance, UID: uid})
}

// ReadHold returns the instance that claims to have added a finalizer to an object, or an empty string. verified is
// true if this instance signed that claim.
func (s *Signer) ReadHold(finalizer string, o *object.Object) (instance string, verified bool) {
	var claim hold
	stored, err := unseal(o.Annotations.Get(HoldAnnotation(finalizer, o.Ref)), &claim)
	if err != nil || claim.UID != o.UID {
		return "", false
	}
	return claim.Instance, s.verifies(holdBinding(finalizer), stored)
}

func holdBinding(finalizer string) string { return "hold\x00" + finalizer }
