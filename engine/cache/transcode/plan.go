// Package transcode turns part of a built-in object from protobuf into the JSON
// that the API server would have sent. Protobuf gives the length of each field,
// so what is not wanted costs nothing to skip, whereas JSON must be scanned.
//
// The server may be newer or older than the Go types that describe the encoding.
// Where the JSON is not certain, the answer is ErrInexact, never a guess.
package transcode

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/rules/fields"
)

// ErrInexact says that only the server can tell the JSON of what is wanted.
var ErrInexact = errors.New("protobuf does not tell the JSON of these fields")

// Plan transcodes one message type. It is safe for concurrent use.
type Plan struct {
	// fields is by number, and nil for those that are not wanted.
	fields []*field
	// whole says that every field is wanted, so also one that the type lacks.
	whole bool
	// required counts the wanted fields that JSON never leaves out.
	required int
	// names holds the JSON keys of the type, wanted or not.
	names []string
}

// field is a wanted field of a message.
type field struct {
	// key is `"name":`, and empty for a struct whose fields are inline.
	key string
	// open and end are the brackets of a list or a map, and otherwise zero.
	open, end byte
	// omitted is the JSON of the value that is left out, if any is.
	omitted  string
	required bool
	value
}

// value is how one item is encoded: as a scalar of some kind, by a plan, or by its type's own methods.
type value struct {
	kind   reflect.Kind
	plan   *Plan
	custom reflect.Type
}

type message interface {
	Unmarshal([]byte) error
}

// custom is a type with a JSON form of its own, such as a time or a quantity.
type custom interface {
	message
	json.Marshaler
}

// Compile plans for some fields of an object type. The JSON lacks the object's
// apiVersion and kind, and may hold more than is wanted.
func Compile(object reflect.Type, wanted *fields.Set) (*Plan, error) {
	return compiler{}.message(object, wanted, true)
}

// compiler remembers plans, as a type may hold itself.
type compiler map[planID]*Plan

type planID struct {
	of     reflect.Type
	wanted *fields.Set
}

// message plans for a struct that is a JSON object of its own.
func (c compiler) message(t reflect.Type, wanted *fields.Set, root bool) (*Plan, error) {
	p, err := c.members(t, wanted, root)
	if err != nil {
		return nil, err
	}
	for _, key := range wanted.Keys() {
		if !slices.Contains(p.names, key) {
			return nil, ErrInexact
		}
	}
	return p, nil
}

func (c compiler) members(t reflect.Type, wanted *fields.Set, root bool) (*Plan, error) {
	if p := c[planID{t, wanted}]; p != nil {
		return p, nil
	}
	p := &Plan{whole: wanted.Whole()}
	c[planID{t, wanted}] = p
	for member := range t.Fields() {
		if member.Name == "TypeMeta" && root {
			p.names = append(p.names, "apiVersion", "kind")
		} else if err := c.add(p, member, wanted); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (c compiler) add(p *Plan, member reflect.StructField, wanted *fields.Set) error {
	tag := strings.Split(member.Tag.Get("json"), ",")
	name, f := tag[0], &field{}
	var err error
	if name == "" && member.Anonymous && member.Type.Kind() == reflect.Struct {
		if f.plan, err = c.members(member.Type, wanted, false); err != nil {
			return err
		}
		p.names, f.required = append(p.names, f.plan.names...), f.plan.required > 0
		if len(f.plan.fields) == 0 && !p.whole {
			return nil
		}
	} else {
		if p.names = append(p.names, name); wanted.Child(name) == nil {
			return nil
		}
		if f, err = c.field(member.Type, name, tag[1:], wanted.Child(name)); err != nil {
			return err
		}
	}
	number, err := fieldNumber(member)
	if err != nil {
		return err
	}
	p.fields = append(p.fields, make([]*field, max(0, number+1-len(p.fields)))...)
	if p.fields[number] = f; f.required {
		p.required++
	}
	return nil
}

// fieldNumber fails for a field that only JSON has, such as the kind of a nested object.
func fieldNumber(member reflect.StructField) (int, error) {
	if tag := strings.Split(member.Tag.Get("protobuf"), ","); len(tag) > 1 {
		return strconv.Atoi(tag[1])
	}
	return 0, ErrInexact
}

func (c compiler) field(t reflect.Type, name string, options []string, wanted *fields.Set) (f *field, err error) {
	omitEmpty, omitZero := slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")
	f = &field{key: strconv.Quote(name) + ":", required: !omitEmpty && !omitZero}
	item := t
	switch {
	case t.Kind() == reflect.Pointer:
		item = t.Elem()
	case omitZero && t == reflect.TypeFor[metav1.Time]():
		f.omitted = "null"
	case omitZero, t.Kind() != reflect.Struct && isMessage(t):
		return nil, ErrInexact
	case t.Kind() == reflect.Slice && !isBytes(t):
		item, f.open, f.end = t.Elem(), '[', ']'
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		item, f.open, f.end = t.Elem(), '{', '}'
		// Any key may be wanted, each with fields of its own.
		if !wanted.Whole() {
			wanted = fields.All()
		}
	case omitEmpty:
		f.omitted = emptyJSON(t)
	}
	f.value, err = c.value(item, wanted)
	return f, err
}

func (c compiler) value(t reflect.Type, wanted *fields.Set) (v value, err error) {
	v.kind = t.Kind()
	switch {
	case v.kind == reflect.Struct && reflect.PointerTo(t).Implements(reflect.TypeFor[custom]()):
		v.custom = t
	case v.kind == reflect.Struct:
		v.plan, err = c.message(t, wanted, false)
	case emptyJSON(t) == "":
		err = ErrInexact
	}
	return v, err
}

// emptyJSON gives the JSON of the zero of a scalar type, and "" for any other type.
func emptyJSON(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String, isBytes(t):
		return `""`
	case kind == reflect.Bool:
		return "false"
	case kind == reflect.Int32, kind == reflect.Int64:
		return "0"
	}
	return ""
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// isMessage reports whether protobuf has a message for a type, as it has for a list inside a map.
func isMessage(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[message]())
}
