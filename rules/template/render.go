package template

import (
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

const maxText = 32 << 20

// Render returns the value. A key or item whose expression gives nil is left out. The result may share subtrees with
// the template and the inputs, so copy what you change.
func (t *Template) Render(env expression.Env) (any, error) {
	switch {
	case t.constant:
		return t.value, nil
	case t.form == formValue:
		return t.renderValue(env)
	case t.form == formText:
		return t.RenderText(env)
	case t.form == formList:
		return t.renderList(env)
	}
	return t.renderMap(env, func(_ string, child *Template) (any, error) { return child.Render(env) })
}

func (t *Template) errorf(format string, args ...any) error {
	return fmt.Errorf("%s%w", describe(t.path), fmt.Errorf(format, args...))
}

func (t *Template) eval(e *expression.Expression, env expression.Env) (any, error) {
	v, err := e.Eval(env)
	if err != nil {
		return nil, t.errorf("%w", err)
	}
	return v, nil
}

func (t *Template) renderValue(env expression.Env) (any, error) {
	v, err := t.evalGuarded(env)
	if err != nil {
		return nil, err
	}
	v, _, lost := t.place.forKind(v).conform(v)
	switch {
	case lost != nil && len(lost.path) == 0:
		return nil, widening(t.path, t.Unwrap().String())
	case lost != nil && t.Unwrap().IsSecret():
		return nil, widening(t.path, "a part of "+t.Unwrap().String())
	case lost != nil:
		return nil, widening(slices.Concat(t.path, lost.path), "this part of "+t.Unwrap().String())
	case t.place.role == roleNarrowing && isEmpty(v):
		return nil, t.errorf("%s is empty, which would apply to everything; leave the whole entry out when it is", t.Unwrap())
	}
	return v, nil
}

func isEmpty(v any) bool {
	list, _ := v.([]any)
	entries, _ := v.(map[string]any)
	_, text := v.(string)
	return len(list) == 0 && len(entries) == 0 && !text
}

func (t *Template) renderList(env expression.Env) (any, error) {
	list := make([]any, 0, len(t.children))
	for _, child := range t.children {
		item, err := child.Render(env)
		if err != nil {
			return nil, err
		}
		if item != nil || child.constant {
			list = append(list, item)
		}
	}
	return list, nil
}

func (t *Template) renderMap(env expression.Env, render func(key string, child *Template) (any, error)) (any, error) {
	entries := make(map[string]any, len(t.children))
	for i, child := range t.children {
		key, err := t.keys[i].RenderText(env)
		if err != nil {
			return nil, err
		}
		value, err := render(key, child)
		if err != nil {
			return nil, err
		}
		if value == nil && !child.constant {
			continue
		}
		count := len(entries)
		if entries[key] = value; len(entries) == count {
			return nil, child.errorf("this key comes out the same as another")
		}
	}
	return entries, nil
}

// RenderText returns a scalar as text. The error for nil wraps ErrNil.
func (t *Template) RenderText(env expression.Env) (string, error) {
	if text, ok := t.value.(string); ok {
		return text, nil
	}
	if t.form == formValue {
		return t.pieceText(t.pieces[0], env)
	}
	if t.form != formText {
		v, err := t.Render(env)
		if err != nil {
			return "", err
		}
		return t.text("the value", v)
	}
	// With room for the usual number of pieces, only the result is allocated.
	texts, size := make([]string, 0, 8), 0
	for _, p := range t.pieces {
		text, err := t.pieceText(p, env)
		if err != nil {
			return "", err
		}
		if size += len(text); size > maxText {
			return "", t.errorf("the text is over the limit of %d MiB", maxText>>20)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ""), nil
}

func (t *Template) pieceText(p piece, env expression.Env) (string, error) {
	if p.expression == nil {
		return p.text, nil
	}
	v, err := t.eval(p.expression, env)
	if err != nil {
		return "", err
	}
	return t.text(p.expression.String(), v)
}

func (t *Template) text(subject string, v any) (string, error) {
	if v == nil {
		return "", t.errorf("%s %w, so it cannot be text; give it a default with ??", subject, ErrNil)
	}
	text, err := jsonvalue.Text(v)
	if err == nil {
		return text, nil
	}
	advice := "write it with toJSON, toYAML or join"
	if len(t.pieces) == 2 && t.pieces[1].text == "\n" {
		advice = "to keep its type, drop the line break after it by starting the block with >- or |-"
	}
	return "", t.errorf("%s is %s, so it cannot be text; %s", subject, jsonvalue.TypeName(v), advice)
}

// Failure is a field that did not render.
type Failure struct {
	Path fields.Path
	Err  error
}

// RenderPartial renders what it can. A field that fails is left out, and so is all of a list in which anything
// fails, and all of a map in which a key does.
func (t *Template) RenderPartial(env expression.Env) (any, []Failure) {
	var v any
	var err error
	var failures []Failure
	if t.form == formMap && !t.constant {
		v, err = t.renderMap(env, func(key string, child *Template) (any, error) {
			v, below := child.RenderPartial(env)
			for _, f := range below {
				failures = append(failures, Failure{slices.Concat(fields.Path{key}, f.Path), f.Err})
			}
			return v, nil
		})
	} else {
		v, err = t.Render(env)
	}
	if err != nil {
		return nil, []Failure{{fields.Path{}, err}}
	}
	return v, failures
}
