// Package object defines the types that all parts of the engine share: a Kubernetes object in compact form, a reference
// to one, and a query that selects some.
//
// An Object plays the part of unstructured.Unstructured. To save memory and CPU, it holds the metadata that the engine
// needs as Go fields, and of the rest only a Projection, as JSON.
package object

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Ref identifies an object by name. Cluster is empty for the cluster that the engine runs against.
type Ref struct {
	Cluster   string
	Kind      schema.GroupVersionKind
	Namespace string
	Name      string
}

// String returns "Kind namespace/name", followed by the cluster if it is a remote one.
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

// Unversioned returns the reference without its API version. Use it as a map key, because the same object can be read
// in several versions.
func (r Ref) Unversioned() Ref {
	r.Kind.Version = ""
	return r
}

// Compare orders references by cluster, group, kind, namespace and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(
		cmp.Compare(r.Cluster, other.Cluster),
		cmp.Compare(r.Kind.Group, other.Kind.Group),
		cmp.Compare(r.Kind.Kind, other.Kind.Kind),
		cmp.Compare(r.Namespace, other.Namespace),
		cmp.Compare(r.Name, other.Name),
	)
}

// Resource is what discovery reports about a kind, like a RESTMapping.
type Resource struct {
	Kind       schema.GroupVersionKind
	Plural     string
	Namespaced bool
	// HasStatus is true if the resource has a status subresource.
	HasStatus bool
}

// Object is a snapshot of a Kubernetes object. Caches share it among goroutines, so it must not be modified.
type Object struct {
	Ref
	UID             types.UID
	ResourceVersion string
	// Created is metadata.creationTimestamp. It is read only if the projection asks for managedFields.
	Created Timestamp
	// Deleting is metadata.deletionTimestamp. It is zero unless the object is terminating.
	Deleting   time.Time
	Finalizers []string
	Owners     []Owner
	// Labels holds every label, including the engine's own.
	Labels Pairs
	// Annotations holds only the annotations under windvane.dev/. Others are in Body, if the projection has them.
	Annotations Pairs
	// AnnotationBytes is the size of all annotations, their keys included, which the API server limits.
	AnnotationBytes int
	// Managed holds the managedFields entries that the projection asked for.
	Managed []Ownership
	// Body is the projected object as canonical JSON, which is what expressions see. A cache may drop it to save
	// memory, but loads it again before a pass gets the object.
	Body []byte
}

// Owner is the part of an owner reference that the engine uses.
type Owner struct {
	UID        types.UID
	Controller bool
}

// Ownership is one entry of metadata.managedFields.
type Ownership struct {
	Manager string
	// Applied is true if the entry's operation is Apply, and false if it is Update.
	Applied bool
	// Time is when the manager last changed one of these fields.
	Time Timestamp
	// Fields is the entry's fieldsV1, as canonical JSON.
	Fields string
	// Details is set only if the projection has AllManagers.
	Details *OwnershipDetails
}

// OwnershipDetails is the rest of an entry of metadata.managedFields, which is needed only to write it back.
type OwnershipDetails struct {
	APIVersion  string
	Subresource string
}

// Subresource returns the subresource through which the entry's fields were written, as far as Details tells.
func (o Ownership) Subresource() string {
	if o.Details == nil {
		return ""
	}
	return o.Details.Subresource
}
