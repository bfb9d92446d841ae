package rules

import (
	"reflect"
	"slices"
	"testing"

	"windvane.dev/windvane/rules/yamlnode"
)

func TestVerbsDeclareTheirKeys(t *testing.T) {
	format := yamlnode.Format{}
	all := format.FieldsOf(reflect.TypeFor[actionSpec]())
	declaration := func(f yamlnode.Field) []any { return []any{f.Doc(), f.GoType, f.Types, f.Items, f.Enum, f.Blank} }
	for _, v := range verbs {
		own := v.fields(format)
		if !yamlnode.HasField(own, string(v.name)) {
			t.Errorf("%T lacks the key %s", v.spec, v.name)
		}
		for _, field := range own {
			// The JSON Schema has one entry for each key of an action, so verbs must agree on a shared key.
			first := all[slices.Index(yamlnode.Keys(all), field.Key)]
			if field.Doc() == "" || !reflect.DeepEqual(declaration(field), declaration(first)) {
				t.Errorf("the key %s of %s has no doc, or is declared differently elsewhere:\n%+v\n%+v",
					field.Key, v.name, field, first)
			}
		}
	}
}
