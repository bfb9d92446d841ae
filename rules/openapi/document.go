package openapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// ErrNotDescribed says that an OpenAPI document has no schema for a kind. A server publishes the schema of a new
// CustomResourceDefinition a moment after it begins to serve the kind.
var ErrNotDescribed = errors.New("the OpenAPI document does not describe it")

const (
	referencePrefix = "#/components/schemas/"
	quantityName    = "io.k8s.apimachinery.pkg.api.resource.Quantity"
)

// node is the part of an OpenAPI v3 schema that matters here.
type node struct {
	Ref        string           `json:"$ref"`
	AllOf      []*node          `json:"allOf"`
	Type       string           `json:"type"`
	Format     string           `json:"format"`
	Default    any              `json:"default"`
	Properties map[string]*node `json:"properties"`
	Additional *additional      `json:"additionalProperties"`
	Items      *node            `json:"items"`

	IntOrString   bool     `json:"x-kubernetes-int-or-string"`
	Preserve      bool     `json:"x-kubernetes-preserve-unknown-fields"`
	Embedded      bool     `json:"x-kubernetes-embedded-resource"`
	MapType       string   `json:"x-kubernetes-map-type"`
	ListType      string   `json:"x-kubernetes-list-type"`
	ListKeys      []string `json:"x-kubernetes-list-map-keys"`
	PatchStrategy string   `json:"x-kubernetes-patch-strategy"`
	PatchKey      string   `json:"x-kubernetes-patch-merge-key"`
}

// additional is additionalProperties: a schema, or a boolean, which says nothing of the values.
type additional struct{ values *node }

func (a *additional) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, &a.values)
}

// Document is the OpenAPI v3 document of a group version. The zero value describes nothing. It is safe for concurrent use.
type Document struct{ components map[string]*component }

// ParseDocument reads a document from JSON.
func ParseDocument(data []byte) (Document, error) {
	var parsed struct {
		Components struct {
			Schemas map[string]*component `json:"schemas"`
		} `json:"components"`
	}
	err := json.Unmarshal(data, &parsed)
	return Document{parsed.Components.Schemas}, err
}

// Schema gives one kind's schema, which keeps nothing else of the document.
func (d Document) Schema(kind schema.GroupVersionKind) (*Schema, error) {
	c := converter{components: d.components, done: map[string]*Schema{}}
	for name, component := range c.components {
		if component != nil && slices.Contains(component.Kinds, metav1.GroupVersionKind(kind)) {
			return asResource(c.named(name)), nil
		}
	}
	return nil, fmt.Errorf("%s %s: %w", kind.GroupVersion(), kind.Kind, ErrNotDescribed)
}

// component is a named schema of a document.
type component struct {
	node
	Kinds []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// converter turns nodes into schemas. Its zero value serves nodes that have no references.
type converter struct {
	components map[string]*component
	done       map[string]*Schema
}

func (c converter) named(name string) *Schema {
	if name == quantityName {
		return &Schema{quantity: true}
	}
	component := c.components[name]
	if component == nil {
		return nil
	}
	if c.done[name] == nil {
		// It is entered before it is filled in, as a schema may contain itself.
		s := &Schema{open: true}
		c.done[name] = s
		if converted := c.convert(&component.node); converted != nil {
			*s = *converted
		}
	}
	return c.done[name]
}

func (c converter) convert(n *node) *Schema {
	s := c.structure(n)
	if s == nil || n.MapType == "" {
		return s
	}
	how := merging{atomicMap: n.MapType == "atomic"}
	return s.mergingAs(func() merging { return how })
}

func (c converter) structure(n *node) *Schema {
	switch {
	case n == nil:
		return nil
	case n.reference() != "":
		return c.named(n.reference())
	case n.IntOrString || n.Format == "int-or-string":
		return &Schema{}
	case n.Type == TypeArray:
		how := c.merging(n)
		return &Schema{typ: TypeArray, items: c.convert(n.Items), merging: func() merging { return how }}
	case n.Type == TypeObject || len(n.Properties) > 0:
		return c.object(n)
	case n.Type == "":
		return nil
	}
	return &Schema{typ: n.Type}
}

// object takes a schema that names no field as open: that is how servers publish raw JSON.
func (c converter) object(n *node) *Schema {
	s := &Schema{typ: TypeObject, open: n.Preserve || n.Additional != nil || len(n.Properties) == 0}
	if n.Additional != nil {
		s.rest = c.convert(n.Additional.values)
	}
	s.fields = make(map[string]*Schema, len(n.Properties))
	for name, property := range n.Properties {
		s.fields[name] = c.convert(property)
	}
	if n.Embedded {
		return asResource(s)
	}
	return s
}

// merging follows server-side apply, which falls back on the markers of strategic merge patch.
func (c converter) merging(n *node) merging {
	how := merging{listType: n.ListType, keys: n.ListKeys, defaults: map[string]any{}}
	switch {
	case n.ListType != "":
	case !slices.Contains(strings.Split(n.PatchStrategy, ","), "merge"):
		how.listType = ListAtomic
	case n.PatchKey == "":
		how.listType = ListSet
	default:
		how.listType, how.keys = ListMap, []string{n.PatchKey}
	}
	item := n.Items
	if item == nil {
		return how
	}
	if component := c.components[item.reference()]; component != nil {
		item = &component.node
	}
	for _, key := range how.keys {
		if property := item.Properties[key]; property != nil {
			how.defaults[key] = property.Default
		}
	}
	return how
}

// reference returns the name of the component that the node stands for, if any.
func (n *node) reference() string {
	if len(n.AllOf) == 1 && n.AllOf[0] != nil && n.Ref == "" {
		return n.AllOf[0].reference()
	}
	return strings.TrimPrefix(n.Ref, referencePrefix)
}
