package expression

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

const (
	maxSource = 64 << 10
	maxNodes  = 10_000
)

func newLowering(source string, scope *Scope) *lowering {
	l := &lowering{scope: scope, source: source}
	if inner, ok := strings.CutPrefix(strings.TrimSpace(source), "${"); ok && inner != "" && End(inner) == len(inner)-1 {
		l.source, l.start = inner[:len(inner)-1], strings.Index(source, "${")+2
	}
	if utf8.RuneCountInString(l.source) != len(l.source) {
		for offset := range l.source {
			l.offsets = append(l.offsets, offset)
		}
	}
	return l
}

func (l *lowering) offset(at file.Location) int {
	position := max(at.From, 0)
	switch {
	case l.offsets == nil:
		return l.start + min(position, len(l.source))
	case position < len(l.offsets):
		return l.start + l.offsets[position]
	}
	return l.start + len(l.source)
}

func (l *lowering) parse() (*node, error) {
	if strings.TrimSpace(l.source) == "" {
		return nil, &Error{Offset: l.start, Message: "the expression is empty"}
	}
	if len(l.source) > maxSource {
		return nil, &Error{Offset: l.start, Message: fmt.Sprintf("the expression is over the limit of %d KiB", maxSource>>10)}
	}
	parsed, err := parser.Parse(l.source)
	if err != nil {
		return nil, l.syntaxError(err)
	}
	tree := l.lower(parsed.Node)
	if l.err != nil {
		return nil, l.err
	}
	return tree, nil
}

func (l *lowering) syntaxError(err error) *Error {
	syntax, ok := errors.AsType[*file.Error](err)
	if !ok {
		return &Error{Offset: l.start, Message: err.Error()}
	}
	e := &Error{Offset: l.offset(syntax.Location), Message: plainTokens(syntax.Message)}
	at := e.Offset - l.start
	e.Suggestion = suggestSyntax(l.source, at)
	switch {
	case e.Message == "unexpected token EOF":
		e.Message = "the expression ends too soon"
	case strings.Contains(e.Message, "maximum allowed"):
		e.Message = tooManyNodes()
	case strings.HasSuffix(l.source[:at], "$") && strings.HasPrefix(l.source[at:], "{"):
		e.Suggestion = "this is already an expression: leave out the ${ }"
	case e.Message == `unexpected ":"` && strings.Contains(l.source[:at], "{"):
		e.Suggestion = "a map that is the body of a loop goes in parentheses, as in map(list, ({name: #}))"
	case e.Message == `unexpected "="` && e.Suggestion == "":
		e.Suggestion = "compare with =="
	}
	return e
}

func tooManyNodes() string {
	return fmt.Sprintf("the expression is over the limit of %d terms", maxNodes)
}
