package kube

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// maxImplicitKey is a little less than the 1024 characters within which YAML requires the colon after a key.
const maxImplicitKey = 1000

// applyBody rewrites compact JSON so that YAML reads the same values from it. The API server parses the body of a
// server-side apply as YAML, which folds or rejects some characters that JSON allows, and limits the length of a key.
func applyBody(data []byte) []byte {
	out := make([]byte, 0, len(data))
	// start is the position in out of the quote that opens the current string, or -1 outside a string.
	start := -1
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '\\':
			i++
			out = append(out, b, data[i])
		case b == '"' && start < 0:
			start = len(out)
			out = append(out, b)
		case b == '"':
			if isKey := i+1 < len(data) && data[i+1] == ':'; isKey && len(out)-start > maxImplicitKey {
				out = slices.Insert(out, start, '?', ' ')
			}
			start = -1
			out = append(out, b)
		case b < '\x7f':
			out = append(out, b)
		default:
			r, size := utf8.DecodeRune(data[i:])
			if needsEscape(r) {
				out = fmt.Appendf(out, `\u%04x`, r)
			} else {
				out = append(out, data[i:i+size]...)
			}
			i += size - 1
		}
	}
	return out
}

// needsEscape reports whether YAML takes a character from DEL upwards for a line break, or
// for one that is not printable.
func needsEscape(r rune) bool {
	return r <= '\u009f' || r == '\u2028' || r == '\u2029' || r == '\ufeff' || r == '\ufffe' || r == '\uffff'
}
