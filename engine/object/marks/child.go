package marks

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Reclaim is the deletion policy of a child. It decides what happens once the rule no longer renders the child.
type Reclaim string

const (
	// Delete prunes the child as soon as it is no longer rendered.
	Delete Reclaim = "delete"
	// WithParent keeps the child for as long as its parent exists.
	WithParent Reclaim = "withParent"
	// Keep never deletes the child.
	Keep Reclaim = "keep"
)

// Child is the mark on a child: it records which rule, action and parent created the object. Unlike an owner reference,
// it works across namespaces and clusters.
type Child struct {
	Claim
	Action string `json:"action"`
	// Item identifies the item for which the action made the child, if it is in a group with forEach.
	Item    string  `json:"item,omitempty"`
	Reclaim Reclaim `json:"reclaim"`
	// Owned is true if the engine also set an owner reference to the parent.
	Owned bool `json:"owned,omitzero"`
	// Shared is true if other parents may render the child too. Parent is then the one that created it.
	Shared bool `json:"shared,omitzero"`
	// Manifest is the digest of the manifest that was last applied. It is empty for a child of a create action.
	Manifest string `json:"manifest,omitempty"`
	// Key is the digest of the action's key option.
	Key string `json:"key,omitempty"`
	// Depth is the number of ancestors that are themselves children. It is used to stop rules that create objects in an
	// endless chain.
	Depth int `json:"depth,omitzero"`
	// Managers is the digest of the managers in the action's adopt option, whose fields have been taken over.
	Managers string `json:"managers,omitempty"`
	// UID is the child's own, which tells it from a restored copy. It is known only once the child exists, so most marks
	// have none, and the timestamps in the child's metadata are used instead.
	UID types.UID `json:"uid,omitempty"`
}

// SealChild returns the signed value for ChildAnnotation. It verifies only on an object with the same group, kind,
// namespace and name.
func (s *Signer) SealChild(ref object.Ref, mark Child) (string, error) {
	return seal(s, childBinding(ref), mark)
}

// ReadChild returns an object's mark, or nil if it has no readable one. verified is true if this instance signed the
// mark for this object.
func (s *Signer) ReadChild(o *object.Object) (mark *Child, verified bool) {
	text, found := o.Annotations.Lookup(ChildAnnotation)
	if !found {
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

// UnverifiedChild returns an object's mark without checking its signature, or nil if it has no readable one. Anyone
// who can edit the object may have written it, so it is only for display.
func UnverifiedChild(o *object.Object) *Child {
	mark := new(Child)
	if _, err := unseal(o.Annotations.Get(ChildAnnotation), mark); err != nil {
		return nil
	}
	return mark
}

// SharedKey returns the reference under which a cache indexes a shared child, besides the parent in its mark. With it,
// the other parents find the child. No kind has a space in its name, so it is the reference of no object.
func SharedKey(child object.Ref) object.Ref {
	key := child.Unversioned()
	key.Cluster, key.Kind.Kind = "", "shared "+child.Kind.Kind
	return key
}

// IsShared reports whether an object, which may be nil, has the mark of a shared child. Like NamesAny, it only searches
// the text, and verifies no signature.
func IsShared(o *object.Object) bool {
	return o != nil && strings.Contains(o.Annotations.Get(ChildAnnotation), `"shared":true`)
}
