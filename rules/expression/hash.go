package expression

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// Hash returns 16 hexadecimal digits that are the same for equal values.
// Its output must never change: rules put it in names and Pod templates.
func Hash(v any) string {
	sum := sha256.Sum256(appendCanonical(make([]byte, 0, 1024), v))
	return hex.EncodeToString(sum[:8])
}

// appendCanonical writes equal values, and no others, as equal bytes.
func appendCanonical(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "null;"...)
	case string:
		return append(appendSize(b, 's', len(v)), v...)
	case []any:
		b = appendSize(b, 'l', len(v))
		for _, item := range v {
			b = appendCanonical(b, item)
		}
		return b
	case map[string]any:
		b = appendSize(b, 'm', len(v))
		for _, key := range appendSortedKeys(make([]string, 0, 16), v) {
			b = appendCanonical(append(appendSize(b, 's', len(key)), key...), v[key])
		}
		return b
	}
	text, _ := scalarText(v) // a number or a boolean
	return append(append(b, text...), ';')
}

func appendSize(b []byte, tag byte, size int) []byte {
	return append(strconv.AppendInt(append(b, tag), int64(size), 10), ':')
}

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
	return strings.TrimPrefix(name+"-"+Hash(joined)[:suffix], "-")
}
