package template

import (
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// maxText limits the length of a rendered string, and of the JSON of a rendered list or map, in bytes.
const maxText = 32 << 20

// Render evaluates the template. A map entry or list item whose expression returns nil is omitted. The result may share
// memory with the template and with cached objects, so deep-copy it before modifying it.
func (t *Template) Render(env expression.Env) (any, error) {
	v, err := t.RenderInput(env)
	if err != nil || t.constant {
		return v, err
	}
	// A value that holds one text many times over is small in memory, until it is serialized.
	size := jsonvalue.EncodedSize(v, maxText)
	if size > maxText {
		return nil, t.errorf("the value is over the limit of %d MiB", maxText>>20)
	}
	if meter, ok := env.(expression.Meter); ok {
		if err := meter.WillEncode(size); err != nil {
			return nil, t.errorf("%w", err)
		}
	}
	return v, nil
}

// RenderInput is Render for a value that only other expressions read, such as a var. Since it is not serialized,
// what it shares with its own inputs does not limit its size.
func (t *Template) RenderInput(env expression.Env) (any, error) {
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
	return t.renderMap(env, func(_ string, child *Template) (any, error) { return child.RenderInput(env) })
}

// allocate accounts for memory that rendering is about to use, if env limits that.
func (t *Template) allocate(env expression.Env, bytes int) error {
	if meter, ok := env.(expression.Meter); ok {
		if err := meter.Allocate(bytes); err != nil {
			return t.errorf("%w", err)
		}
	}
	return nil
}

// errorf returns an error that is prefixed with the path of the template.
func (t *Template) errorf(format string, args ...any) error {
	return fmt.Errorf("%s%w", pathPrefix(t.path), fmt.Errorf(format, args...))
}

func (t *Template) eval(e *expression.Expression, env expression.Env) (any, error) {
	v, err := e.Eval(env)
	if err != nil {
		return nil, t.errorf("%w", err)
	}
	return v, nil
}

// renderValue renders a formValue, and adapts the result to its position.
func (t *Template) renderValue(env expression.Env) (any, error) {
	v, err := t.evalGuarded(env)
	if err != nil {
		return nil, err
	}
	v, _, missing := t.position.forKind(v).conform(v)
	switch {
	case missing != nil && len(missing.path) == 0:
		return nil, wideningError(t.path, t.Unwrap().String())
	case missing != nil && t.Unwrap().IsSecret():
		// The keys of the value may be Secret data, so the error must not include their path.
		return nil, wideningError(t.path, "a part of "+t.Unwrap().String())
	case missing != nil:
		return nil, wideningError(slices.Concat(t.path, missing.path), "this part of "+t.Unwrap().String())
	case t.position.role == roleFilter && isEmpty(v):
		return nil, t.errorf("%s is empty, which would apply to everything; leave the whole entry out when it is", t.Unwrap())
	}
	return v, nil
}

// isEmpty reports whether v is neither a string nor a list or map with at least one entry.
func isEmpty(v any) bool {
	list, _ := v.([]any)
	entries, _ := v.(map[string]any)
	_, text := v.(string)
	return len(list) == 0 && len(entries) == 0 && !text
}

func (t *Template) renderList(env expression.Env) (any, error) {
	if err := t.allocate(env, len(t.children)*jsonvalue.ItemBytes); err != nil {
		return nil, err
	}
	list := make([]any, 0, len(t.children))
	for _, child := range t.children {
		item, err := child.RenderInput(env)
		if err != nil {
			return nil, err
		}
		if item != nil || child.constant {
			list = append(list, item)
		} else {
			noteOmitted(env, child)
		}
	}
	return list, nil
}

// renderMap renders the keys of a map, and calls render for each value.
func (t *Template) renderMap(env expression.Env, render func(key string, child *Template) (any, error)) (any, error) {
	if err := t.allocate(env, max(jsonvalue.MapBytes, 2*len(t.children)*jsonvalue.ItemBytes)); err != nil {
		return nil, err
	}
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
			noteOmitted(env, child)
			continue
		}
		// If the map does not grow, the key was there already. This saves a second lookup for each entry.
		count := len(entries)
		entries[key] = value
		if len(entries) == count {
			return nil, child.errorf("this key comes out the same as another")
		}
	}
	return entries, nil
}

// RenderText renders a scalar and converts it to a string. If an expression returns nil, the error wraps ErrNil.
func (t *Template) RenderText(env expression.Env) (string, error) {
	if text, ok := t.value.(string); ok {
		return text, nil
	}
	if t.form == formValue {
		return t.segmentText(t.segments[0], env)
	}
	if t.form != formText {
		v, err := t.Render(env)
		if err != nil {
			return "", err
		}
		return t.text("the value", v)
	}
	// The constant capacity keeps the slice on the stack, so that usually only the result is allocated.
	texts := make([]string, 0, 8)
	size := 0
	for _, p := range t.segments {
		text, err := t.segmentText(p, env)
		if err != nil {
			return "", err
		}
		size += len(text)
		if size > maxText {
			return "", t.errorf("the text is over the limit of %d MiB", maxText>>20)
		}
		texts = append(texts, text)
	}
	if err := t.allocate(env, size); err != nil {
		return "", err
	}
	return strings.Join(texts, ""), nil
}

func (t *Template) segmentText(p segment, env expression.Env) (string, error) {
	if p.expression == nil {
		return p.text, nil
	}
	v, err := t.eval(p.expression, env)
	if err != nil {
		return "", err
	}
	return t.text(p.expression.String(), v)
}

// text converts a scalar to a string. subject names the value in errors.
func (t *Template) text(subject string, v any) (string, error) {
	if v == nil {
		return "", t.errorf("%s %w, so it cannot be text; give it a default with ??", subject, ErrNil)
	}
	text, err := jsonvalue.Text(v)
	if err == nil {
		return text, nil
	}
	advice := "write it with toJSON, toYAML or join"
	if len(t.segments) == 2 && t.segments[1].text == "\n" {
		advice = "to keep its type, drop the line break after it by starting the block with >- or |-"
	}
	return "", t.errorf("%s is %s, so it cannot be text; %s", subject, jsonvalue.TypeName(v), advice)
}

// Failure is a field that RenderPartial could not render, and the reason.
type Failure struct {
	Path fields.Path
	Err  error
}

// RenderPartial is like Render, but omits the fields that fail and returns them as Failures. An error in a list item
// omits the whole list, and an error in a key omits the whole map.
func (t *Template) RenderPartial(env expression.Env) (any, []Failure) {
	var v any
	var err error
	var failures []Failure
	if t.form == formMap && !t.constant {
		v, err = t.renderMap(env, func(key string, child *Template) (any, error) {
			v, below := child.RenderPartial(env)
			for _, f := range below {
				failures = append(failures, Failure{Path: slices.Concat(fields.Path{key}, f.Path), Err: f.Err})
			}
			return v, nil
		})
	} else {
		v, err = t.Render(env)
	}
	if err != nil {
		return nil, []Failure{{Path: fields.Path{}, Err: err}}
	}
	return v, failures
}
