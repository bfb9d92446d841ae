package rules

import (
	"strconv"

	"go.yaml.in/yaml/v3"
)

func (n *node) isPlainScalar() bool {
	const other = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle
	return n.style&other == 0 && n.jsonType() != "array" && n.jsonType() != "object"
}

// content gives the place of a scalar's first character, past its anchor, its
// tag, and its opening quote or block header.
func (n *node) content() place {
	p := n.at
	for p.char() == '&' || p.char() == '!' {
		p = p.skip(func(char rune) bool { return !isBlank(char) }).skip(isBlank)
	}
	switch {
	case n.style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return p.skip(func(char rune) bool { return !isBreak(char) })
	case n.style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		p.index++
	}
	return p
}

// within gives the place of a byte of a scalar's value. YAML folds and indents
// only blanks, so the nth other character of the value is the nth in the file.
func (n *node) within(offset int) place {
	offset = min(max(offset, 0), len(n.raw))
	before := 0
	for _, char := range n.raw[:offset] {
		if !isBlank(char) {
			before++
		}
	}
	more := false
	for _, char := range n.raw[offset:] {
		if more = !isBlank(char); more {
			break
		}
	}
	p := n.content()
	for p.index < len(p.text.chars) && (before > 0 || more) {
		char, width := n.decodeAt(p)
		if !isBlank(char) {
			if before == 0 {
				break
			}
			before--
		}
		p.index += width
	}
	p.index = min(p.index, len(p.text.chars))
	return p
}

// decodeAt tells a blank from any other character at a place in a scalar, and
// gives how many characters of the file it takes.
func (n *node) decodeAt(p place) (char rune, width int) {
	char = p.char()
	if char == '\'' && n.style&yaml.SingleQuotedStyle != 0 {
		return char, 2
	}
	if char != '\\' || n.style&yaml.DoubleQuotedStyle == 0 {
		return char, 1
	}
	var digits int
	switch char = p.text.char(p.index + 1); char {
	case 'n', 'r', 't', 'N', 'L', 'P':
		return ' ', 2
	case 'x':
		digits = 2
	case 'u':
		digits = 4
	case 'U':
		digits = 8
	default:
		return char, 2
	}
	code, _ := strconv.ParseInt(string(p.text.chars[p.index+2:p.index+2+digits]), 16, 32)
	return rune(code), 2 + digits
}

// cutByComment reports whether an unquoted scalar ends at a " #" on its line.
func (n *node) cutByComment() bool {
	return n.isPlainScalar() && n.within(len(n.raw)).skip(func(char rune) bool { return char == ' ' || char == '\t' }).char() == '#'
}
