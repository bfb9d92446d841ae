package redact

import (
	"slices"
	"strings"

	"windvane.dev/windvane/rules/fields"
)

// Path returns as much of a path without list items as may be shown. A key inside a secret field, or one that the rule
// computes beside a Secret value, may itself come from a Secret, and perhaps from one that no pass has read.
func (m Mask) Path(path fields.Path) (shown fields.Path) {
	for _, key := range path {
		for items := m.Item(); len(items.paths) > 0 && !m.HidesAll(); items = items.Item() {
			m.paths = slices.Concat(m.paths, items.paths)
		}
		isComputed := func(secret []string) bool { return strings.Contains(secret[0], "${") }
		if m.HidesAll() || slices.ContainsFunc(m.paths, isComputed) {
			break
		}
		shown = append(shown, m.Text(key))
		m = m.Key(key)
	}
	return shown
}
