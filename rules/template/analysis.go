package template

import (
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// Writes returns the fields that the result may set. A list, a map with a computed key, and a value that comes from an
// expression are each included whole.
func (t *Template) Writes() *fields.Set {
	if t == nil {
		return nil
	}
	if t.form != formMap {
		return fields.All()
	}
	sets := []*fields.Set{fields.Of()}
	for i, child := range t.children {
		if !t.keys[i].constant {
			return fields.All()
		}
		sets = append(sets, fields.Under(fields.Path{t.keyText(i)}, child.Writes()))
	}
	return fields.Union(sets...)
}

// MaySet reports whether the result may set a path, or one of its ancestors or descendants. A computed key is assumed
// to match any key that has its literal prefix and suffix. A nil template may set anything.
func (t *Template) MaySet(path fields.Path) bool {
	if t == nil || t.form != formMap || len(path) == 0 {
		return true
	}
	for i, key := range t.keys {
		fits := key.value == path[0]
		if !key.constant {
			prefix, suffix := key.segments[0].text, key.segments[len(key.segments)-1].text
			fits = strings.HasPrefix(path[0], prefix) && strings.HasSuffix(path[0], suffix)
		}
		if fits && t.children[i].MaySet(path[1:]) {
			return true
		}
	}
	return false
}

// Affixes returns the literal text before the first and after the last expression of a string that mixes the two.
func (t *Template) Affixes() (prefix, suffix string) {
	if t == nil || t.form != formText {
		return "", ""
	}
	return t.segments[0].text, t.segments[len(t.segments)-1].text
}

// Reads returns the fields of each root that are needed to render the demanded fields of the result, or to fail with
// the same error. See expression.Expression.Reads.
func (t *Template) Reads(demand *fields.Set) map[expression.Root]*fields.Set {
	return t.analyse(demand, func(t *Template, e *expression.Expression, demand *fields.Set) fieldsByRoot {
		if t.form == formValue && t.position != (position{}) {
			// The whole value is checked for nil, so any of its fields can cause an error.
			return e.Reads(fields.All())
		}
		// An expression is evaluated even if none of its result is demanded.
		return e.Reads(fields.Union(demand, fields.Of()))
	})
}

// Discloses returns the fields of each root whose content can appear in the demanded fields of the result.
func (t *Template) Discloses(demand *fields.Set) map[expression.Root]*fields.Set {
	return t.analyse(demand, func(_ *Template, e *expression.Expression, demand *fields.Set) fieldsByRoot {
		return e.Discloses(demand)
	})
}

type fieldsByRoot = map[expression.Root]*fields.Set

// expressionAnalysis analyses one expression of the string t, given the demand on the expression's result.
type expressionAnalysis func(t *Template, e *expression.Expression, demand *fields.Set) fieldsByRoot

func (t *Template) analyse(demand *fields.Set, analysis expressionAnalysis) fieldsByRoot {
	found := map[expression.Root][]*fields.Set{}
	if t != nil && demand != nil {
		t.passDown(demand, func(t *Template, e *expression.Expression, demand *fields.Set) {
			for root, set := range analysis(t, e, demand) {
				found[root] = append(found[root], set)
			}
		})
	}
	return fields.UnionEach(found)
}

// Demands implements expression.Body.
func (t *Template) Demands(demand *fields.Set, visit func(*expression.Expression, *fields.Set)) {
	t.passDown(demand, func(_ *Template, e *expression.Expression, demand *fields.Set) { visit(e, demand) })
}

// passDown passes a demand down the template, and calls visit for each expression with the string that holds it.
func (t *Template) passDown(demand *fields.Set, visit func(*Template, *expression.Expression, *fields.Set)) {
	if t.constant {
		return
	}
	// An expression in a key or in the middle of a string has no fields, so only its scalar value can be demanded.
	var scalar *fields.Set
	if demand != nil {
		scalar = fields.Of()
	}
	if t.form == formText {
		demand = scalar
	}
	for _, p := range t.segments {
		if p.expression != nil {
			visit(t, p.expression, demand)
		}
	}
	for i, child := range t.children {
		switch {
		case t.form == formList:
			child.passDown(demand, visit)
		case t.keys[i].constant:
			child.passDown(demand.Child(t.keyText(i)), visit)
		default:
			t.keys[i].passDown(scalar, visit)
			child.passDown(demand.AnyChild(), visit)
		}
	}
}
