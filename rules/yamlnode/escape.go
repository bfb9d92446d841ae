package yamlnode

import (
	"bytes"
	"fmt"
	"regexp"
)

// invisible matches the characters that JSON may hold as they are, and that Read refuses, or takes for a line break or
// for a mistyped space.
var invisible = regexp.MustCompile(`[\x7f-\x{a0}\x{ad}\x{1680}\x{2000}-\x{200f}\x{2028}-\x{202f}\x{205f}-\x{206f}` +
	`\x{3000}\x{feff}\x{fffe}\x{ffff}]`)

// EscapeJSON returns equal JSON that a YAML parser reads as the same value.
func EscapeJSON(data []byte) []byte {
	return invisible.ReplaceAllFunc(data, func(char []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0])
	})
}
