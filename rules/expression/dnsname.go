package expression

import (
	"strings"

	"windvane.dev/windvane/rules/jsonvalue"
)

// DNSName joins the parts with hyphens into a valid RFC 1123 label. If the name has to be truncated or sanitized, a
// hash of the original is appended so that different inputs stay distinct.
//
// Its output must never change, because rules use it to name their children.
func DNSName(parts ...string) string {
	const (
		maxLength  = 63
		hashLength = 8
	)
	joined := strings.Join(parts, "-")
	name := strings.Trim(strings.Map(func(r rune) rune {
		switch {
		case r >= 'a' && r <= 'z', r >= '0' && r <= '9':
			return r
		case r >= 'A' && r <= 'Z':
			return r - 'A' + 'a'
		}
		return '-'
	}, joined), "-")
	if name == joined && name != "" && len(name) <= maxLength {
		return name
	}
	name = strings.TrimRight(name[:min(len(name), maxLength-hashLength-1)], "-")
	return strings.TrimPrefix(name+"-"+jsonvalue.Hash(joined)[:hashLength], "-")
}
