package marks

import (
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// hold says who put a finalizer on an object. The finalizer alone proves nothing: anyone can write it.
type hold struct {
	Instance string    `json:"instance"`
	UID      types.UID `json:"uid"`
}

// HoldAnnotation names the annotation that says who put a finalizer on an object.
func HoldAnnotation(finalizer string, on object.Ref) string {
	return holdPrefix + shortHash(finalizer, on.Kind.Group, on.Kind.Kind)
}

// SealHold gives the annotation that says that this instance put a finalizer on one object.
func (s *Signer) SealHold(finalizer string, uid types.UID) (string, error) {
	return seal(s, holdBinding(finalizer), hold{s.instance, uid})
}

// ReadHold gives the instance that claims to have put a finalizer on an object, if any, and whether this one signed that.
func (s *Signer) ReadHold(finalizer string, o *object.Object) (instance string, verified bool) {
	var claim hold
	stored, err := unseal(o.Annotations.Get(HoldAnnotation(finalizer, o.Ref)), &claim)
	if err != nil || claim.UID != o.UID {
		return "", false
	}
	return claim.Instance, s.verifies(holdBinding(finalizer), stored)
}

func holdBinding(finalizer string) string { return "hold\x00" + finalizer }
