package yamlnode

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// IsPlainScalar reports whether the value is an unquoted scalar that is not a block.
func (n *Node) IsPlainScalar() bool {
	const other = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle
	return n.style&other == 0 && n.JSONType() != "array" && n.JSONType() != "object"
}

// content returns the cursor of a scalar's first character, after any anchor, tag, opening quote or block header.
func (n *Node) content() Cursor {
	p := n.At
	for p.Char() == '&' || p.Char() == '!' {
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

// Within returns the cursor in the file for a byte offset in a scalar's value. Folding and indentation change only
// white space, so the nth non-blank character of the value is the nth non-blank character in the file.
func (n *Node) Within(offset int) Cursor {
	offset = min(max(offset, 0), len(n.Raw))
	before := 0
	for _, char := range n.Raw[:offset] {
		if !isBlank(char) {
			before++
		}
	}
	more := strings.TrimLeftFunc(n.Raw[offset:], isBlank) != ""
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

// decodeAt decodes the character or escape at a cursor in a scalar, and returns how many characters of the file it
// takes. The character is exact only as to whether it is blank.
func (n *Node) decodeAt(p Cursor) (char rune, width int) {
	char = p.Char()
	if char == '\'' && n.style&yaml.SingleQuotedStyle != 0 {
		return char, 2
	}
	if char != '\\' || n.style&yaml.DoubleQuotedStyle == 0 {
		return char, 1
	}
	char = p.text.char(p.index + 1)
	if strings.ContainsRune("nrtNLP", char) {
		return ' ', 2
	}
	digits, isHex := map[rune]int{'x': 2, 'u': 4, 'U': 8}[char]
	if !isHex {
		return char, 2
	}
	code, _ := strconv.ParseInt(string(p.text.chars[p.index+2:p.index+2+digits]), 16, 32)
	return rune(code), 2 + digits
}

// CutByComment reports whether an unquoted scalar is followed by a comment on the same line.
func (n *Node) CutByComment() bool {
	isSpace := func(char rune) bool { return char == ' ' || char == '\t' }
	return n.IsPlainScalar() && n.Within(len(n.Raw)).skip(isSpace).Char() == '#'
}

// After returns the cursor of the first non-blank character after a scalar's text.
func (n *Node) After() Cursor { return n.Within(len(n.Raw)).skip(isBlank) }

// IsComment reports whether a comment stands where an empty value would begin.
func (n *Node) IsComment() bool {
	return n.At.skip(func(char rune) bool { return char == ' ' }).Char() == '#'
}
