package object

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules/fields"
)

// Query selects objects of one kind. A nil filter matches every object, whereas an empty, non-nil list matches none.
type Query struct {
	Cluster string
	Kind    schema.GroupVersionKind
	// Namespaces must be nil for a cluster-scoped kind.
	Namespaces []string
	// NamespaceSelector is matched against the labels of the object's namespace. For a Namespace it is matched against
	// the object's own labels, as in an admission webhook's namespaceSelector.
	NamespaceSelector labels.Selector
	Names             []string
	Selector          labels.Selector
	Fields            []Field
	// OwnedBy matches objects that have an owner reference with one of these UIDs.
	OwnedBy []types.UID
	// UID, if set, matches only the object with this UID.
	UID types.UID
}

// Field is like one term of a field selector, but works for any path. It matches if the path holds a string, number or
// boolean whose text (see Object.Text) equals Value.
type Field struct {
	Path  fields.Path
	Value string
	// SetDefaults, if not nil, adds defaults to a decoded object that has nothing at Path. See rules.Rule.SetDefaults.
	SetDefaults func(object any)
}
