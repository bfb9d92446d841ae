package pass

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
)

const (
	// Redacted stands for a Secret's value.
	Redacted = "(redacted)"
	// Shorter values cannot be told from the words of a message, or by their length alone from the names in a status.
	minInMessage, minInStatus = 4, 12
)

var secretKind = schema.GroupKind{Kind: "Secret"}

// secrets holds the Secret values that a pass has met. Every text that leaves the pass goes through redact.
type secrets struct {
	// texts and data, which holds base64, have not been looked at: most passes have nothing to redact.
	texts []string
	data  []map[string]any
	known map[string]origin
	// rule and object hold what is no secret. public is their text, once it is needed.
	rule   *rules.Rule
	object any
	public string
	forms  map[string]form
	// lengths lists those of the spellings that begin with some bytes, so that a text is read only once.
	lengths map[string][]int
}

// origin says how a pass has met a value.
type origin uint8

const (
	inSecret origin = 1 << iota
	inExpression
	// taken is a value that the rule has taken out of a Secret, and so may have sent to someone who echoes it.
	taken = inSecret | inExpression
)

// form is one spelling of a value.
type form struct {
	// length is its own or that of its value, whichever is less.
	length int
	origin origin
}

func (s *secrets) add(text string) { s.texts = append(s.texts, text) }

func (s *secrets) addData(secret map[string]any) {
	if data, ok := secret["data"].(map[string]any); ok {
		s.data = append(s.data, data)
	}
}

// index takes in the values that were added since it last ran.
func (s *secrets) index() {
	for _, data := range s.data {
		for _, value := range data {
			encoded, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
				encoded = string(decoded)
			}
			s.learn(encoded, inSecret)
		}
	}
	for _, text := range s.texts {
		s.learn(text, inExpression)
	}
	s.texts, s.data = nil, nil
}

func (s *secrets) learn(secret string, from origin) {
	if len(secret) < minInMessage || s.known[secret]&from == from {
		return
	}
	put(&s.known, secret, s.known[secret]|from)
	for _, text := range spellings(secret) {
		if len(text) < minInMessage {
			continue
		}
		put(&s.forms, text, form{max(s.forms[text].length, min(len(secret), len(text))), s.forms[text].origin | from})
		if head := text[:minInMessage]; !slices.Contains(s.lengths[head], len(text)) {
			put(&s.lengths, head, append(s.lengths[head], len(text)))
		}
	}
}

func (s *secrets) redact(text string) string { return s.redactFrom(minInMessage, text) }

// redactFrom replaces each stretch of a text that values cover. One below some length counts only if it is
// not public, and the text is more than a name or an address, or the rule has taken the value out of its Secret.
func (s *secrets) redactFrom(shortest int, text string) string {
	if s.index(); s.forms == nil {
		return text
	}
	hides := func(part string) bool {
		f, found := s.forms[part]
		return f.length >= shortest || found && (f.origin == taken || strings.ContainsAny(text, " \t\n\"=")) && !s.isPublic(part)
	}
	var out strings.Builder
	covered := 0
	for i := 0; i+minInMessage <= len(text); i++ {
		for _, length := range s.lengths[text[i:i+minInMessage]] {
			if end := i + length; end > covered && end <= len(text) && hides(text[i:end]) {
				if i >= covered {
					out.WriteString(text[covered:i] + Redacted)
				}
				covered = end
			}
		}
	}
	return out.String() + text[covered:]
}

// isPublic reports whether the rule's text has a value, or what it reads of the object outside its status.
// A user name is often the object's name too.
func (s *secrets) isPublic(value string) bool {
	if s.public == "" {
		object := copyOf(s.rule.Reads.Object.Project(s.object))
		delete(object, "status")
		text, _ := json.Marshal(object) // It came from JSON.
		s.public = s.rule.Text + "\n" + string(text)
	}
	return strings.Contains(s.public, value)
}

// spellings lists the forms in which servers and libraries echo a value.
func spellings(secret string) []string {
	quoted := strconv.Quote(secret)
	asJSON, _ := json.Marshal(secret) // A string always encodes.
	return []string{
		secret, strings.TrimSpace(secret), quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1]),
		base64.StdEncoding.EncodeToString([]byte(secret)), url.QueryEscape(secret), url.PathEscape(secret),
	}
}

// redactValue redacts the strings of a status.
func (s *secrets) redactValue(value any) any {
	if s.texts == nil && s.data == nil && s.forms == nil {
		return value
	}
	switch value := value.(type) {
	case string:
		return s.redactFrom(minInStatus, value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.redactValue(item)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = s.redactValue(entry)
		}
		return entries
	}
	return value
}
