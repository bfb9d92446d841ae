// Package template compiles and renders YAML values in which any string, including a map key, may contain
// ${expression}.
//
// Unlike Helm, it substitutes values into the parsed tree and not into text. The result of an expression is never
// parsed or evaluated again, so a value cannot inject YAML or another expression.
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

// Options configures the checks and conversions that depend on what the result is used for.
type Options struct {
	// Manifest declares that the result is a Kubernetes manifest or patch. Numbers and booleans then become strings where
	// the API requires strings, as in labels. A nil in a namespace, a selector or resourceNames is an error, because
	// omitting it would make the object apply to more than was intended.
	Manifest bool
	// Strict makes a nil anywhere in the result an error, instead of being omitted.
	Strict bool
	// Var returns the template of a var, or nil. It lets Manifest and Strict detect an entry that was omitted from a var
	// because it was nil. It is not called until the first render, so the vars may be compiled later.
	Var func(name string) *Template
	// Items is the template of the action's forEach, if any. It does for item what Var does for vars, and requires Var.
	Items *Template
	// GroupItems is the template of the forEach of the enclosing group, if any. It gives item its value in a var.
	GroupItems *Template
	// Spelling returns the source text of the literal at a path. It lets Manifest reject a literal such as 1.10, which
	// would become the different string "1.1".
	Spelling func(path []string) string
}

// ErrNil is wrapped by every render error that is caused by a nil value.
var ErrNil = errors.New("is nil")

// Site is the location of an expression in the value that was compiled.
type Site struct {
	// Path lists the map keys and list indexes that lead to the string.
	Path []string
	// InKey is set if the string is the last key of Path instead of the value under it.
	InKey bool
	// Offset is the position in that string, in bytes.
	Offset int
}

// Error is a compile error, with its location and an optional hint on how to fix it.
type Error struct {
	Site
	Message, Suggestion string
}

func (e *Error) Error() string {
	return pathPrefix(e.Path) + (&expression.Error{Message: e.Message, Suggestion: e.Suggestion}).Error()
}

// pathPrefix formats a path as the prefix of an error message, such as "spec.ports[0]: ". It is "" for the empty path.
func pathPrefix(path []string) string {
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

// form is the syntactic form of a template.
type form uint8

const (
	formScalar form = iota // A literal scalar.
	formValue              // A string that is exactly one ${}. The result keeps the type of the expression's value.
	formText               // A string that mixes text and expressions. The result is always a string.
	formList
	formMap
)

// Template is a compiled value, or a part of one. It is safe for concurrent use.
type Template struct {
	form     form
	path     []string
	position position
	// constant is set if the template contains no expression. Its result is then precomputed in value.
	constant bool
	value    any
	// segments holds the parts of a formValue or a formText.
	segments []segment
	// children holds the items of a list or the values of a map. For a map, keys[i] is the key of children[i].
	children, keys []*Template
	// guards returns the entries of vars and items that must not be nil when this formValue is rendered. It is computed on
	// first use, and is nil if there is nothing to check.
	guards func() []guard
}

// segment is one part of a string: either literal text, or an expression and its byte offset in the string.
type segment struct {
	text       string
	expression *expression.Expression
	offset     int
}

// FromExpression returns a template that consists of one expression.
func FromExpression(e *expression.Expression) *Template {
	return &Template{form: formValue, segments: []segment{{expression: e}}}
}

// Field returns the nested template at a path of literal keys and list indexes, or nil. Errors and Sites of the nested
// template still have paths that start at the outermost one.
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
	for key := range t.Entries() {
		keys = append(keys, key)
	}
	return keys
}

// Entries yields each literal key of a map, with the template of its value.
func (t *Template) Entries() iter.Seq2[string, *Template] {
	return func(yield func(string, *Template) bool) {
		for i, key := range t.keys {
			if key.constant && !yield(t.keyText(i), t.children[i]) {
				return
			}
		}
	}
}

// keyText returns key i of a map, or "" if that key is computed.
func (t *Template) keyText(i int) string {
	key, _ := t.keys[i].value.(string)
	return key
}

// Literal returns the value of the template and true if it contains no expression.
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
	return t.segments[0].expression
}

// IsList reports whether the result is known to be a list or nil.
func (t *Template) IsList() bool {
	return t != nil && (t.form == formList || t.form == formValue && t.Unwrap().IsList())
}

// Expressions yields every expression in the template with its location, in a deterministic order.
func (t *Template) Expressions() iter.Seq2[Site, *expression.Expression] {
	return func(yield func(Site, *expression.Expression) bool) { t.walk(false, yield) }
}

// walk implements Expressions. It returns false once yield has asked to stop.
func (t *Template) walk(inKey bool, yield func(Site, *expression.Expression) bool) bool {
	if t == nil || t.constant {
		return true
	}
	for _, p := range t.segments {
		if p.expression != nil && !yield(Site{Path: slices.Clone(t.path), InKey: inKey, Offset: p.offset}, p.expression) {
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
