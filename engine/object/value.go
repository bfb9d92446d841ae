package object

import (
	"bytes"
	"slices"

	"windvane.dev/windvane/rules/fields"
)

// Value decodes Body afresh. Whole numbers that fit are int64s. It gives nil for a nil object or Body.
func (o *Object) Value() map[string]any { return o.Part(fields.All()) }

// Part is Value for the fields of a set.
func (o *Object) Part(set *fields.Set) map[string]any {
	if o == nil || o.Body == nil {
		return nil
	}
	d := newDecoding()
	defer d.release()
	d.open(o.Body)
	value, _ := d.value(set).(map[string]any)
	return value
}

// TextAt gives the string at a path of a decoded value, or "" if there is none.
func TextAt(value any, path ...string) string {
	text, _ := fields.Path(path).Get(value).(string)
	return text
}

func (d *decoding) value(set *fields.Set) any {
	switch kind := d.peek(); kind {
	case '{':
		entries := map[string]any{}
		for rawKey := range d.keys() {
			if below := set.Child(string(rawKey)); below == nil {
				d.raw()
			} else {
				key := d.intern(rawKey)
				entries[key] = d.value(below)
			}
		}
		return entries
	case '[':
		items := []any{}
		for range d.items() {
			items = append(items, d.value(set))
		}
		return items
	case '"':
		return d.shared()
	case '0':
		integer, fraction, exact := parseNumber(d.raw())
		if exact {
			return integer
		}
		return fraction
	case 't', 'f':
		d.raw()
		return kind == 't'
	}
	d.raw()
	return nil
}

// Text gives the text of the string, number or boolean at a path of Body, and whether there is one.
func (o *Object) Text(path fields.Path) (string, bool) {
	d := newDecoding()
	defer d.release()
	d.open(o.Body)
	for _, key := range path {
		if !d.seek(key) {
			return "", false
		}
	}
	switch d.peek() {
	case '"':
		return d.shared(), true
	case '0', 't', 'f':
		return d.intern(d.raw()), true
	}
	return "", false
}

// seek moves into the next value, to just before what it has under a key.
func (d *decoding) seek(want string) bool {
	if d.peek() != '{' {
		return false
	}
	for key := range d.keys() {
		if string(key) == want {
			return true
		}
		d.raw()
	}
	return false
}

// Differs reports whether two states differ in some fields. It is true if only
// one state is nil, and if a Body is missing.
func Differs(a, b *Object, in *fields.Set) bool {
	switch {
	case a == nil || b == nil:
		return a != b
	case a.Body == nil || b.Body == nil:
		return true
	case in == nil || bytes.Equal(a.Body, b.Body):
		return false
	case in.Whole():
		return true
	}
	d := newDecoding()
	defer d.release()
	d.open(a.Body)
	d.project(&d.scanner, in)
	middle := len(d.out)
	d.open(b.Body)
	d.project(&d.scanner, in)
	return !bytes.Equal(d.out[:middle], d.out[middle:])
}

// WithoutBody gives the same state with no Body.
func (o *Object) WithoutBody() *Object {
	light := *o
	light.Body = nil
	return &light
}

// Share makes o use the memory of an earlier state wherever the two are equal.
// Only the decoder's caller may do so, before anyone else sees o.
func (o *Object) Share(earlier *Object) {
	if o.Ref == earlier.Ref && o.UID == earlier.UID {
		o.Ref, o.UID = earlier.Ref, earlier.UID
	}
	if bytes.Equal(o.Body, earlier.Body) {
		o.Body = earlier.Body
	}
	share(&o.Finalizers, earlier.Finalizers)
	share(&o.Owners, earlier.Owners)
	share(&o.Labels, earlier.Labels)
	share(&o.Annotations, earlier.Annotations)
	share(&o.Managed, earlier.Managed)
}

func share[S ~[]E, E comparable](later *S, earlier S) {
	if slices.Equal(*later, earlier) {
		*later = earlier
	}
}
