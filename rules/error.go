package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"windvane.dev/windvane/rules/expression"
)

// File is a named text that may hold rules, as YAML or JSON.
type File struct {
	Name string
	Data []byte
}

// Position is a place in a file. Line and Column count from 1, Column in
// characters. Either is zero where it is not known.
type Position struct {
	File   string
	Line   int
	Column int
}

// String gives file:line:column, without the parts that are not known.
func (p Position) String() string {
	text := p.File
	if p.Line > 0 {
		text += ":" + strconv.Itoa(p.Line)
		if p.Column > 0 {
			text += ":" + strconv.Itoa(p.Column)
		}
	}
	return text
}

// Compare orders positions by file, line and column.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// Error is a mistake in a rule file.
type Error struct {
	Position
	// Rule is the name of the rule that holds the mistake, if it has one.
	Rule    string
	Message string
	// Suggestion says how to mend it, as in `did you mean "match"?`. It may be empty.
	Suggestion string
	// LineText is the line at Position, for printing above a caret.
	LineText string
}

// Error gives "file:line:column: message", followed by the suggestion if there is one.
func (e *Error) Error() string {
	if e.Suggestion == "" {
		return fmt.Sprintf("%s: %s", e.Position, e.Message)
	}
	return fmt.Sprintf("%s: %s; %s", e.Position, e.Message, e.Suggestion)
}

func (e *Error) suggest(suggestion string) *Error {
	e.Suggestion = suggestion
	return e
}

// reported is an error that is on record, and can still get its suggestion.
type reported struct{ err *Error }

func (r reported) suggest(suggestion string) { r.err.Suggestion = suggestion }

// nearest suggests the name that a misspelt one most likely stands for, if there is one.
func (r reported) nearest(name string, among []string) {
	if near := expression.Nearest(name, among); near != "" {
		r.suggest(fmt.Sprintf("did you mean %q?", near))
	}
}

// maxErrors is how many mistakes are reported for one document.
const maxErrors = 200

// report collects the errors of one document, at most one for each place: the
// first says what is wrong, and later ones there follow from it.
type report struct {
	errors []*Error
	seen   map[Position]bool
}

func (r *report) add(err *Error) reported {
	if r.seen == nil {
		r.seen = map[Position]bool{}
	}
	if !r.seen[err.Position] && !r.full() {
		r.seen[err.Position] = true
		r.errors = append(r.errors, err)
	}
	return reported{err}
}

// full reports whether further errors are dropped, so that finding their places is wasted.
func (r *report) full() bool { return len(r.errors) >= maxErrors }

func (r *report) errorf(at place, format string, args ...any) reported {
	if r.full() {
		return reported{&Error{}}
	}
	return r.add(at.errorf(format, args...))
}

func sortErrors(errs []*Error) {
	slices.SortStableFunc(errs, func(a, b *Error) int { return a.Compare(b.Position) })
}
