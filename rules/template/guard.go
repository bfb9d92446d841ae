package template

import (
	"cmp"
	"maps"
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// guard is an entry of a var or an item that ends up at a guarded place. Its own template leaves it out if it is
// nil, so the place cannot see the loss in the value that it gets.
type guard struct {
	origin
	entry *Template
}

// origin is how an entry reaches a guarded place.
type origin struct {
	// via is what the guarded expression itself reads, and holder is what holds the entry.
	via, holder expression.Root
	// item is set if the entry belongs to only one item, and is the template of that.
	item *Template
}

var itemRoot = expression.Root{Variable: "item"}

type guardSearch struct {
	options Options
	seen    map[guardVisit]bool
	guards  []guard
}

type guardVisit struct {
	origin
	demand string
	at     place
}

func findGuards(t *Template, options Options) []guard {
	s := &guardSearch{options: options, seen: map[guardVisit]bool{}}
	if part := t.Unwrap().Discloses(fields.All())[itemRoot]; part != nil {
		s.searchItems(options.Items, part, t.place, map[*Template]bool{})
	}
	s.enter(t.Unwrap(), fields.All(), t.place, origin{})
	return s.guards
}

// searchItems searches each item that is written out in a forEach, or in a var that it takes its items from.
func (s *guardSearch) searchItems(items *Template, demand *fields.Set, at place, done map[*Template]bool) {
	if items == nil || done[items] {
		return
	}
	done[items] = true
	if e := items.Unwrap(); e != nil {
		paths, _ := e.Results()
		for _, path := range paths {
			s.searchItems(s.written(path), demand, at, done)
		}
	}
	if items.form == formMap {
		demand = demand.Child("value")
	}
	for _, item := range items.children {
		s.search(item, demand, at, origin{itemRoot, itemRoot, item})
	}
}

// written returns the part of a var that a path names, or nil.
func (s *guardSearch) written(path expression.Reference) *Template {
	if path.Variable != "vars" {
		return nil
	}
	t := s.options.Var(path.Member)
	for _, step := range path.Steps {
		t = t.Field(step.Key)
	}
	return t
}

// enter searches the vars that can reach the result of an expression.
func (s *guardSearch) enter(e *expression.Expression, demand *fields.Set, at place, from origin) {
	parts := map[string]*fields.Set{}
	for root, part := range e.Discloses(demand) {
		if root.Variable == "vars" {
			parts[root.Member] = part
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		holder := expression.Root{Variable: "vars", Member: name}
		visit := guardVisit{origin{cmp.Or(from.via, holder), holder, from.item}, parts[name].String(), at}
		if t := s.options.Var(name); t != nil && !s.seen[visit] {
			s.seen[visit] = true
			s.search(t, parts[name], at, visit.origin)
		}
	}
}

// search goes down to the parts of a template that are taken whole, and from there follows their place.
func (s *guardSearch) search(t *Template, demand *fields.Set, at place, from origin) {
	if t.constant || demand == nil {
		return
	}
	if t.form == formValue {
		s.enter(t.Unwrap(), demand, at, from)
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
			s.guards = append(s.guards, guard{from, child})
		}
		s.search(child, part, below, from)
	}
}

// lost reports whether the entry is nil, and is a part of the present item if it is a part of any.
func (g guard) lost(env expression.Env) bool {
	// An entry that fails is in a var that was not read, or the expression would have failed too.
	if entry, err := g.entry.Unwrap().Eval(env); err != nil || entry != nil {
		return false
	}
	if g.item == nil {
		return true
	}
	written, err := g.item.Render(env)
	item := env.Variable(itemRoot.Variable)
	return err == nil && (jsonvalue.Equal(written, item) || jsonvalue.Equal(written, fields.Path{"value"}.Get(item)))
}

// recorder notes which roots an expression reads, so that a branch that is not taken is not held against it.
type recorder struct {
	expression.Env
	read []expression.Root
}

func (r *recorder) Variable(name string) any {
	if name == itemRoot.Variable {
		r.read = append(r.read, itemRoot)
	}
	return r.Env.Variable(name)
}

func (r *recorder) Member(root, name string) (any, error) {
	r.read = append(r.read, expression.Root{Variable: root, Member: name})
	return r.Env.Member(root, name)
}

// evalGuarded evaluates a formValue, and fails if a var or an item that it holds has lost a guarded entry.
func (t *Template) evalGuarded(env expression.Env) (any, error) {
	if t.guards == nil || len(t.guards()) == 0 {
		return t.eval(t.Unwrap(), env)
	}
	var branches *recorder
	seen := env
	if !t.Unwrap().IsPath() {
		branches = &recorder{Env: env}
		seen = branches
	}
	v, err := t.eval(t.Unwrap(), seen)
	switch v.(type) {
	case []any, map[string]any:
	default:
		return v, err
	}
	for _, g := range t.guards() {
		if (branches == nil || slices.Contains(branches.read, g.via)) && g.lost(env) {
			return nil, widening(t.path, g.entry.Unwrap().String()+" in "+g.holder.String())
		}
	}
	return v, nil
}
