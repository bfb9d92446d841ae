package marks

import "windvane.dev/windvane/engine/object"

// Made is the receipt of a child with once: true. It keeps the child from being made again after it has been deleted.
type Made struct {
	// ID is the MadeID of the child.
	ID string `json:"id"`
	// Action, Item and Key are those of the child's mark.
	Action string `json:"action"`
	Item   string `json:"item,omitempty"`
	Key    string `json:"key,omitempty"`
	// Namespace and Name are empty if they come from a Secret.
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	// Pending is true from before the child is created until it is known to have been.
	Pending bool `json:"pending,omitzero"`
	// Outcome is "ready" or "failed", whichever the child was last seen to be, or empty if neither.
	Outcome string `json:"outcome,omitempty"`
	// Past is true once the action has gone on to other children.
	Past bool `json:"past,omitzero"`
}

// MadeID identifies a child in the receipts of its parent.
func MadeID(child object.Ref) string {
	return shortHash(child.Cluster, child.Kind.Group, child.Kind.Kind, child.Namespace, child.Name)
}
