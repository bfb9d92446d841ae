package template

import (
	"maps"
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// guard is an entry of a var that ends up at a guarded place. The var leaves it out if it is nil, so the place
// cannot see the loss in the value that it gets.
type guard struct {
	// via is the var that the guarded expression itself reads, and name is the one that holds the entry.
	via, name string
	entry     *Template
}

type guardSearch struct {
	find   func(name string) *Template
	seen   map[guardVisit]bool
	guards []guard
}

type guardVisit struct {
	via, name, demand string
	at                place
}

func findGuards(t *Template, find func(string) *Template) []guard {
	s := &guardSearch{find: find, seen: map[guardVisit]bool{}}
	s.enter(t.Unwrap(), fields.All(), t.place, "")
	return s.guards
}

// enter searches the vars that can reach the result of an expression.
func (s *guardSearch) enter(e *expression.Expression, demand *fields.Set, at place, via string) {
	parts := map[string]*fields.Set{}
	for root, part := range e.Discloses(demand) {
		if root.Variable == "vars" {
			parts[root.Member] = part
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		visit := guardVisit{via, name, parts[name].String(), at}
		if via == "" {
			visit.via = name
		}
		if t := s.find(name); t != nil && !s.seen[visit] {
			s.seen[visit] = true
			s.search(t, parts[name], at, visit)
		}
	}
}

// search goes down to the parts of a var that are taken whole, and from there follows their place.
func (s *guardSearch) search(t *Template, demand *fields.Set, at place, visit guardVisit) {
	if t.constant || demand == nil {
		return
	}
	if t.form == formValue {
		s.enter(t.Unwrap(), demand, at, visit.via)
	}
	for i, child := range t.children {
		below, part := at, demand
		switch {
		case t.form == formList && demand.Whole():
			below = at.item()
		case demand.Whole():
			below = at.field(t.keyText(i))
		case t.form == formMap:
			part = demand.Child(t.keyText(i))
		}
		if demand.Whole() && below.guarded && child.form == formValue {
			s.guards = append(s.guards, guard{visit.via, visit.name, child})
		}
		s.search(child, part, below, visit)
	}
}

// keyText returns a map's key, or "" if it is computed.
func (t *Template) keyText(i int) string {
	key, _ := t.keys[i].value.(string)
	return key
}

// varRecorder notes which vars an expression reads, so that a branch that is not taken is not held against it.
type varRecorder struct {
	expression.Env
	read []string
}

func (r *varRecorder) Member(root, name string) (any, error) {
	if root == "vars" {
		r.read = append(r.read, name)
	}
	return r.Env.Member(root, name)
}

// evalGuarded evaluates a formValue, and fails if a var that it holds has lost a guarded entry.
func (t *Template) evalGuarded(env expression.Env) (any, error) {
	if t.varGuards == nil || len(t.varGuards()) == 0 {
		return t.eval(t.Unwrap(), env)
	}
	var recorder *varRecorder
	seen := env
	if !t.Unwrap().IsPath() {
		recorder = &varRecorder{Env: env}
		seen = recorder
	}
	v, err := t.eval(t.Unwrap(), seen)
	switch v.(type) {
	case []any, map[string]any:
	default:
		return v, err
	}
	for _, g := range t.varGuards() {
		if recorder != nil && !slices.Contains(recorder.read, g.via) {
			continue
		}
		// An entry that fails is in a var that was not read, or the expression would have failed too.
		if entry, err := g.entry.Unwrap().Eval(env); err == nil && entry == nil {
			return nil, widening(t.path, g.entry.Unwrap().String()+" in vars."+g.name)
		}
	}
	return v, nil
}
