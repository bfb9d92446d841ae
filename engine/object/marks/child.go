package marks

import (
	"strings"

	"windvane.dev/windvane/engine/object"
)

// Reclaim says what becomes of a child that is no longer rendered.
type Reclaim string

// The values of the reclaim option.
const (
	Delete     Reclaim = "delete"
	WithParent Reclaim = "withParent"
	Keep       Reclaim = "keep"
)

// Child is the mark on a child.
type Child struct {
	Claim
	Action  string  `json:"action"`
	Reclaim Reclaim `json:"reclaim"`
	// Owned says that the child was given an owner reference.
	Owned bool `json:"owned,omitzero"`
	// Manifest is the digest of what was applied. It is empty under create.
	Manifest string `json:"manifest,omitempty"`
	// Key is the digest of the key option.
	Key string `json:"key,omitempty"`
	// Depth counts the ancestors that are children themselves.
	Depth int `json:"depth,omitzero"`
}

// SealChild gives the annotation that carries a mark. It is valid only on an
// object of that group, kind, namespace and name.
func (s *Signer) SealChild(ref object.Ref, mark Child) (string, error) {
	return seal(s, childBinding(ref), mark)
}

// ReadChild gives an object's mark, or nil, and whether this instance signed it for that object.
func (s *Signer) ReadChild(o *object.Object) (mark *Child, verified bool) {
	text, ok := o.Annotations.Lookup(ChildAnnotation)
	if !ok {
		return nil, false
	}
	mark = new(Child)
	stored, err := unseal(text, mark)
	if err != nil {
		return nil, false
	}
	return mark, s.verifies(childBinding(o.Ref), stored)
}

func childBinding(ref object.Ref) string {
	return strings.Join([]string{"child", ref.Kind.Group, ref.Kind.Kind, ref.Namespace, ref.Name}, "\x00")
}
