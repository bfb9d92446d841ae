package template

import (
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// Writes returns the paths that the result may set. They end at lists, computed keys and whole-value expressions.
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

// MaySet reports whether the result may set a path, or something above or below it. A computed key may be any that
// begins and ends as its own text does. Of a nil template nothing is known.
func (t *Template) MaySet(path fields.Path) bool {
	if t == nil || t.form != formMap || len(path) == 0 {
		return true
	}
	for i, key := range t.keys {
		fits := key.value == path[0]
		if !key.constant {
			fits = strings.HasPrefix(path[0], key.pieces[0].text) && strings.HasSuffix(path[0], key.pieces[len(key.pieces)-1].text)
		}
		if fits && t.children[i].MaySet(path[1:]) {
			return true
		}
	}
	return false
}

// Reads returns what the template needs of each root to give that part of its result, or the same error.
func (t *Template) Reads(demand *fields.Set) map[expression.Root]*fields.Set {
	return t.analyse(demand, func(t *Template, e *expression.Expression, demand *fields.Set) map[expression.Root]*fields.Set {
		if t.form == formValue && t.place != (place{}) {
			return e.Reads(fields.All()) // a nil anywhere in it may be an error
		}
		return e.Reads(fields.Union(demand, fields.Of())) // what is not wanted is still rendered
	})
}

// Discloses returns the part of each root whose content can reach that part of the result.
func (t *Template) Discloses(demand *fields.Set) map[expression.Root]*fields.Set {
	return t.analyse(demand, func(_ *Template, e *expression.Expression, demand *fields.Set) map[expression.Root]*fields.Set {
		return e.Discloses(demand)
	})
}

type question func(*Template, *expression.Expression, *fields.Set) map[expression.Root]*fields.Set

func (t *Template) analyse(demand *fields.Set, ask question) map[expression.Root]*fields.Set {
	found := map[expression.Root][]*fields.Set{}
	if t != nil && demand != nil {
		t.collect(demand, ask, found)
	}
	roots := make(map[expression.Root]*fields.Set, len(found))
	for root, sets := range found {
		roots[root] = fields.Union(sets...)
	}
	return roots
}

func (t *Template) collect(demand *fields.Set, ask question, found map[expression.Root][]*fields.Set) {
	if t.constant {
		return
	}
	var scalar *fields.Set
	if demand != nil {
		scalar = fields.Of()
	}
	if t.form == formText {
		demand = scalar
	}
	for _, p := range t.pieces {
		if p.expression == nil {
			continue
		}
		for root, set := range ask(t, p.expression, demand) {
			found[root] = append(found[root], set)
		}
	}
	for i, child := range t.children {
		switch {
		case t.form == formList:
			child.collect(demand, ask, found)
		case t.keys[i].constant:
			child.collect(demand.Child(t.keyText(i)), ask, found)
		default:
			t.keys[i].collect(scalar, ask, found)
			child.collect(demand.AnyChild(), ask, found)
		}
	}
}
