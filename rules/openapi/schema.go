// Package openapi describes which fields a kind has, and how server-side apply merges its lists and maps. A Schema is
// built from the Go type of a built-in kind, from a CustomResourceDefinition, or from a cluster's OpenAPI v3 document.
package openapi

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"windvane.dev/windvane/rules/fields"
)

// These are the OpenAPI types that Schema.Type returns.
const (
	TypeObject  = "object"
	TypeArray   = "array"
	TypeString  = "string"
	TypeInteger = "integer"
	TypeNumber  = "number"
	TypeBoolean = "boolean"
)

// These are the values of x-kubernetes-list-type, which Schema.ListType returns.
const (
	ListAtomic = "atomic"
	ListSet    = "set"
	ListMap    = "map"
)

// Info describes the API resource that serves a kind, as discovery would report it.
type Info struct {
	Plural     string
	Namespaced bool
	// HasStatus is set if the kind has a status subresource.
	HasStatus bool
}

// Kind holds the schema and the resource information for one version of a kind.
type Kind struct {
	Schema *Schema
	Info
}

// Schema describes a JSON value. It is immutable and safe for concurrent use. A nil *Schema allows any value, and is
// valid for every method.
type Schema struct {
	typ      string
	quantity bool
	fields   map[string]*Schema
	defaults map[string]any
	// open is set if keys other than those in fields are allowed. additional is the schema of their values.
	open       bool
	additional *Schema
	items      *Schema
	// mergeStrategy is computed lazily. For built-in kinds it requires parsing client-go's large apply schema, and few
	// rules need it.
	mergeStrategy func() mergeStrategy
	// selectable lists the selectableFields of a custom resource, such as "spec.colour".
	selectable []string
}

// mergeStrategy describes how server-side apply merges a list or a map.
type mergeStrategy struct {
	atomicMap bool
	listType  string
	// keys lists the fields that identify an item of a ListMap, and defaults holds their default values.
	keys     []string
	defaults map[string]any
}

// IsSelectable reports whether an OpenAPI document lists a field, such as "spec.colour", among the selectableFields of
// the custom resource that the schema describes.
func (s *Schema) IsSelectable(field string) bool {
	return s != nil && slices.Contains(s.selectable, field)
}

// Field returns the schema of the value under a key, and whether the key is allowed. Lists and scalars allow no keys.
func (s *Schema) Field(name string) (*Schema, bool) {
	if s == nil {
		return nil, true
	}
	if field, ok := s.fields[name]; ok {
		return field, true
	}
	return s.additional, s.open
}

// Names returns the sorted names of the properties that the schema declares.
func (s *Schema) Names() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.fields))
}

// SetDefaults adds the missing defaults to a value in place, as the API server does. It sets only the given fields.
func (s *Schema) SetDefaults(value any, only *fields.Set) {
	if s == nil || only == nil {
		return
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.items.SetDefaults(item, only)
		}
	case map[string]any:
		for name, fallback := range s.defaults {
			if _, present := value[name]; !present && only.Child(name) != nil {
				value[name] = runtime.DeepCopyJSONValue(fallback)
			}
		}
		for name, entry := range value {
			field, _ := s.Field(name)
			field.SetDefaults(entry, only.Child(name))
		}
	}
}

// HasDefaultAt reports whether SetDefaults can add a value at a path.
func (s *Schema) HasDefaultAt(path fields.Path) bool {
	if s == nil || len(path) == 0 {
		return false
	}
	field, _ := s.Field(path[0])
	return path[1:].Get(s.defaults[path[0]]) != nil || field.HasDefaultAt(path[1:])
}

// Items returns the schema of a list's items.
func (s *Schema) Items() *Schema {
	if s == nil {
		return nil
	}
	return s.items
}

// Type returns the OpenAPI type. It is empty if the type is unknown, and for an IntOrString or a Quantity.
func (s *Schema) Type() string {
	if s == nil {
		return ""
	}
	return s.typ
}

// IsQuantity reports whether the value is a resource quantity, which the server stores in canonical form.
func (s *Schema) IsQuantity() bool { return s != nil && s.quantity }

// ListType returns ListAtomic, ListSet or ListMap. It is empty unless the value is known to be a list.
func (s *Schema) ListType() string { return s.strategy().listType }

// ListKeys returns the fields that identify an item of a ListMap.
func (s *Schema) ListKeys() []string { return slices.Clone(s.strategy().keys) }

// KeyDefault returns the default value of one of the ListKeys, such as TCP for the protocol of a port, or nil.
func (s *Schema) KeyDefault(key string) any { return s.strategy().defaults[key] }

// AtomicMap reports whether the value is a map that server-side apply owns and replaces as a whole.
func (s *Schema) AtomicMap() bool { return s.strategy().atomicMap }

// withStrategy returns a copy of s with another merge strategy. A field can override the strategy of its type.
func (s *Schema) withStrategy(strategy func() mergeStrategy) *Schema {
	other := *s
	other.mergeStrategy = strategy
	return &other
}

func (s *Schema) strategy() mergeStrategy {
	if s == nil || s.mergeStrategy == nil {
		return mergeStrategy{}
	}
	return s.mergeStrategy()
}

// asResource returns a copy of s with apiVersion, kind and the full ObjectMeta, which the API server accepts on every
// object even if the schema of a CRD omits them.
func asResource(s *Schema) *Schema {
	resource := Schema{open: true}
	if s != nil {
		resource = *s
	}
	resource.typ = TypeObject
	all := map[string]*Schema{}
	maps.Copy(all, resource.fields)
	all["apiVersion"] = &Schema{typ: TypeString}
	all["kind"] = &Schema{typ: TypeString}
	if all["metadata"] == nil || all["metadata"].fields["ownerReferences"] == nil {
		all["metadata"] = objectMeta()
	}
	resource.fields = all
	return &resource
}

// Any returns the schema for an object of an unknown kind, which has metadata and may have any other field.
func Any() *Schema { return asResource(nil) }
