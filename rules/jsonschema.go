package rules

import (
	"encoding/json"
	"reflect"
	"strings"
)

// jsonSchema is the part of JSON Schema, draft 7, that describes a rule.
type jsonSchema struct {
	Draft        string                 `json:"$schema,omitempty"`
	Title        string                 `json:"title,omitempty"`
	Description  string                 `json:"description,omitempty"`
	Ref          string                 `json:"$ref,omitempty"`
	Type         []string               `json:"type,omitempty"`
	Enum         []string               `json:"enum,omitempty"`
	Required     []string               `json:"required,omitempty"`
	Properties   map[string]*jsonSchema `json:"properties,omitempty"`
	Additional   json.Marshaler         `json:"additionalProperties,omitempty"`
	Items        *jsonSchema            `json:"items,omitempty"`
	AllOf        []*jsonSchema          `json:"allOf,omitempty"`
	AnyOf        []*jsonSchema          `json:"anyOf,omitempty"`
	OneOf        []*jsonSchema          `json:"oneOf,omitempty"`
	Dependencies map[string]*jsonSchema `json:"dependencies,omitempty"`
	Definitions  definitions            `json:"definitions,omitempty"`
}

// raw gives the schema as JSON. It holds only strings, lists and maps, so that cannot fail.
func (s *jsonSchema) raw() json.RawMessage {
	data, _ := json.MarshalIndent(s, "", "  ")
	return data
}

// definitions holds the schemas of the structs, by name.
type definitions map[string]*jsonSchema

// JSONSchema describes a rule document for editors, such as those that use yaml-language-server.
func JSONSchema() []byte {
	defined := definitions{}
	root := defined.object(reflect.TypeFor[documentSpec]())
	root.Draft, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Windvane rule", defined
	describeVerbs(defined["action"])
	return append(root.raw(), '\n')
}

func (d definitions) object(t reflect.Type) *jsonSchema {
	s := &jsonSchema{Type: []string{"object"}, Properties: map[string]*jsonSchema{}, Additional: json.RawMessage("false")}
	for _, f := range (format{}).fieldsOf(t) {
		s.Properties[f.key] = d.field(f)
		if f.required {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}

func (d definitions) field(f specField) *jsonSchema {
	s := &jsonSchema{Description: f.doc, Type: f.types, Enum: f.enum}
	switch {
	case f.isLeaf():
		if f.items != nil {
			s.Items = &jsonSchema{Type: f.items}
			s.Additional = s.Items.raw()
		}
	case f.goType.Kind() == reflect.Map:
		s.Additional = d.ref(f.goType.Elem()).raw()
	case f.goType.Kind() != reflect.Slice:
		s.AllOf = []*jsonSchema{d.ref(f.goType)}
	case len(f.types) == 1:
		s.Items = d.ref(f.goType.Elem())
	default:
		one := d.ref(f.goType.Elem())
		s.AnyOf = []*jsonSchema{one, {Type: []string{"array"}, Items: one}}
	}
	return s
}

func (d definitions) ref(pointer reflect.Type) *jsonSchema {
	name := strings.TrimSuffix(pointer.Elem().Name(), "Spec")
	if d[name] == nil {
		// The entry comes first, because a struct may hold itself.
		d[name] = &jsonSchema{}
		*d[name] = *d.object(pointer.Elem())
	}
	return &jsonSchema{Ref: "#/definitions/" + name}
}

// describeVerbs adds what the verb table says: one verb, and only its options.
func describeVerbs(action *jsonSchema) {
	action.Dependencies = map[string]*jsonSchema{}
	action.Properties["name"].Description += " Required for " + enumerate(verbsWhere(func(v verb) bool { return v.needsName }), "and") + "."
	known := format{}
	for _, v := range verbs {
		stated := &jsonSchema{Required: []string{string(v.name)}}
		action.OneOf = append(action.OneOf, stated)
		if v.needsName {
			action.Dependencies[string(v.name)] = &jsonSchema{Required: []string{"name"}}
		}
		for option := range action.Properties {
			if !known.takes(v, option) {
				continue
			}
			if action.Dependencies[option] == nil {
				action.Dependencies[option] = &jsonSchema{}
			}
			action.Dependencies[option].AnyOf = append(action.Dependencies[option].AnyOf, stated)
		}
	}
}
