// Package yamlnode parses YAML into values that know their position in the file, and decodes them strictly into
// tagged structs. Values are typed as kubectl would type them. Rules and RuleTests are both read with it.
package yamlnode

import (
	"reflect"
	"slices"
)

// Origin records the YAML that a struct was decoded from. Every struct that Decode fills must embed it.
type Origin struct {
	YAML *Node
	// HasUnknownKeys is true if the map has a key that the struct lacks. It may be a misspelling of a key that
	// seems to be missing, which then needs no second error.
	HasUnknownKeys bool
}

func (o *Origin) setOrigin(to Origin) { *o = to }

// Checker validates values for a Decoder and records the errors, so that each file format words its own messages.
// In each method, what is the name of the map for use in messages.
type Checker interface {
	// CheckMap reports whether a value is a map, and records an error if it is not.
	CheckMap(e Entry, what string) bool
	// CheckKeys records an error for each unknown key. It returns the required keys not to report as missing.
	CheckKeys(n *Node, fields []Field, what string) (meant []string)
	// CheckField reports whether a value fits its field, and records an error if it does not.
	CheckField(e Entry, f Field) bool
	// MissingKeys records an error for required keys that a map lacks.
	MissingKeys(e Entry, keys []string, what string)
}

// Decoder fills tagged structs from nodes. It continues after an error, so that all errors are found.
type Decoder struct {
	Format  Format
	Checker Checker
}

// Decode decodes a map into a new struct. It returns nil if the value is not a map.
func Decode[T any](d Decoder, n *Node, what string) *T {
	spec, _ := d.object(Entry{Key: n, Value: n}, reflect.TypeFor[*T](), what).Interface().(*T)
	return spec
}

// Fill sets the fields of a struct from a map, and ignores the keys that the struct lacks.
func (d Decoder) Fill(spec reflect.Value, n *Node, what string) {
	d.fill(spec, Entry{Key: n, Value: n}, what, nil)
}

// object returns a pointer to a decoded struct, or a nil pointer if the value is not a map.
func (d Decoder) object(e Entry, pointer reflect.Type, what string) reflect.Value {
	if !d.Checker.CheckMap(e, what) {
		return reflect.Zero(pointer)
	}
	all := d.Format.FieldsOf(pointer.Elem())
	unknown := slices.ContainsFunc(e.Value.Entries, func(e Entry) bool { return !HasField(all, e.Name()) })
	spec := reflect.New(pointer.Elem())
	spec.Interface().(interface{ setOrigin(Origin) }).setOrigin(Origin{YAML: e.Value, HasUnknownKeys: unknown})
	d.fill(spec.Elem(), e, what, d.Checker.CheckKeys(e.Value, all, what))
	return spec
}

func (d Decoder) fill(spec reflect.Value, e Entry, what string, meant []string) {
	var missing []string
	for _, f := range d.Format.FieldsOf(spec.Type()) {
		switch {
		case f.index == nil:
		case e.Value.Has(f.Key):
			d.field(e.Value.Entry(f.Key), f, spec.FieldByIndex(f.index))
		case f.Required && !slices.Contains(meant, f.Key):
			missing = append(missing, f.Key)
		}
	}
	if missing != nil {
		d.Checker.MissingKeys(e, missing, what)
	}
}

func (d Decoder) field(e Entry, f Field, into reflect.Value) {
	switch {
	case !d.Checker.CheckField(e, f):
	case f.GoType == reflect.TypeFor[Entry]():
		into.Set(reflect.ValueOf(e))
	case f.IsLeaf():
		into.Set(reflect.ValueOf(e.Value))
	case f.GoType.Kind() == reflect.Slice:
		for _, item := range e.Value.List() {
			what := f.Key
			if item != e.Value {
				what = "an item of " + f.Key
			}
			if spec := d.object(Entry{Key: item, Value: item}, f.GoType.Elem(), what); !spec.IsNil() {
				into.Set(reflect.Append(into, spec))
			}
		}
	case f.GoType.Kind() == reflect.Map:
		into.Set(reflect.MakeMap(f.GoType))
		for _, item := range e.Value.Entries {
			into.SetMapIndex(reflect.ValueOf(item.Name()), d.object(item, f.GoType.Elem(), f.Key+"."+item.Name()))
		}
	default:
		into.Set(d.object(e, f.GoType, f.Key))
	}
}
