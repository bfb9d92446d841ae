package object

import (
	"bytes"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"windvane.dev/windvane/rules/fields"
)

// writer builds canonical JSON: compact, with sorted keys, and with one spelling
// for each string and number. Equal values thus give equal bytes.
type writer struct {
	out     []byte
	members []member // of the objects that are open
	scratch []byte
}

// member is the place in out of one `"key":value,`.
type member struct {
	start, value, end int
}

// opened is what closeObject needs to know of an object's beginning.
type opened struct {
	start, firstMember int
}

func (w *writer) reset() {
	w.out, w.members = w.out[:0], w.members[:0]
}

func (w *writer) openObject() opened {
	w.out = append(w.out, '{')
	return opened{len(w.out), len(w.members)}
}

// key begins a member, which endMember or dropMember ends.
func (w *writer) key(key []byte) {
	start := len(w.out)
	w.quote(key)
	w.out = append(w.out, ':')
	w.members = append(w.members, member{start: start, value: len(w.out)})
}

func (w *writer) endMember() {
	w.out = append(w.out, ',')
	w.members[len(w.members)-1].end = len(w.out)
}

func (w *writer) dropMember() {
	last := len(w.members) - 1
	w.out, w.members = w.out[:w.members[last].start], w.members[:last]
}

func (w *writer) textMember(key, value string) {
	w.key([]byte(key))
	w.quote([]byte(value))
	w.endMember()
}

func (w *writer) closeObject(o opened) {
	members := w.members[o.firstMember:]
	for i := 1; i < len(members); i++ {
		if w.compare(members[i-1], members[i]) >= 0 {
			w.reorder(o.start, members)
			break
		}
	}
	w.members = w.members[:o.firstMember]
	w.close('}')
}

func (w *writer) compare(a, b member) int {
	return bytes.Compare(w.out[a.start:a.value], w.out[b.start:b.value])
}

func (w *writer) reorder(start int, members []member) {
	w.scratch = w.scratch[:0]
	for _, m := range sortKeepingLast(members, w.compare) {
		w.scratch = append(w.scratch, w.out[m.start:m.end]...)
	}
	w.out = append(w.out[:start], w.scratch...)
}

// close puts a bracket in the place of the last comma.
func (w *writer) close(bracket byte) {
	w.out = append(bytes.TrimSuffix(w.out, []byte{','}), bracket)
}

func (w *writer) quote(text []byte) {
	// The one possible error is broken UTF-8, which has been replaced.
	w.out, _ = jsontext.AppendQuote(w.out, text)
}

// project copies the part of the next value that the set holds.
func (w *writer) project(s *scanner, set *fields.Set) {
	switch s.peek() {
	case '{':
		o := w.openObject()
		for key := range s.keys() {
			w.projectMember(s, key, set.Child(string(key)))
		}
		w.closeObject(o)
	case '[':
		w.out = append(w.out, '[')
		for range s.items() {
			w.project(s, set)
			w.out = append(w.out, ',')
		}
		w.close(']')
	case '"':
		if quoted := s.raw(); plain(quoted) {
			w.out = append(w.out, quoted...)
		} else {
			w.quote(s.unquote(quoted))
		}
	case '0':
		w.number(s.raw())
	default:
		w.out = append(w.out, s.raw()...)
	}
}

// projectMember copies or skips the value of a key that was just read.
func (w *writer) projectMember(s *scanner, key []byte, set *fields.Set) {
	if set == nil {
		s.raw()
		return
	}
	w.key(key)
	w.project(s, set)
	w.endMember()
}

func (w *writer) number(literal []byte) {
	if integer, fraction, exact := parseNumber(literal); exact {
		w.out = strconv.AppendInt(w.out, integer, 10)
	} else {
		w.out = jsontext.AppendFloat(w.out, fraction, 64)
	}
}

// parseNumber gives an integer if the number is whole and fits, and otherwise the nearest finite float.
func parseNumber(literal []byte) (integer int64, fraction float64, exact bool) {
	if integer, err := strconv.ParseInt(string(literal), 10, 64); err == nil {
		return integer, 0, true
	}
	// The syntax has been checked, so an error means infinity.
	fraction, _ = strconv.ParseFloat(string(literal), 64)
	if fraction == math.Trunc(fraction) && math.Abs(fraction) < math.MaxInt64 {
		return int64(fraction), 0, true
	}
	return 0, max(-math.MaxFloat64, min(fraction, math.MaxFloat64)), false
}
