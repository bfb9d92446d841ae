// Package openapi says which fields a kind has and how its lists merge. Schemas come from the Go types of built-in
// kinds, from CustomResourceDefinitions, and from a cluster's OpenAPI v3 documents.
package openapi

import (
	"maps"
	"slices"
)

// The values of Schema.Type.
const (
	TypeObject  = "object"
	TypeArray   = "array"
	TypeString  = "string"
	TypeInteger = "integer"
	TypeNumber  = "number"
	TypeBoolean = "boolean"
)

// The values of Schema.ListType.
const (
	ListAtomic = "atomic"
	ListSet    = "set"
	ListMap    = "map"
)

// Info is how the API server serves a kind.
type Info struct {
	Plural     string
	Namespaced bool
	// HasStatus says that the kind has a status subresource.
	HasStatus bool
}

// Kind is all that is known of one version of a kind.
type Kind struct {
	Schema *Schema
	Info
}

// Schema describes a value. It is immutable, and safe for concurrent use.
// The nil *Schema allows anything, and every method accepts it.
type Schema struct {
	typ      string
	quantity bool
	fields   map[string]*Schema
	// open allows keys beyond fields, with the values that rest describes.
	open  bool
	rest  *Schema
	items *Schema
	// merging is a function because it is costly to learn for built-in kinds, and few rules ask.
	merging func() merging
}

// merging is how a list or a map merges.
type merging struct {
	atomicMap bool
	listType  string
	keys      []string
	defaults  map[string]any
}

// Field returns the schema under a key, and whether the key is allowed. Lists and scalars allow none.
func (s *Schema) Field(name string) (*Schema, bool) {
	if s == nil {
		return nil, true
	}
	if field, ok := s.fields[name]; ok {
		return field, true
	}
	return s.rest, s.open
}

// Names returns the keys that the schema names, sorted.
func (s *Schema) Names() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.fields))
}

// Items returns the schema of a list's items.
func (s *Schema) Items() *Schema {
	if s == nil {
		return nil
	}
	return s.items
}

// Type returns the OpenAPI type. It is empty if that is unknown, and for a value that is a number or a string.
func (s *Schema) Type() string {
	if s == nil {
		return ""
	}
	return s.typ
}

// IsQuantity reports whether the value is a resource quantity, which the server stores in canonical form.
func (s *Schema) IsQuantity() bool { return s != nil && s.quantity }

// ListType returns ListAtomic, ListSet or ListMap. It is empty unless the value is known to be a list.
func (s *Schema) ListType() string { return s.merges().listType }

// ListKeys returns the fields that identify an item of a ListMap.
func (s *Schema) ListKeys() []string { return slices.Clone(s.merges().keys) }

// KeyDefault returns the value that one of the list's keys has in an item that omits it, or nil.
func (s *Schema) KeyDefault(key string) any { return s.merges().defaults[key] }

// AtomicMap reports whether the value is a map that server-side apply owns and replaces as a whole.
func (s *Schema) AtomicMap() bool { return s.merges().atomicMap }

// mergingAs returns a copy of s that merges in another way.
func (s *Schema) mergingAs(how func() merging) *Schema {
	other := *s
	other.merging = how
	return &other
}

func (s *Schema) merges() merging {
	if s == nil || s.merging == nil {
		return merging{}
	}
	return s.merging()
}

// asResource returns s with the fields that the server allows on every object, whatever its schema says.
func asResource(s *Schema) *Schema {
	resource := Schema{open: true}
	if s != nil {
		resource = *s
	}
	resource.typ = TypeObject
	fields := map[string]*Schema{}
	maps.Copy(fields, resource.fields)
	fields["apiVersion"] = &Schema{typ: TypeString}
	fields["kind"] = &Schema{typ: TypeString}
	if fields["metadata"] == nil || fields["metadata"].fields["ownerReferences"] == nil {
		fields["metadata"] = objectMeta()
	}
	resource.fields = fields
	return &resource
}

// Any returns the schema of an object of unknown kind: it has metadata, and may have anything else.
func Any() *Schema { return asResource(nil) }
