package yamlnode

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// Field describes one key of a map. It comes from a struct field with these tags:
//
//	json      the key
//	is        the JSON types that the value may have, or "any"; by default, the one that fits the Go type
//	items     the same for the items of a list or the values of a map
//	enum      the allowed values
//	required  the key must be present
//	blank     the empty string is a valid value
//
// The struct field is a *Node or an Entry, or a pointer, slice or map of further structs that embed Origin. After
// decoding, it is zero if its key is absent or its value is invalid.
type Field struct {
	Key    string
	GoType reflect.Type
	// Types and Items are JSON types. Nil allows any type.
	Types, Items    []string
	Enum            []string
	Required, Blank bool

	// owner is the struct that declares the field, which may be embedded in the one that is decoded.
	owner reflect.Type
	// index is the field's index for reflect. It is nil for a field that comes from ExtraFields.
	index []int
}

// Documented is a struct that describes its keys for editors, as Kubernetes API types do with SwaggerDoc.
type Documented interface {
	// Docs returns the description of each key.
	Docs() map[string]string
}

// Extended is a struct whose map may have more keys than the struct has fields.
type Extended interface {
	// ExtraFields returns the further keys. The decoder accepts them, and leaves their values to the caller.
	ExtraFields(Format) []Field
}

// Doc returns the description of the key, or "".
func (f Field) Doc() string {
	if owner, ok := reflect.New(f.owner).Interface().(Documented); ok {
		return owner.Docs()[f.Key]
	}
	return ""
}

// IsLeaf reports whether the decoder stores the value as it is, rather than decoding it into further structs.
func (f Field) IsLeaf() bool {
	return f.GoType == reflect.TypeFor[*Node]() || f.GoType == reflect.TypeFor[Entry]()
}

// Format caches the fields of struct types. It is not safe for concurrent use.
type Format map[reflect.Type][]Field

// FieldsOf returns the keys that the map for a struct type may have.
func (f Format) FieldsOf(t reflect.Type) []Field {
	if f[t] != nil {
		return f[t]
	}
	f[t] = structFields(t)
	if extended, ok := reflect.New(t).Interface().(Extended); ok {
		for _, field := range extended.ExtraFields(f) {
			field.index = nil
			field.Required = false
			f[t] = append(f[t], field)
		}
	}
	return f[t]
}

// RequiredIn returns the keys that a field's value must have, if that value is decoded into a struct.
func (f Format) RequiredIn(outer Field) (keys []string) {
	if outer.IsLeaf() || outer.GoType.Kind() == reflect.Map || !slices.Contains(outer.Types, "object") {
		return nil
	}
	t := outer.GoType
	for t.Kind() != reflect.Struct {
		t = t.Elem()
	}
	for _, field := range f.FieldsOf(t) {
		if field.Required {
			keys = append(keys, field.Key)
		}
	}
	return keys
}

// HasField reports whether one of the fields has the key.
func HasField(all []Field, key string) bool {
	return slices.ContainsFunc(all, func(f Field) bool { return f.Key == key })
}

// Keys returns the key of each field.
func Keys(all []Field) []string {
	keys := make([]string, len(all))
	for i, f := range all {
		keys[i] = f.Key
	}
	return keys
}

func structFields(t reflect.Type) (all []Field) {
	for _, f := range reflect.VisibleFields(t) {
		if f.Tag.Get("json") == "" {
			continue
		}
		defaultType := "object"
		if f.Type.Kind() == reflect.Slice {
			defaultType = "array"
		}
		owner := t
		if len(f.Index) > 1 {
			owner = t.FieldByIndex(f.Index[:len(f.Index)-1]).Type
		}
		all = append(all, Field{
			Key:      f.Tag.Get("json"),
			GoType:   f.Type,
			Types:    tagList(cmp.Or(f.Tag.Get("is"), defaultType)),
			Items:    tagList(f.Tag.Get("items")),
			Enum:     tagList(f.Tag.Get("enum")),
			Required: f.Tag.Get("required") != "",
			Blank:    f.Tag.Get("blank") != "",
			owner:    owner,
			index:    f.Index,
		})
	}
	return all
}

func tagList(tag string) []string {
	if tag == "" || tag == "any" {
		return nil
	}
	return strings.Split(tag, ",")
}
