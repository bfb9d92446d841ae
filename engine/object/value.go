package object

import (
	"bytes"
	"slices"

	"windvane.dev/windvane/rules/fields"
)

// Value decodes Body into a new unstructured map, which the caller may modify. Whole numbers that fit become int64. It
// returns nil if the object or its Body is nil.
func (o *Object) Value() map[string]any { return o.Part(fields.All()) }

// Part is like Value, but decodes only the fields in the set.
func (o *Object) Part(set *fields.Set) map[string]any {
	if o == nil || o.Body == nil {
		return nil
	}
	d := acquireDecoder()
	defer d.release()
	d.open(o.Body)
	value, _ := d.value(set).(map[string]any)
	return value
}

// TextAt returns the string at a path in an unstructured value, or an empty string if there is none.
func TextAt(value any, path ...string) string {
	text, _ := fields.Path(path).Get(value).(string)
	return text
}

func (d *decoder) value(set *fields.Set) any {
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
		return d.internedText()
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

// Text returns the string, number or boolean at a path in Body as text, and whether the path holds such a value.
func (o *Object) Text(path fields.Path) (string, bool) {
	d := acquireDecoder()
	defer d.release()
	d.open(o.Body)
	for _, key := range path {
		if !d.seek(key) {
			return "", false
		}
	}
	switch d.peek() {
	case '"':
		return d.internedText(), true
	case '0', 't', 'f':
		return d.intern(d.raw()), true
	}
	return "", false
}

// seek enters the next JSON object and advances to the value of a key. It reports whether the key exists.
func (d *decoder) seek(want string) bool {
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

// Differs reports whether two states of an object differ in the given fields. It also returns true if exactly one of
// them is nil, or if a missing Body makes the comparison impossible.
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
	d := acquireDecoder()
	defer d.release()
	d.open(a.Body)
	d.project(&d.scanner, in)
	middle := len(d.out)
	d.open(b.Body)
	d.project(&d.scanner, in)
	return !bytes.Equal(d.out[:middle], d.out[middle:])
}

// WithoutBody returns a shallow copy that has no Body.
func (o *Object) WithoutBody() *Object {
	light := *o
	light.Body = nil
	return &light
}

// Share saves memory by pointing the fields of o at those of an earlier state wherever the two are equal. It modifies
// o, so it may be called only on a newly decoded object that no other goroutine has seen.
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
