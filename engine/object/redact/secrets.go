package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules"
)

const (
	// minInMessage is the length in bytes below which a value would match inside ordinary words, so it counts as a part.
	minInMessage = 4
	// minInStatus is the length from which a value is always redacted in a status. A shorter one may equal a name
	// that the status reports on purpose, so it depends on its context: see hides.
	minInStatus = 12
	// maxIndexed is the length above which the encodings of a value are not kept, since they take five times its memory.
	maxIndexed = 4 << 10
)

// Secrets collects the Secret values that one pass has read, and removes them from the texts that leave the pass.
// The zero value is ready to use. It is not safe for concurrent use.
type Secrets struct {
	// newTexts, newParts and newData (base64, as in a Secret) have been added but not indexed. Indexing waits for
	// the first text to redact, because most passes produce none.
	newTexts, newParts []string
	newData            []map[string]any

	// values holds every indexed value, and encodings every form in which one of them may appear in a text.
	values    map[string]origin
	encodings map[string]encoding
	// lengths maps the first minInMessage bytes of an encoding to the lengths of all encodings that start with them.
	// It lets a text be scanned once, however many values there are.
	lengths map[string][]int
	// long holds the values that are longer than maxIndexed.
	long []string

	// rule and object are set by SetPublic. publicText is their text, computed on first use.
	rule       *rules.Rule
	object     any
	publicText string
}

// origin is a set of flags that says where a pass has seen a value.
type origin uint8

const (
	inSecret origin = 1 << iota
	inExpression
	// asPart marks a number, a map key or a very short value. It is not searched for inside other words.
	asPart
	// extracted marks a value that an expression has read out of a Secret. The rule may have sent it to a server
	// that echoes it.
	extracted = inSecret | inExpression
)

// encoding describes one form of a value, such as its base64 or URL-escaped form.
type encoding struct {
	// length is that of the encoded form or of the value itself, whichever is shorter.
	length int
	origin origin
}

// Snapshot holds the values that one pass has collected. A later pass that repeats an HTTP request restores it,
// because that pass may not read the same Secrets.
type Snapshot struct {
	values map[string]origin
}

// Add registers a value that an expression has read from a Secret or derived from one.
func (s *Secrets) Add(text string) { s.newTexts = append(s.newTexts, text) }

// AddPart registers a number or a map key that an expression has derived from a Secret.
func (s *Secrets) AddPart(text string) { s.newParts = append(s.newParts, text) }

// AddData registers every value in the data field of a Secret.
func (s *Secrets) AddData(secret map[string]any) {
	if data, ok := secret["data"].(map[string]any); ok {
		s.newData = append(s.newData, data)
	}
}

// SetPublic names the rule and the watched object. A short value that also appears in either is not redacted in a
// status: a database user, for example, often has the name of the object.
func (s *Secrets) SetPublic(rule *rules.Rule, object any) {
	s.rule = rule
	s.object = object
}

// Snapshot returns the collected values. It shares memory with s, so it also gains those that s indexes later.
func (s *Secrets) Snapshot() Snapshot {
	s.index()
	return Snapshot{values: s.values}
}

// Restore registers the values of a snapshot.
func (s *Secrets) Restore(snapshot Snapshot) {
	for value, from := range snapshot.values {
		s.indexValue(value, from)
	}
}

// Text redacts an error, or any other text that may quote what a server or a library was given. It also finds pieces
// of values, for which it reads all of them, so it is the slowest of these methods.
func (s *Secrets) Text(text string) string { return s.replacePieces(s.Values(text)) }

// Values redacts the whole values in a text that the rule or the engine has put together.
func (s *Secrets) Values(text string) string { return s.replace(text, minInMessage) }

// Field redacts one name, key or string of an object.
func (s *Secrets) Field(text string) string {
	s.index()
	if s.values[text]&asPart != 0 && !containsWord(s.public(), text) {
		return Placeholder
	}
	return s.Values(text)
}

// StatusText redacts one string of a status or a condition.
func (s *Secrets) StatusText(text string) string { return s.replace(text, minInStatus) }

// Status redacts every string in a rendered status. It does not modify its argument.
func (s *Secrets) Status(value any) any {
	if s.newTexts == nil && s.newData == nil && s.encodings == nil {
		return value
	}
	switch value := value.(type) {
	case string:
		return s.StatusText(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.Status(item)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = s.Status(entry)
		}
		return entries
	}
	return value
}

// index makes the values that were added since its last call searchable.
func (s *Secrets) index() {
	for _, data := range s.newData {
		for _, value := range data {
			text, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
				text = string(decoded)
			}
			s.indexValue(text, inSecret)
		}
	}
	for _, text := range s.newTexts {
		s.indexValue(text, inExpression)
	}
	for _, text := range s.newParts {
		s.indexValue(text, asPart)
	}
	s.newTexts, s.newParts, s.newData = nil, nil, nil
}

func (s *Secrets) indexValue(value string, from origin) {
	if len(value) < minInMessage {
		from = asPart
	}
	if value == "" || s.values[value]&from == from {
		return
	}
	if s.values == nil {
		s.values = map[string]origin{}
		s.encodings = map[string]encoding{}
		s.lengths = map[string][]int{}
	}
	if len(value) > maxIndexed && s.values[value] == 0 {
		s.long = append(s.long, value)
	}
	s.values[value] |= from
	if from == asPart || len(value) > maxIndexed {
		return
	}
	for _, text := range encodingsOf(value) {
		if len(text) < minInMessage {
			continue
		}
		known := s.encodings[text]
		s.encodings[text] = encoding{length: max(known.length, min(len(value), len(text))), origin: known.origin | from}
		if prefix := text[:minInMessage]; !slices.Contains(s.lengths[prefix], len(text)) {
			s.lengths[prefix] = append(s.lengths[prefix], len(text))
		}
	}
}

// encodingsOf lists the forms in which servers and libraries echo a value.
func encodingsOf(value string) []string {
	quoted := strconv.Quote(value)
	asJSON, _ := json.Marshal(value) // A string always encodes.
	return []string{
		value, strings.TrimSpace(value), quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1]),
		base64.StdEncoding.EncodeToString([]byte(value)), url.QueryEscape(value), url.PathEscape(value),
	}
}

// replace puts the Placeholder in place of each Secret value in a text. Values that overlap get a single one.
func (s *Secrets) replace(text string, minLength int) string {
	s.index()
	if s.encodings == nil {
		return text
	}
	text = s.replaceLong(text)
	var out strings.Builder
	done := 0 // text[:done] has been copied or replaced.
	for i := 0; i+minInMessage <= len(text); i++ {
		for _, length := range s.lengths[text[i:i+minInMessage]] {
			end := i + length
			if end <= done || end > len(text) || !s.hides(text[i:end], text, minLength) {
				continue
			}
			if i >= done {
				out.WriteString(text[done:i] + Placeholder)
			}
			done = end
		}
	}
	return out.String() + text[done:]
}

// replaceLong redacts the values that are too long to index. Few texts are long enough to hold one.
func (s *Secrets) replaceLong(text string) string {
	for _, value := range s.long {
		if len(strings.TrimSpace(value)) > len(text) {
			continue
		}
		for _, encoded := range encodingsOf(value) {
			if len(encoded) >= minInMessage {
				text = strings.ReplaceAll(text, encoded, Placeholder)
			}
		}
	}
	return text
}

// hides reports whether a part of a text must be redacted. A Secret value of at least minLength always is.
// A shorter one may be in the text by coincidence. It is redacted only if it is not public, and if an expression
// has extracted it or the text contains a space, a quote or an equals sign, as a name or an address never does.
func (s *Secrets) hides(part, text string, minLength int) bool {
	match, found := s.encodings[part]
	if !found || match.length >= minLength {
		return found
	}
	likelyLeak := match.origin == extracted || strings.ContainsAny(text, " \t\n\"=")
	return likelyLeak && !strings.Contains(s.public(), part)
}

// public returns the rule's text, and the fields that the rule reads of the watched object. The object's status does
// not count, because an earlier pass may have leaked a value there, and neither does the data of a Secret.
func (s *Secrets) public() string {
	if s.publicText == "" && s.rule != nil {
		object := merge.CopyMap(s.rule.Reads.Object.Project(s.object))
		delete(object, "status")
		if merge.ScalarAt(s.object, "kind") == "Secret" {
			delete(object, "data")
		}
		text, _ := json.Marshal(object) // It was decoded from JSON, so it encodes.
		s.publicText = s.rule.Text + "\n" + string(text)
	}
	return s.publicText
}
