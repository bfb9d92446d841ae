// Package jsonschema generates a JSON Schema from the tagged structs that package yamlnode decodes, so that editors
// and the decoder agree on a file format.
package jsonschema

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"strings"

	"windvane.dev/windvane/rules/yamlnode"
)

// Schema is the subset of JSON Schema draft 7 that the file formats need.
type Schema struct {
	Draft        string             `json:"$schema,omitempty"`
	Title        string             `json:"title,omitempty"`
	Description  string             `json:"description,omitempty"`
	Ref          string             `json:"$ref,omitempty"`
	Type         []string           `json:"type,omitempty"`
	Enum         []string           `json:"enum,omitempty"`
	Required     []string           `json:"required,omitempty"`
	Properties   map[string]*Schema `json:"properties,omitempty"`
	Additional   json.Marshaler     `json:"additionalProperties,omitempty"`
	Items        *Schema            `json:"items,omitempty"`
	AllOf        []*Schema          `json:"allOf,omitempty"`
	AnyOf        []*Schema          `json:"anyOf,omitempty"`
	OneOf        []*Schema          `json:"oneOf,omitempty"`
	Dependencies map[string]*Schema `json:"dependencies,omitempty"`
	Definitions  definitions        `json:"definitions,omitempty"`
}

// For returns the schema of the documents that decode into T. Each struct type below T has an entry in Definitions.
func For[T any](title string) *Schema {
	defined := definitions{}
	root := defined.object(reflect.TypeFor[T]())
	root.Draft = "http://json-schema.org/draft-07/schema#"
	root.Title = title
	root.Definitions = defined
	return root
}

// Either returns the schema of the documents that fit exactly one of some schemas from For.
func Either(title string, alternatives ...*Schema) *Schema {
	root := &Schema{Draft: alternatives[0].Draft, Title: title, Definitions: definitions{}}
	for _, alternative := range alternatives {
		maps.Copy(root.Definitions, alternative.Definitions)
		inner := *alternative
		inner.Draft, inner.Definitions = "", nil
		root.OneOf = append(root.OneOf, &inner)
	}
	return root
}

// JSON returns the schema as the content of a file.
func (s *Schema) JSON() []byte { return append(s.raw(), '\n') }

// raw marshals the schema. That cannot fail, because it holds only strings, lists and maps.
func (s *Schema) raw() json.RawMessage {
	data, _ := json.MarshalIndent(s, "", "  ")
	return data
}

// definitions holds the schemas of the structs, by name.
type definitions map[string]*Schema

func (d definitions) object(t reflect.Type) *Schema {
	s := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}, Additional: json.RawMessage("false")}
	for _, f := range (yamlnode.Format{}).FieldsOf(t) {
		s.Properties[f.Key] = d.field(f)
		if f.Required {
			s.Required = append(s.Required, f.Key)
		}
	}
	return s
}

func (d definitions) field(f yamlnode.Field) *Schema {
	s := &Schema{Description: f.Doc(), Type: f.Types, Enum: f.Enum}
	switch {
	case f.IsLeaf():
		if f.Items != nil {
			s.Items = &Schema{Type: f.Items}
			s.Additional = s.Items.raw()
		}
	case f.GoType.Kind() == reflect.Map:
		s.Additional = d.ref(f.GoType.Elem()).raw()
	case f.GoType.Kind() != reflect.Slice:
		s.AllOf = []*Schema{d.ref(f.GoType)}
	case len(f.Types) == 1:
		s.Items = d.ref(f.GoType.Elem())
	default:
		one := d.ref(f.GoType.Elem())
		s.AnyOf = []*Schema{one, {Type: []string{"array"}, Items: one}}
	}
	return s
}

func (d definitions) ref(pointer reflect.Type) *Schema {
	// The definition of actionSpec is named "action", and that of define.Spec "define".
	name := cmp.Or(strings.TrimSuffix(pointer.Elem().Name(), "Spec"), path.Base(pointer.Elem().PkgPath()))
	if d[name] == nil {
		// The entry is added before it is filled, because a struct may be recursive.
		d[name] = &Schema{}
		*d[name] = *d.object(pointer.Elem())
	}
	return &Schema{Ref: "#/definitions/" + name}
}
