package yamlnode

import (
	"fmt"
	"sort"
	"strings"
)

// text is the content of a file, indexed by line.
type text struct {
	name   string
	chars  []rune
	lines  []string // with their line breaks
	starts []int    // the index in chars of each line
	// outer is the YAML string in which this text is embedded, such as a ConfigMap value. It is nil for a file.
	outer *Node
	// linesBefore and bytesBefore locate the text if it is one document of a longer file or string.
	linesBefore, bytesBefore int
	// isObject is File.Object. The text of such a document has its parsed value in object.
	isObject bool
	object   *Node
	// usedAt is set if the text is a library's, and says where the part of it that a cursor points at is used.
	usedAt *Cursor
}

func newText(name, content string, outer *Node) *text {
	t := &text{name: name, chars: []rune(content), starts: []int{0}, outer: outer}
	from := 0
	for i, char := range t.chars {
		if isBreak(char) && (char != '\r' || t.char(i+1) != '\n') {
			t.lines = append(t.lines, string(t.chars[from:i+1]))
			from = i + 1
			t.starts = append(t.starts, from)
		}
	}
	t.lines = append(t.lines, string(t.chars[from:]))
	return t
}

// isBreak reports whether the YAML parser treats a character as a line break.
func isBreak(char rune) bool {
	return char == '\n' || char == '\r' || char == '\u0085' || char == '\u2028' || char == '\u2029'
}

func isBlank(char rune) bool { return char == ' ' || char == '\t' || isBreak(char) }

// char returns the character at an index, or zero outside the text.
func (t *text) char(index int) rune {
	if index < 0 || index >= len(t.chars) {
		return 0
	}
	return t.chars[index]
}

// at returns the cursor for a line and a column, which start at 1.
func (t *text) at(line, column int) Cursor {
	line = min(max(line, 1), len(t.lines))
	return Cursor{t, min(t.starts[line-1]+column-1, len(t.chars))}
}

// line returns a line without its line break, or "" if there is no such line.
func (t *text) line(number int) string {
	if number < 1 || number > len(t.lines) {
		return ""
	}
	return strings.TrimRightFunc(t.lines[number-1], isBreak)
}

// Cursor points at one character of a file. It is cheaper than a Position, which is computed only for errors.
type Cursor struct {
	text  *text
	index int
}

func (p Cursor) line() int { return sort.SearchInts(p.text.starts, p.index+1) }

// skip returns the first cursor, from this one on, whose character does not satisfy the predicate.
func (p Cursor) skip(while func(rune) bool) Cursor {
	for p.index < len(p.text.chars) && while(p.text.chars[p.index]) {
		p.index++
	}
	return p
}

// Char returns the character at the cursor, or zero at the end of the text.
func (p Cursor) Char() rune { return p.text.char(p.index) }

// inFile translates a cursor in an embedded text to the file that contains the text.
func (p Cursor) inFile() Cursor {
	if p.text.outer == nil {
		return p
	}
	return p.text.outer.Within(p.text.bytesBefore + len(string(p.text.chars[:p.index]))).inFile()
}

// Position returns the file, line and column of the cursor.
func (p Cursor) Position() Position {
	p = p.inFile()
	line := p.line()
	return Position{
		File: p.text.name, Line: p.text.linesBefore + line, Column: p.index - p.text.starts[line-1] + 1,
		Field: p.text.object.fieldAt(p),
	}
}

// Errorf returns an error at the cursor.
func (p Cursor) Errorf(format string, args ...any) *Error {
	message := fmt.Sprintf(format, args...) + p.uses()
	p = p.inFile()
	return &Error{Position: p.Position(), Message: message, LineText: p.text.line(p.line())}
}

// Compare orders two cursors in the same document.
func (p Cursor) Compare(other Cursor) int { return p.index - other.index }
