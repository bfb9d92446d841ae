// Package template compiles and renders YAML values whose strings, keys included, may hold ${expression}.
// Substitution happens in the tree: a result is never parsed or evaluated again.
package template

import (
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// Options say where the result is going.
type Options struct {
	// Manifest makes a number or a boolean a string where Kubernetes wants one, and refuses a nil that would widen
	// a namespace, a selector or resourceNames.
	Manifest bool
	// Strict makes anything that is lost to nil an error.
	Strict bool
	// Var returns the template of a var, or nil. With it, Manifest and Strict also see what a var lost to nil.
	// It is first called when the template is rendered.
	Var func(name string) *Template
	// Items is the forEach that item comes from, if any. Beside Var, it shows them what an item lost.
	Items *Template
	// Spelling returns a literal as it is written. With it, Manifest refuses one that would turn into another text.
	Spelling func(path []string) string
}

// ErrNil is wrapped by every error that a nil value causes.
var ErrNil = errors.New("is nil")

// Site is the place of an expression in the value that was compiled.
type Site struct {
	// Path holds keys and decimal indexes.
	Path  []string
	InKey bool
	// Offset counts bytes into that string.
	Offset int
}

// Error is why a template does not compile.
type Error struct {
	Site
	Message, Suggestion string
}

func (e *Error) Error() string {
	return describe(e.Path) + (&expression.Error{Message: e.Message, Suggestion: e.Suggestion}).Error()
}

// describe writes a path as the start of a message.
func describe(path []string) string {
	var b strings.Builder
	for _, key := range path {
		step := fields.Path{key}.String()
		if _, err := strconv.ParseUint(key, 10, 32); err == nil {
			step = "[" + key + "]"
		}
		if b.Len() > 0 && step[0] != '[' {
			b.WriteByte('.')
		}
		b.WriteString(step)
	}
	if b.Len() > 0 {
		b.WriteString(": ")
	}
	return b.String()
}

type form uint8

const (
	formScalar form = iota // a literal scalar
	formValue              // exactly one ${}
	formText               // a longer string
	formList
	formMap
)

// Template is a compiled value, or a part of one. It is safe for concurrent use.
type Template struct {
	form  form
	path  []string
	place place
	// constant is set if the template holds no expression, and value is then what it renders.
	constant bool
	value    any
	pieces   []piece
	// children are a list's items or a map's values, and keys has a map's key for each.
	children, keys []*Template
	// guards lists what must not be nil in the vars and the item that a formValue holds. It may be nil.
	guards func() []guard
}

// piece is literal text, or else an expression that starts at an offset.
type piece struct {
	text       string
	expression *expression.Expression
	offset     int
}

// FromExpression returns the template that is exactly that expression.
func FromExpression(e *expression.Expression) *Template {
	return &Template{form: formValue, pieces: []piece{{expression: e}}}
}

// Field returns the part under literal keys and list indexes, or nil. Its errors and sites keep their paths from the top.
func (t *Template) Field(path ...string) *Template {
	for _, key := range path {
		if t == nil {
			return nil
		}
		i := slices.IndexFunc(t.keys, func(k *Template) bool { return k.constant && k.value == key })
		if index, err := strconv.Atoi(key); err == nil && t.form == formList {
			i = index
		}
		if i < 0 || i >= len(t.children) {
			return nil
		}
		t = t.children[i]
	}
	return t
}

// Keys returns the literal keys of a map, sorted.
func (t *Template) Keys() []string {
	if t == nil {
		return nil
	}
	var keys []string
	for _, key := range t.keys {
		if key.constant {
			keys = append(keys, key.value.(string))
		}
	}
	return keys
}

// Entries yields each literal key of a map, with the part under it.
func (t *Template) Entries() iter.Seq2[string, *Template] {
	return func(yield func(string, *Template) bool) {
		for i, key := range t.keys {
			if key.constant && !yield(t.keyText(i), t.children[i]) {
				return
			}
		}
	}
}

// keyText returns a map's key, or "" if it is computed.
func (t *Template) keyText(i int) string {
	key, _ := t.keys[i].value.(string)
	return key
}

// Literal returns the value of a template that holds no expression.
func (t *Template) Literal() (any, bool) {
	if t == nil {
		return nil, false
	}
	return t.value, t.constant
}

// Unwrap returns the expression of a template that is exactly one ${}, or else nil.
func (t *Template) Unwrap() *expression.Expression {
	if t == nil || t.form != formValue {
		return nil
	}
	return t.pieces[0].expression
}

// IsList reports whether the result is known to be a list or nil.
func (t *Template) IsList() bool {
	return t != nil && (t.form == formList || t.form == formValue && t.Unwrap().IsList())
}

// Expressions yields every expression, in a fixed order.
func (t *Template) Expressions() iter.Seq2[Site, *expression.Expression] {
	return func(yield func(Site, *expression.Expression) bool) { t.walk(false, yield) }
}

func (t *Template) walk(inKey bool, yield func(Site, *expression.Expression) bool) bool {
	if t == nil || t.constant {
		return true
	}
	for _, p := range t.pieces {
		if p.expression != nil && !yield(Site{slices.Clone(t.path), inKey, p.offset}, p.expression) {
			return false
		}
	}
	for i, child := range t.children {
		if t.form == formMap && !t.keys[i].walk(true, yield) || !child.walk(false, yield) {
			return false
		}
	}
	return true
}
