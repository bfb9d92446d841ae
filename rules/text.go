package rules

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
	// outer is the YAML string that holds this text, if it is not a file itself.
	outer *node
}

func newText(name, content string, outer *node) *text {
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

// isBreak reports whether the YAML parser counts a line at this character.
func isBreak(char rune) bool {
	return char == '\n' || char == '\r' || char == '\u0085' || char == '\u2028' || char == '\u2029'
}

func isBlank(char rune) bool { return char == ' ' || char == '\t' || isBreak(char) }

// char gives the character at an index, or zero outside the text.
func (t *text) char(index int) rune {
	if index < 0 || index >= len(t.chars) {
		return 0
	}
	return t.chars[index]
}

// at gives the place of a line and column, which count from 1.
func (t *text) at(line, column int) place {
	line = min(max(line, 1), len(t.lines))
	return place{t, min(t.starts[line-1]+column-1, len(t.chars))}
}

// line gives a line without its break, or nothing if there is no such line.
func (t *text) line(number int) string {
	if number < 1 || number > len(t.lines) {
		return ""
	}
	return strings.TrimRightFunc(t.lines[number-1], isBreak)
}

// place is one character of a text.
type place struct {
	text  *text
	index int
}

func (p place) line() int { return sort.SearchInts(p.text.starts, p.index+1) }

// skip gives the first place from p on whose character fails the test.
func (p place) skip(while func(rune) bool) place {
	for p.index < len(p.text.chars) && while(p.text.chars[p.index]) {
		p.index++
	}
	return p
}

func (p place) char() rune { return p.text.char(p.index) }

// inFile follows a place in an embedded text out to the file that holds it.
func (p place) inFile() place {
	if p.text.outer == nil {
		return p
	}
	return p.text.outer.within(len(string(p.text.chars[:p.index]))).inFile()
}

func (p place) position() Position {
	p = p.inFile()
	line := p.line()
	return Position{File: p.text.name, Line: line, Column: p.index - p.text.starts[line-1] + 1}
}

func (p place) errorf(format string, args ...any) *Error {
	p = p.inFile()
	return &Error{Position: p.position(), Message: fmt.Sprintf(format, args...), LineText: p.text.line(p.line())}
}
