package rules

import (
	"reflect"
	"slices"
	"testing"
)

func TestVerbsDeclareTheirKeys(t *testing.T) {
	f := format{}
	all := f.fieldsOf(reflect.TypeFor[actionSpec]())
	for _, v := range verbs {
		own := f.fieldsOf(reflect.TypeOf(v.spec))
		if !hasField(own, string(v.name)) {
			t.Errorf("%T lacks the key %s", v.spec, v.name)
		}
		for _, field := range own {
			// The JSON Schema has one entry for each key of an action.
			first := all[slices.IndexFunc(all, func(other specField) bool { return other.key == field.key })]
			if field.index, field.required = nil, false; field.doc == "" || !reflect.DeepEqual(field, first) {
				t.Errorf("the key %s of %s has no doc, or is declared otherwise elsewhere:\n%+v\n%+v", field.key, v.name, field, first)
			}
		}
	}
}
