package object

import (
	"bytes"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"windvane.dev/windvane/rules/fields"
)

// writer builds canonical JSON: it is compact, has sorted keys, and has one spelling for each string and number. Two
// Bodies can therefore be compared with bytes.Equal.
type writer struct {
	out []byte
	// members is a stack of the members of the JSON objects that are still open.
	members []member
	scratch []byte
}

// member holds the offsets in writer.out of one `"key":value,`.
type member struct {
	start, value, end int
}

// objectStart records where an open JSON object begins, in writer.out and in writer.members.
type objectStart struct {
	start, firstMember int
}

func (w *writer) reset() {
	w.out, w.members = w.out[:0], w.members[:0]
}

func (w *writer) openObject() objectStart {
	w.out = append(w.out, '{')
	return objectStart{start: len(w.out), firstMember: len(w.members)}
}

// key starts a member. After writing the value, call endMember to keep the member or dropMember to discard it.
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

// closeObject ends a JSON object, and sorts its members if they are out of order.
func (w *writer) closeObject(o objectStart) {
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

// compare orders two members by key.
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

// close writes a closing bracket, replacing the trailing comma if there is one.
func (w *writer) close(bracket byte) {
	w.out = append(bytes.TrimSuffix(w.out, []byte{','}), bracket)
}

func (w *writer) quote(text []byte) {
	// The only possible error is invalid UTF-8, which AppendQuote has replaced with U+FFFD.
	w.out, _ = jsontext.AppendQuote(w.out, text)
}

// project copies the part of the scanner's next value that the set selects.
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
		if quoted := s.raw(); needsNoUnescaping(quoted) {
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

// projectMember copies the member whose key was just read, or skips it if the set is nil.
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

// parseNumber returns an integer, with exact set, if the number is whole and fits an int64. Otherwise it returns the
// nearest finite float.
func parseNumber(literal []byte) (integer int64, fraction float64, exact bool) {
	if integer, err := strconv.ParseInt(string(literal), 10, 64); err == nil {
		return integer, 0, true
	}
	// The scanner has checked the syntax, so the only possible error is overflow, which is clamped below.
	fraction, _ = strconv.ParseFloat(string(literal), 64)
	if fraction == math.Trunc(fraction) && math.Abs(fraction) < math.MaxInt64 {
		return int64(fraction), 0, true
	}
	return 0, max(-math.MaxFloat64, min(fraction, math.MaxFloat64)), false
}
