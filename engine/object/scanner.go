package object

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// StreamOptions returns the options for a jsontext.Decoder that reads from an API server. They are lenient because a
// field that stores raw JSON may repeat a key or contain invalid UTF-8, and one such object must not break a watch.
func StreamOptions() []jsontext.Options {
	return []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
}

// scanner reads JSON. It remembers its first error and reads nothing after it, so callers check err once at the end.
// The bytes that a method returns are valid only until the next call.
type scanner struct {
	// in is the current input: either the caller's stream, or own.
	in      *jsontext.Decoder
	err     error
	scratch []byte

	// own and source are reused by open, to read a byte slice without allocating.
	own     jsontext.Decoder
	source  bytes.Buffer
	options []jsontext.Options
}

// open starts reading data, which it neither copies nor modifies.
func (s *scanner) open(data []byte) {
	if s.options == nil {
		s.options = StreamOptions()
	}
	s.source = *bytes.NewBuffer(data)
	s.own.Reset(&s.source, s.options...)
	s.in, s.err = &s.own, nil
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// peek returns the kind of the next value, or 0 after an error.
func (s *scanner) peek() jsontext.Kind {
	if s.err != nil {
		return 0
	}
	kind := s.in.PeekKind()
	if kind == 0 {
		s.token() // PeekKind has failed, and the next read returns its error.
	}
	return kind
}

// token consumes one token.
func (s *scanner) token() {
	if s.err == nil {
		_, s.err = s.in.ReadToken()
	}
}

// raw consumes the next value, of any kind, and returns its JSON.
func (s *scanner) raw() (value []byte) {
	if s.err == nil {
		value, s.err = s.in.ReadValue()
	}
	return value
}

// expect reports whether the next value is of the wanted kind. If not, it consumes the value, and records an error
// unless the value is null.
func (s *scanner) expect(want jsontext.Kind) bool {
	got := s.peek()
	if got != want {
		s.raw()
		if got != 'n' {
			s.fail(fmt.Errorf("%s: found %v, expected %v", s.in.StackPointer(), got, want))
		}
	}
	return got == want
}

// text reads a string. It treats null as an empty string.
func (s *scanner) text() []byte {
	if !s.expect('"') {
		return nil
	}
	return s.unquote(s.raw())
}

func (s *scanner) unquote(quoted []byte) []byte {
	if len(quoted) < 2 {
		return nil
	}
	if needsNoUnescaping(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	// The only possible error is invalid UTF-8, which AppendUnquote has replaced with U+FFFD.
	s.scratch, _ = jsontext.AppendUnquote(s.scratch[:0], quoted)
	return s.scratch
}

// needsNoUnescaping reports whether the value of a JSON string is exactly the bytes between its quotes.
func needsNoUnescaping(quoted []byte) bool {
	return bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted)
}

// keys yields the keys of a JSON object. The caller must consume each key's value.
func (s *scanner) keys() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := s.enter('{'); more && s.hasMore('}'); {
			more = yield(s.unquote(s.raw()))
		}
	}
}

// items yields once for each element of a JSON array. The caller must consume the element.
func (s *scanner) items() func(func() bool) {
	return func(yield func() bool) {
		for more := s.enter('['); more && s.hasMore(']'); {
			more = yield()
		}
	}
}

// enter consumes an opening bracket, and reports whether there was one.
func (s *scanner) enter(open jsontext.Kind) bool {
	if !s.expect(open) {
		return false
	}
	s.token()
	return true
}

// hasMore reports whether another element precedes the closing bracket. If not, it consumes the bracket.
func (s *scanner) hasMore(closing jsontext.Kind) bool {
	if s.peek() != closing {
		return s.err == nil
	}
	s.token()
	return false
}

// interner makes equal strings share memory. It is a fixed-size hash table in which a collision evicts the older
// string, so it never needs cleaning.
type interner struct {
	seed  maphash.Seed
	slots [512]string
}

// maxInterned is the length of the longest string that is interned. It is large enough for a typical fieldsV1, which is
// the same for all the children of one action.
const maxInterned = 4096

func (n *interner) intern(text []byte) string {
	if len(text) == 0 || len(text) > maxInterned {
		return string(text)
	}
	slot := &n.slots[maphash.Bytes(n.seed, text)%uint64(len(n.slots))]
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}
