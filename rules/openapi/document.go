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

// ErrNotDescribed is returned if an OpenAPI document has no schema for a kind. That can be temporary: the API server
// publishes the schema of a new CustomResourceDefinition shortly after it starts serving the kind.
var ErrNotDescribed = errors.New("the OpenAPI document does not describe it")

const (
	referencePrefix = "#/components/schemas/"
	quantityName    = "io.k8s.apimachinery.pkg.api.resource.Quantity"
)

// node holds the fields of an OpenAPI v3 schema object that a Schema is built from.
type node struct {
	Ref                  string                `json:"$ref"`
	AllOf                []*node               `json:"allOf"`
	Type                 string                `json:"type"`
	Format               string                `json:"format"`
	Default              any                   `json:"default"`
	Properties           map[string]*node      `json:"properties"`
	AdditionalProperties *additionalProperties `json:"additionalProperties"`
	Items                *node                 `json:"items"`

	IntOrString           bool     `json:"x-kubernetes-int-or-string"`
	PreserveUnknownFields bool     `json:"x-kubernetes-preserve-unknown-fields"`
	Embedded              bool     `json:"x-kubernetes-embedded-resource"`
	MapType               string   `json:"x-kubernetes-map-type"`
	ListType              string   `json:"x-kubernetes-list-type"`
	ListKeys              []string `json:"x-kubernetes-list-map-keys"`
	PatchStrategy         string   `json:"x-kubernetes-patch-strategy"`
	PatchKey              string   `json:"x-kubernetes-patch-merge-key"`
}

// additionalProperties is either a schema or a boolean in JSON. For a boolean, values is nil, which allows any value.
type additionalProperties struct{ values *node }

func (a *additionalProperties) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, &a.values)
}

// Document is the OpenAPI v3 document of one API group version. It is safe for concurrent use. The zero value describes
// no kinds.
type Document struct{ components map[string]*component }

// ParseDocument parses the JSON that the API server returns under /openapi/v3.
func ParseDocument(data []byte) (Document, error) {
	var parsed struct {
		Components struct {
			Schemas map[string]*component `json:"schemas"`
		} `json:"components"`
	}
	err := json.Unmarshal(data, &parsed)
	return Document{components: parsed.Components.Schemas}, err
}

// Schema returns the schema of a kind. The result has no reference to the document, which can be garbage collected.
func (d Document) Schema(kind schema.GroupVersionKind) (*Schema, error) {
	c := converter{components: d.components, converted: map[string]*Schema{}}
	for name, component := range c.components {
		if component != nil && slices.Contains(component.Kinds, metav1.GroupVersionKind(kind)) {
			resource := asResource(c.named(name))
			for _, field := range component.Selectable {
				resource.selectable = append(resource.selectable, field.FieldPath)
			}
			return resource, nil
		}
	}
	return nil, fmt.Errorf("%s %s: %w", kind.GroupVersion(), kind.Kind, ErrNotDescribed)
}

// component is an entry of components.schemas in a document.
type component struct {
	node
	Kinds      []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
	Selectable []struct {
		FieldPath string `json:"fieldPath"`
	} `json:"x-kubernetes-selectable-fields"`
}

// converter converts nodes to Schemas. The zero value works for nodes without $ref, such as those of a CRD.
type converter struct {
	components map[string]*component
	converted  map[string]*Schema
}

// named converts the component with that name, once. It returns nil if there is none.
func (c converter) named(name string) *Schema {
	if name == quantityName {
		return &Schema{quantity: true}
	}
	component := c.components[name]
	if component == nil {
		return nil
	}
	if c.converted[name] == nil {
		// Register the schema before converting it, because it may refer to itself.
		s := &Schema{open: true}
		c.converted[name] = s
		if converted := c.convert(&component.node); converted != nil {
			*s = *converted
		}
	}
	return c.converted[name]
}

func (c converter) convert(n *node) *Schema {
	s := c.structure(n)
	if s == nil || n.MapType == "" {
		return s
	}
	strategy := mergeStrategy{atomicMap: n.MapType == "atomic"}
	return s.withStrategy(func() mergeStrategy { return strategy })
}

// structure converts everything in a node except its x-kubernetes-map-type.
func (c converter) structure(n *node) *Schema {
	switch {
	case n == nil:
		return nil
	case n.reference() != "":
		return c.named(n.reference())
	case n.IntOrString || n.Format == "int-or-string":
		return &Schema{}
	case n.Type == TypeArray:
		strategy := c.listStrategy(n)
		return &Schema{typ: TypeArray, items: c.convert(n.Items), mergeStrategy: func() mergeStrategy { return strategy }}
	case n.Type == TypeObject || len(n.Properties) > 0:
		return c.object(n)
	case n.Type == "":
		return nil
	}
	return &Schema{typ: n.Type}
}

// object converts a node of type object. One without properties allows any field, because that is how the API server
// publishes a RawExtension.
func (c converter) object(n *node) *Schema {
	s := &Schema{typ: TypeObject, open: n.PreserveUnknownFields || n.AdditionalProperties != nil || len(n.Properties) == 0}
	if n.AdditionalProperties != nil {
		s.additional = c.convert(n.AdditionalProperties.values)
	}
	s.fields = make(map[string]*Schema, len(n.Properties))
	for name, property := range n.Properties {
		s.fields[name] = c.convert(property)
		if property != nil && property.Default != nil {
			if s.defaults == nil {
				s.defaults = map[string]any{}
			}
			s.defaults[name] = property.Default
		}
	}
	if n.Embedded {
		return asResource(s)
	}
	return s
}

// listStrategy returns the merge strategy of a list. Like server-side apply, it falls back to the strategic merge patch
// extensions if there is no x-kubernetes-list-type.
func (c converter) listStrategy(n *node) mergeStrategy {
	strategy := mergeStrategy{listType: n.ListType, keys: n.ListKeys, defaults: map[string]any{}}
	switch {
	case n.ListType != "":
	case !slices.Contains(strings.Split(n.PatchStrategy, ","), "merge"):
		strategy.listType = ListAtomic
	case n.PatchKey == "":
		strategy.listType = ListSet
	default:
		strategy.listType = ListMap
		strategy.keys = []string{n.PatchKey}
	}
	item := n.Items
	if item == nil {
		return strategy
	}
	if component := c.components[item.reference()]; component != nil {
		item = &component.node
	}
	for _, key := range strategy.keys {
		if property := item.Properties[key]; property != nil {
			strategy.defaults[key] = property.Default
		}
	}
	return strategy
}

// reference returns the name of the component that the node refers to, or "". Kubernetes wraps a $ref in allOf when the
// field has its own description or default.
func (n *node) reference() string {
	if len(n.AllOf) == 1 && n.AllOf[0] != nil && n.Ref == "" {
		return n.AllOf[0].reference()
	}
	return strings.TrimPrefix(n.Ref, referencePrefix)
}
