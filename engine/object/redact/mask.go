package redact

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
)

// Mask hides the Secret values at and below one position in an object. [Secrets] alone is not enough for a diff: it
// knows only the current values, and not the short ones. So a Mask also hides every field to which a rule writes a
// Secret value, whatever that field holds.
type Mask struct {
	// Text redacts the strings and map keys outside the secret fields. It must be set.
	Text func(string) string
	// paths lead from this position to the secret fields. An empty path makes everything here secret.
	paths [][]string
}

// ObjectMask returns the mask for an object of a kind, given the actions that may have written to it.
func ObjectMask(kind schema.GroupVersionKind, writers []*rules.Action, text func(string) string) Mask {
	mask := Mask{Text: text}
	if IsSecret(kind) {
		mask.paths = [][]string{{"data"}, {"stringData"}}
	}
	for _, action := range writers {
		for _, path := range action.SecretPaths {
			switch {
			case len(path) == 0 || path[0] != string(action.Verb):
				// The expression is outside the manifest or patch, in a "when" for example.
			case action.Patch != nil && action.Patch.Operations:
				// A JSON Patch can put the value anywhere.
				mask.paths = append(mask.paths, nil)
			default:
				mask.paths = append(mask.paths, path[1:])
			}
		}
	}
	return mask
}

// HidesAll reports whether everything at this position is secret.
func (m Mask) HidesAll() bool {
	return slices.ContainsFunc(m.paths, func(path []string) bool { return len(path) == 0 })
}

// Key returns the mask for one entry of a map. A key that the rule computes with ${} matches every name.
func (m Mask) Key(name string) Mask {
	return m.descend(func(step string) bool { return step == name || strings.Contains(step, "${") })
}

// Item returns the mask for the items of a list. All items share one mask, because an item's index in the rule need
// not be its index in the object: nil items are dropped, and lists are merged.
func (m Mask) Item() Mask {
	return m.descend(func(step string) bool {
		_, err := strconv.Atoi(step)
		return err == nil
	})
}

// descend returns the mask one level down, made of the paths whose first step matches.
func (m Mask) descend(matches func(step string) bool) Mask {
	if m.HidesAll() {
		return m
	}
	next := Mask{Text: m.Text}
	for _, path := range m.paths {
		if matches(path[0]) {
			next.paths = append(next.paths, path[1:])
		}
	}
	return next
}

// Hide returns a copy of a value with nothing secret in it.
func (m Mask) Hide(value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[m.Text(key)] = m.Key(key).Hide(entry)
		}
		return entries
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = m.Item().Hide(item)
		}
		return items
	}
	if m.HidesAll() {
		return Placeholder
	}
	if text, isText := value.(string); isText {
		return m.Text(text)
	}
	return value
}
