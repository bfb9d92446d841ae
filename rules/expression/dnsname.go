package expression

import (
	"strings"

	"windvane.dev/windvane/rules/jsonvalue"
)

// DNSName joins the parts with hyphens into a DNS label. One that has to be cut or changed ends in a hash of the
// original. Its output must never change.
func DNSName(parts ...string) string {
	const longest, suffix = 63, 8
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
	if name == joined && name != "" && len(name) <= longest {
		return name
	}
	name = strings.TrimRight(name[:min(len(name), longest-suffix-1)], "-")
	return strings.TrimPrefix(name+"-"+jsonvalue.Hash(joined)[:suffix], "-")
}
