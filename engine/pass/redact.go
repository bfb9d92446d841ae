package pass

import (
	"cmp"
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
	texts []string
	// data holds the base64 values of Secrets, which are decoded only if there is something to redact.
	data []map[string]any
}

func (s *secrets) add(text string) { s.texts = append(s.texts, text) }

func (s *secrets) addData(secret map[string]any) {
	if data, ok := secret["data"].(map[string]any); ok {
		s.data = append(s.data, data)
	}
}

func (s *secrets) redact(text string) string { return s.redactFrom(minInMessage, text) }

func (s *secrets) redactFrom(shortest int, text string) string {
	for _, data := range s.data {
		for _, value := range data {
			encoded, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
				encoded = string(decoded)
			}
			s.add(encoded)
		}
	}
	s.data = nil
	var found []string
	for _, secret := range s.texts {
		if len(secret) < shortest {
			continue
		}
		for _, form := range spellings(secret) {
			if len(form) >= shortest && strings.Contains(text, form) {
				found = append(found, form)
			}
		}
	}
	// The longest first, as one value may hold another.
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, form := range slices.Compact(found) {
		text = strings.ReplaceAll(text, form, Redacted)
	}
	return text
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
	if s.texts == nil && s.data == nil {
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
