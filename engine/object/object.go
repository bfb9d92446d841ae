// Package object is the vocabulary that the parts of the engine share: an
// object as the engine holds it, a reference to one, and a query for some.
package object

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Ref names an object. Cluster is empty for the engine's own cluster.
type Ref struct {
	Cluster   string
	Kind      schema.GroupVersionKind
	Namespace string
	Name      string
}

// String gives "Kind namespace/name", and the cluster if it is remote.
func (r Ref) String() string {
	text := r.Kind.Kind + " " + r.Name
	if r.Namespace != "" {
		text = r.Kind.Kind + " " + r.Namespace + "/" + r.Name
	}
	if r.Cluster != "" {
		text += " in cluster " + r.Cluster
	}
	return text
}

// Unversioned gives the identity of the object, which is the same in every version of its kind.
func (r Ref) Unversioned() Ref {
	r.Kind.Version = ""
	return r
}

// Compare orders references by cluster, group, kind, namespace and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Cluster, other.Cluster), cmp.Compare(r.Kind.Group, other.Kind.Group), cmp.Compare(r.Kind.Kind, other.Kind.Kind),
		cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name))
}

// Resource is how a cluster serves a kind.
type Resource struct {
	Kind       schema.GroupVersionKind
	Plural     string
	Namespaced bool
	HasStatus  bool
}

// Object is one state of a Kubernetes object. It is immutable.
type Object struct {
	Ref
	UID             types.UID
	ResourceVersion string
	// Deleting is the deletion timestamp, or zero.
	Deleting   time.Time
	Finalizers []string
	Owners     []Owner
	// Labels holds every label, the engine's own included.
	Labels Pairs
	// Annotations holds those under windvane.dev/ only.
	Annotations Pairs
	// Managed holds the managedFields entries that the projection asked for.
	Managed []Ownership
	// Body is the JSON of the projected object as expressions see it. Caches
	// may drop it, but never hand such an object to a pass.
	Body []byte
}

// Owner is an owner reference.
type Owner struct {
	UID        types.UID
	Controller bool
}

// Ownership is one managedFields entry. Fields is its fieldsV1, as JSON.
type Ownership struct {
	Manager string
	Applied bool
	Fields  string
}
