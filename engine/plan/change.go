package plan

import (
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Effect is what would happen to an object.
type Effect string

// The effects. Send is an HTTP request. AtRisk is an object that may be lost, because the dry run could not show
// that it survives. Undecided is a change that the engine may or may not make, and that the plan cannot tell.
const (
	Create   Effect = "create"
	Update   Effect = "update"
	Adopt    Effect = "adopt"
	Patch    Effect = "patch"
	Revert   Effect = "revert"
	Status   Effect = "status"
	Replace  Effect = "replace"
	Delete   Effect = "delete"
	Evict    Effect = "evict"
	Finalize Effect = "finalize"
	Send     Effect = "send"
	AtRisk   Effect = "at risk"

	Undecided Effect = "unknown"
)

// Destroys reports whether an object that has this effect is lost.
func (e Effect) Destroys() bool { return e == Replace || e == Delete || e == Evict || e == Finalize }

// IsLoss reports whether an object that has this effect is lost, or may be.
func (e Effect) IsLoss() bool { return e.Destroys() || e == AtRisk }

// Name identifies an object in a report.
type Name struct {
	Cluster    string `json:"cluster,omitempty"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func nameOf(ref object.Ref) Name {
	apiVersion, kind := ref.Kind.ToAPIVersionAndKind()
	return Name{Cluster: ref.Cluster, APIVersion: apiVersion, Kind: kind, Namespace: ref.Namespace, Name: ref.Name}
}

// String formats the name as object.Ref does.
func (n Name) String() string {
	ref := object.Ref{Cluster: n.Cluster, Namespace: n.Namespace, Name: n.Name}
	ref.Kind.Kind = n.Kind
	return ref.String()
}

// Change is one thing that a pass would do. It holds no Secret value.
type Change struct {
	Effect Effect `json:"effect"`
	Object Name   `json:"object"`
	// Parent is the watched object whose pass makes the change.
	Parent Name    `json:"parent,omitzero"`
	Action string  `json:"action,omitempty"`
	Detail string  `json:"detail,omitempty"`
	Diff   []Field `json:"diff,omitempty"`
	// Held is true if the delete guard keeps the change waiting until someone approves it.
	Held bool `json:"held,omitempty"`
	// Untried is true if a server-side dry run was asked for, and the API server cannot judge this change.
	Untried bool `json:"untried,omitempty"`

	// ref is the unversioned and unredacted reference of Object, by which changes are counted.
	ref object.Ref
	// uid is that of the object before the change, if the change destroys it.
	uid types.UID
}

// Notes returns what there is to say about a change besides its effect and its diff.
func (c Change) Notes() (notes []string) {
	if c.Detail != "" {
		notes = append(notes, c.Detail)
	}
	if c.Held {
		notes = append(notes, "held by the delete guard")
	}
	if c.Untried {
		notes = append(notes, "not tried on the API server")
	}
	return notes
}
