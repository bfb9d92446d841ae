package object

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// StreamOptions gives the options of a jsontext.Decoder for what an API server
// sends. Fields that hold raw JSON may repeat a key or hold broken UTF-8, and one
// such object must not stop a watch.
func StreamOptions() []jsontext.Options {
	return []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
}

// scanner reads JSON and keeps its first error, after which it reads nothing.
// Bytes that it gives are valid until its next call.
type scanner struct {
	in      *jsontext.Decoder
	err     error
	scratch []byte

	own     jsontext.Decoder
	source  bytes.Buffer
	options []jsontext.Options
}

// open starts on data, which it neither copies nor changes.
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

// peek gives the kind of the next value, or 0 after an error.
func (s *scanner) peek() jsontext.Kind {
	if s.err != nil {
		return 0
	}
	kind := s.in.PeekKind()
	if kind == 0 {
		s.token()
	}
	return kind
}

func (s *scanner) token() {
	if s.err == nil {
		_, s.err = s.in.ReadToken()
	}
}

// raw reads one value of any kind.
func (s *scanner) raw() (value []byte) {
	if s.err == nil {
		value, s.err = s.in.ReadValue()
	}
	return value
}

// expect reports whether a value of that kind is next. It consumes a null, and any other kind is an error.
func (s *scanner) expect(want jsontext.Kind) bool {
	got := s.peek()
	if got != want {
		if s.raw(); got != 'n' {
			s.fail(fmt.Errorf("%s: found %v, expected %v", s.in.StackPointer(), got, want))
		}
	}
	return got == want
}

// text reads a string. A null is empty.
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
	if plain(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	// The one possible error is broken UTF-8, which has been replaced.
	s.scratch, _ = jsontext.AppendUnquote(s.scratch[:0], quoted)
	return s.scratch
}

// plain reports whether a JSON string means the bytes between its quotes.
func plain(quoted []byte) bool {
	return bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted)
}

// keys yields the keys of an object. The caller reads each value.
func (s *scanner) keys() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := s.enter('{'); more && s.before('}'); {
			more = yield(s.unquote(s.raw()))
		}
	}
}

// items yields once for each item of a list, which the caller reads.
func (s *scanner) items() func(func() bool) {
	return func(yield func() bool) {
		for more := s.enter('['); more && s.before(']'); {
			more = yield()
		}
	}
}

func (s *scanner) enter(open jsontext.Kind) bool {
	if !s.expect(open) {
		return false
	}
	s.token()
	return true
}

// before reports whether there is more before the closing bracket, and consumes it if not.
func (s *scanner) before(closing jsontext.Kind) bool {
	if s.peek() != closing {
		return s.err == nil
	}
	s.token()
	return false
}

// interner shares recently seen strings. Its size is fixed, so it never needs cleaning.
type interner struct {
	seed  maphash.Seed
	slots [512]string
}

// maxInterned admits the field sets of managers, which the children of one action share.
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
