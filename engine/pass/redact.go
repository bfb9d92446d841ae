package pass

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// Redacted stands for a Secret's value.
	Redacted = "(redacted)"
	// Shorter values cannot be told from the words of a message, or from the names in a status.
	minInMessage, minInStatus = 4, 12
)

var secretKind = schema.GroupKind{Kind: "Secret"}

// secrets holds the Secret values that a pass has met. Every text that leaves the pass goes through redact.
type secrets struct {
	// texts and data, which holds base64, have not been looked at: most passes have nothing to redact.
	texts []string
	data  []map[string]any
	known map[string]bool
	// forms gives, for each spelling, its length or that of its value, whichever is less.
	forms map[string]int
	// lengths lists those of the spellings that begin with some bytes, so that a text is read only once.
	lengths map[string][]int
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
			s.add(encoded)
		}
	}
	for _, secret := range s.texts {
		if len(secret) < minInMessage || s.known[secret] {
			continue
		}
		put(&s.known, secret, true)
		for _, form := range spellings(secret) {
			if len(form) < minInMessage {
				continue
			}
			put(&s.forms, form, max(s.forms[form], min(len(secret), len(form))))
			if head := form[:minInMessage]; !slices.Contains(s.lengths[head], len(form)) {
				put(&s.lengths, head, append(s.lengths[head], len(form)))
			}
		}
	}
	s.texts, s.data = nil, nil
}

func (s *secrets) redact(text string) string { return s.redactFrom(minInMessage, text) }

// redactFrom replaces each stretch of a text that values of at least some length cover.
func (s *secrets) redactFrom(shortest int, text string) string {
	if s.index(); s.forms == nil {
		return text
	}
	var out strings.Builder
	covered := 0
	for i := 0; i+minInMessage <= len(text); i++ {
		for _, length := range s.lengths[text[i:i+minInMessage]] {
			if end := i + length; end > covered && end <= len(text) && s.forms[text[i:end]] >= shortest {
				if i >= covered {
					out.WriteString(text[covered:i] + Redacted)
				}
				covered = end
			}
		}
	}
	return out.String() + text[covered:]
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
		if len(value) >= minInStatus {
			return s.redactFrom(minInStatus, value)
		}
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
