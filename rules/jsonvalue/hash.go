package jsonvalue

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
)

// Hash returns 16 hexadecimal digits that are the same for equal values.
//
// Its output must never change. Rules put it in object names and Pod templates, so a different hash after an upgrade
// would recreate those objects and restart those Pods.
func Hash(v any) string {
	sum := sha256.Sum256(AppendCanonical(make([]byte, 0, 1024), v))
	return hex.EncodeToString(sum[:8])
}

// AppendCanonical appends the encoding of v that Hash is computed from. Two values have the same encoding if and only
// if they are Equal.
func AppendCanonical(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "null;"...)
	case string:
		return appendString(b, v)
	case []any:
		b = appendHeader(b, 'l', len(v))
		for _, item := range v {
			b = AppendCanonical(b, item)
		}
		return b
	case map[string]any:
		b = appendHeader(b, 'm', len(v))
		for _, key := range sortKeysInto(make([]string, 0, 16), v) {
			b = AppendCanonical(appendString(b, key), v[key])
		}
		return b
	}
	text, _ := FormatScalar(v) // Only numbers and booleans are left, and those cannot fail.
	return append(append(b, text...), ';')
}

func appendString(b []byte, s string) []byte { return append(appendHeader(b, 's', len(s)), s...) }

// appendHeader appends the type tag and the length that precede a string, a list or a map, such as "l2:".
func appendHeader(b []byte, tag byte, length int) []byte {
	return append(strconv.AppendInt(append(b, tag), int64(length), 10), ':')
}
