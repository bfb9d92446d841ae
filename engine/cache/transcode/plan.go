// Package transcode converts selected fields of a built-in object from protobuf to the JSON that the API server would
// have sent. Protobuf prefixes each field with its length, so unwanted fields are skipped for free, whereas JSON has to
// be scanned. docs/performance.md has the measurement.
//
// The encoding is derived from the struct tags of the Go types in k8s.io/api, and the server may be newer or older than
// those types. Whenever the JSON is not certain, the result is ErrInexact and never a guess.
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

// ErrInexact means that the JSON of the wanted fields cannot be derived from protobuf. The caller must request JSON.
var ErrInexact = errors.New("the JSON of these fields cannot be derived from protobuf")

// Plan transcodes the wanted fields of one protobuf message type. It is safe for concurrent use.
type Plan struct {
	// fields is indexed by protobuf field number. It is nil for the fields that are not wanted.
	fields []*field
	// whole is true if every field is wanted. A field that the Go type does not know then causes ErrInexact.
	whole bool
	// required is the number of wanted fields that JSON always includes, because they are not omitempty.
	required int
	// names holds all JSON keys of the type, whether or not they are wanted.
	names []string
}

// field is a wanted field of a message.
type field struct {
	// key is the JSON prefix `"name":`. It is empty for an embedded struct, whose fields JSON inlines.
	key string
	// open and end are the JSON brackets of a list or a map, and zero for any other field.
	open, end byte
	// omitted is the JSON of the zero value if omitempty or omitzero drops that value, and otherwise empty.
	omitted  string
	required bool
	value
}

// value describes how to convert one value: with plan if it is a nested message, with the methods of customJSON if that
// is set, and otherwise as a scalar of its kind.
type value struct {
	kind       reflect.Kind
	plan       *Plan
	customJSON reflect.Type
}

// message is a Go type that has a protobuf message of its own.
type message interface {
	Unmarshal([]byte) error
}

// customJSON is a type that defines its own JSON form, such as metav1.Time or resource.Quantity.
type customJSON interface {
	message
	json.Marshaler
}

// Compile builds the plan for the wanted fields of an object type. The JSON that the plan produces lacks the object's
// apiVersion and kind, and may have more fields than are wanted.
func Compile(object reflect.Type, wanted *fields.Set) (*Plan, error) {
	return compiler{}.message(object, wanted, true)
}

// compiler memoizes plans, which ends the recursion for types that contain themselves.
type compiler map[planID]*Plan

type planID struct {
	of     reflect.Type
	wanted *fields.Set
}

// message builds the plan for a struct that is a JSON object of its own, as opposed to an embedded one. It fails if a
// wanted key is unknown to the Go type, because a newer server may have that field.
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

// members builds the plan for the fields of a struct. root is true for the top-level object, whose TypeMeta is not part
// of the protobuf message.
func (c compiler) members(t reflect.Type, wanted *fields.Set, root bool) (*Plan, error) {
	id := planID{of: t, wanted: wanted}
	if p := c[id]; p != nil {
		return p, nil
	}
	p := &Plan{whole: wanted.Whole()}
	c[id] = p
	for member := range t.Fields() {
		if member.Name == "TypeMeta" && root {
			p.names = append(p.names, "apiVersion", "kind")
		} else if err := c.add(p, member, wanted); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// add adds one struct field to a plan, if the field is wanted.
func (c compiler) add(p *Plan, member reflect.StructField, wanted *fields.Set) error {
	tag := strings.Split(member.Tag.Get("json"), ",")
	name, f := tag[0], &field{}
	var err error
	if name == "" && member.Anonymous && member.Type.Kind() == reflect.Struct {
		if f.plan, err = c.members(member.Type, wanted, false); err != nil {
			return err
		}
		p.names = append(p.names, f.plan.names...)
		f.required = f.plan.required > 0
		if len(f.plan.fields) == 0 && !p.whole {
			return nil
		}
	} else {
		p.names = append(p.names, name)
		if wanted.Child(name) == nil {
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
	p.fields[number] = f
	if f.required {
		p.required++
	}
	return nil
}

// fieldNumber returns the protobuf number of a struct field. It fails for a field that exists only in JSON, such as the
// kind of a nested object.
func fieldNumber(member reflect.StructField) (int, error) {
	if tag := strings.Split(member.Tag.Get("protobuf"), ","); len(tag) > 1 {
		return strconv.Atoi(tag[1])
	}
	return 0, ErrInexact
}

// field describes a named struct field, given the options of its json tag.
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
		// Each map key may want different fields, but one plan serves all entries, so it transcodes them whole.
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
	case v.kind == reflect.Struct && reflect.PointerTo(t).Implements(reflect.TypeFor[customJSON]()):
		v.customJSON = t
	case v.kind == reflect.Struct:
		v.plan, err = c.message(t, wanted, false)
	case emptyJSON(t) == "":
		err = ErrInexact
	}
	return v, err
}

// emptyJSON returns the JSON of the zero value of a supported scalar type, and an empty string for any other type.
func emptyJSON(t reflect.Type) string {
	if isBytes(t) {
		return `""`
	}
	byKind := map[reflect.Kind]string{reflect.String: `""`, reflect.Bool: "false", reflect.Int32: "0", reflect.Int64: "0"}
	return byKind[t.Kind()]
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// isMessage reports whether a type has a protobuf message of its own. A slice type has one when it is a map value, such
// as ExtraValue, because protobuf maps cannot hold lists.
func isMessage(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[message]())
}
