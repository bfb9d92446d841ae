package object

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules/fields"
)

// Query selects objects of one kind. A nil filter admits every object; an
// empty list that is not nil admits none.
type Query struct {
	Cluster string
	Kind    schema.GroupVersionKind
	// Namespaces is nil for a cluster-scoped kind.
	Namespaces []string
	// NamespaceSelector is judged on the labels of the object's namespace, and
	// for a Namespace on its own.
	NamespaceSelector labels.Selector
	Names             []string
	Selector          labels.Selector
	Fields            []Field
	// OwnedBy admits objects that have an owner with one of these UIDs.
	OwnedBy []types.UID
	// UID, unless empty, admits that object only.
	UID types.UID
}

// Field demands that a path holds a scalar whose text (expression.Text) is Value.
type Field struct {
	Path  fields.Path
	Value string
}
