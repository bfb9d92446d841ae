package expression

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
)

// These limit the size of an expression, in bytes and in syntax nodes. maxNodes equals the limit of expr's parser.
const (
	maxSource = 64 << 10
	maxNodes  = 10_000
)

// newLowering prepares to compile source, and strips the ${} around it if there is one.
func newLowering(source string, scope *Scope) *lowering {
	l := &lowering{scope: scope, source: source}
	inner, wrapped := strings.CutPrefix(strings.TrimSpace(source), "${")
	if wrapped && inner != "" && End(inner) == len(inner)-1 {
		l.source = inner[:len(inner)-1]
		l.start = strings.Index(source, "${") + len("${")
	}
	if utf8.RuneCountInString(l.source) != len(l.source) {
		for offset := range l.source {
			l.offsets = append(l.offsets, offset)
		}
	}
	return l
}

// offset converts a location from the parser to a byte offset in the text that the user wrote.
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

// parse parses and lowers the source.
func (l *lowering) parse() (*node, error) {
	if strings.TrimSpace(l.source) == "" {
		return nil, &Error{Offset: l.start, Message: "the expression is empty"}
	}
	if len(l.source) > maxSource {
		return nil, &Error{
			Offset:  l.start,
			Message: fmt.Sprintf("the expression is over the limit of %d KiB", maxSource>>10),
		}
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

// syntaxError rewords an error from expr's parser and adds a hint. The parser has a single error type with no error
// code, so the cause is worked out from the token at which it stopped.
func (l *lowering) syntaxError(err error) *Error {
	syntax, ok := errors.AsType[*file.Error](err)
	if !ok {
		return &Error{Offset: l.start, Message: err.Error()}
	}
	offset := l.offset(syntax.Location)
	before, after := l.source[:offset-l.start], l.source[offset-l.start:]
	e := &Error{Offset: offset, Message: plainTokens(syntax.Message), Suggestion: suggestSyntax(l.source, len(before))}
	token, tokensRead := unexpectedToken(l.source, syntax)
	switch {
	case token.Is(lexer.EOF):
		e.Message = "the expression ends too soon"
	case token.Kind == "" && tokensRead > maxNodes/2:
		// The parser has hit its limit on nodes or on nesting. It creates fewer than two nodes for each token.
		e.Message = tooManyNodes()
	case strings.HasSuffix(before, "$") && strings.HasPrefix(after, "{"):
		e.Suggestion = "this is already an expression: leave out the ${ }"
	case token.Is(lexer.Operator, ":") && strings.Contains(before, "{"):
		e.Suggestion = "a map that is the body of a loop goes in parentheses, as in map(list, ({name: #}))"
	case token.Is(lexer.Operator, "=") && e.Suggestion == "":
		e.Suggestion = "compare with =="
	}
	return e
}

// unexpectedToken returns the token that the parser rejected, and the number of tokens up to the error. The token is
// the zero value if the error is about something else, such as a malformed number or a limit.
func unexpectedToken(source string, syntax *file.Error) (_ lexer.Token, tokensRead int) {
	tokens := lexer.New()
	tokens.Reset(file.NewSource(source))
	for ; ; tokensRead++ {
		token, err := tokens.Next()
		if err != nil || token.From > syntax.From {
			return lexer.Token{}, tokensRead
		}
		// The location alone is ambiguous: EOF shares it with the last character, and an error in a literal is located
		// at the token after it. Only an error about the token itself ends by printing that token.
		if token.Location == syntax.Location && strings.HasSuffix(syntax.Message, token.String()) {
			return token, tokensRead
		}
	}
}

func tooManyNodes() string {
	return fmt.Sprintf("the expression is over the limit of %d terms", maxNodes)
}
