package rules

import (
	"reflect"
	"slices"
	"strings"
)

// specField is what a struct of the rule format says about one key.
type specField struct {
	// index leads to the struct's field. It is nil for a key that an action has by its verb.
	index    []int
	key, doc string
	goType   reflect.Type
	// types and items are JSON types. Nil allows any.
	types, items    []string
	enum            []string
	required, blank bool
}

func (f specField) isLeaf() bool { return f.goType == reflect.TypeFor[*node]() }

// format holds the keys of the structs that have been asked about.
type format map[reflect.Type][]specField

// fieldsOf lists the keys that the map of a struct may have.
func (f format) fieldsOf(t reflect.Type) []specField {
	if f[t] == nil {
		if f[t] = specFields(t); t == reflect.TypeFor[actionSpec]() {
			f[t] = append(f[t], f.verbFields()...)
		}
	}
	return f[t]
}

// requiredIn lists the keys that the value of a field must have, if that may be a map of fixed keys.
func (f format) requiredIn(outer specField) (keys []string) {
	if outer.isLeaf() || outer.goType.Kind() == reflect.Map || !slices.Contains(outer.types, "object") {
		return nil
	}
	t := outer.goType
	for t.Kind() != reflect.Struct {
		t = t.Elem()
	}
	for _, field := range f.fieldsOf(t) {
		if field.required {
			keys = append(keys, field.key)
		}
	}
	return keys
}

// verbFields lists the key of each verb, and then each option once.
func (f format) verbFields() []specField {
	var own, options []specField
	for _, v := range verbs {
		for _, field := range f.fieldsOf(reflect.TypeOf(v.spec)) {
			if field.index, field.required = nil, false; field.key == string(v.name) {
				own = append(own, field)
			} else if !hasField(options, field.key) {
				options = append(options, field)
			}
		}
	}
	return append(own, options...)
}

func hasField(all []specField, key string) bool {
	return slices.ContainsFunc(all, func(f specField) bool { return f.key == key })
}

func specFields(t reflect.Type) []specField {
	var all []specField
	for _, f := range reflect.VisibleFields(t) {
		if !f.IsExported() {
			continue
		}
		is := f.Tag.Get("is")
		switch {
		case is == "" && f.Type.Kind() == reflect.Slice:
			is = "array"
		case is == "":
			is = "object"
		}
		all = append(all, specField{
			index: f.Index, key: f.Tag.Get("json"), doc: f.Tag.Get("doc"), goType: f.Type,
			types: tagList(is), items: tagList(f.Tag.Get("items")), enum: tagList(f.Tag.Get("enum")),
			required: f.Tag.Get("required") != "", blank: f.Tag.Get("blank") != "",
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
