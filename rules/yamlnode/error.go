package yamlnode

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"windvane.dev/windvane/rules/suggest"
)

// File is the name and content of a YAML or JSON file.
type File struct {
	Name string
	Data []byte
	// Object is true if Data is the JSON of one object from the API server. Nobody has seen its lines, so its positions
	// are shown as field paths.
	Object bool
}

// Position is a location in a file. Line and Column start at 1, and are zero if unknown. Column counts characters, not
// bytes.
type Position struct {
	File   string
	Line   int
	Column int
	// Field is a path such as spec.actions[0].name. It is set only in a File that is an Object.
	Field string
}

// String returns file:line:column, leaving out the parts that are unknown. In an object it returns file: field.
func (p Position) String() string {
	if p.Field != "" {
		return p.File + ": " + p.Field
	}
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

// Error is a problem at a position in a file.
type Error struct {
	Position
	// Rule is the name of the rule that contains the error, if there is one.
	Rule    string
	Message string
	// Suggestion says how to fix the error, as in `did you mean "match"?`. It may be empty.
	Suggestion string
	// LineText is the line at Position, for printing above a caret.
	LineText string
}

// Error returns "file:line:column: message", followed by the suggestion if there is one.
func (e *Error) Error() string {
	if e.Suggestion == "" {
		return fmt.Sprintf("%s: %s", e.Position, e.Message)
	}
	return fmt.Sprintf("%s: %s; %s", e.Position, e.Message, e.Suggestion)
}

// Suggest sets the suggestion, and returns the error.
func (e *Error) Suggest(suggestion string) *Error {
	e.Suggestion = suggestion
	return e
}

// Reported is a handle to a recorded error, through which a suggestion can be added.
type Reported struct{ Err *Error }

// Suggest sets the suggestion of the error.
func (r Reported) Suggest(suggestion string) { r.Err.Suggestion = suggestion }

// SuggestNearest suggests the candidate that a misspelt name is closest to, if any is close.
func (r Reported) SuggestNearest(name string, among []string) {
	if near := suggest.Nearest(name, among); near != "" {
		r.Suggest(suggest.DidYouMean(near))
	}
}

// maxErrors is how many errors are reported for one document.
const maxErrors = 200

// Report collects the errors of one document. It keeps only the first error at each position, because later ones there
// are consequences of it. The zero value is ready for use.
type Report struct {
	Errors []*Error
	seen   map[Position]bool
}

// Add records an error, unless its position already has one or the report is full.
func (r *Report) Add(err *Error) Reported {
	if r.seen == nil {
		r.seen = map[Position]bool{}
	}
	if !r.seen[err.Position] && !r.Full() {
		r.seen[err.Position] = true
		r.Errors = append(r.Errors, err)
	}
	return Reported{Err: err}
}

// Full reports whether further errors are dropped, so that callers can skip the work of locating them.
func (r *Report) Full() bool { return len(r.Errors) >= maxErrors }

// Errorf records an error at a cursor.
func (r *Report) Errorf(at Cursor, format string, args ...any) Reported {
	if r.Full() {
		return Reported{Err: &Error{}}
	}
	return r.Add(at.Errorf(format, args...))
}

// SortErrors sorts errors by position, and keeps the order of those at the same position.
func SortErrors(errs []*Error) {
	slices.SortStableFunc(errs, func(a, b *Error) int { return a.Compare(b.Position) })
}
