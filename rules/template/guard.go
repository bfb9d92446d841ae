package template

import (
	"cmp"
	"maps"
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// guard is an entry of a var or of a forEach item that must not be nil, because it ends up at a required position.
//
// For example, a var holds the labels {app: ${a}, tier: ${b}}, and a manifest uses it as matchLabels. If b is nil,
// rendering the var omits tier, and the manifest receives a valid map that selects too many Pods. To detect that, the
// guarded entries are found statically and evaluated again when the manifest is rendered.
type guard struct {
	origin
	entry *Template
}

// origin records how an entry reaches a required position.
type origin struct {
	// via is the root that the manifest's expression reads directly. holder is the root that contains the entry, which
	// differs if one var includes another.
	via, holder expression.Root
	// item is the template of the forEach item that the entry belongs to, or nil if the entry applies to every item.
	item *Template
}

var itemRoot = expression.Root{Variable: "item"}

// guardSearch holds the state of findGuards.
type guardSearch struct {
	options Options
	seen    map[guardVisit]bool
	guards  []guard
}

// guardVisit identifies one search of a var. Skipping repeats keeps the search from taking exponential time.
type guardVisit struct {
	origin
	demand   string
	position position
}

// findGuards returns the guards for a formValue, by following the vars and items that can appear in its result.
func findGuards(t *Template, options Options) []guard {
	s := &guardSearch{options: options, seen: map[guardVisit]bool{}}
	if part := t.Unwrap().Discloses(fields.All())[itemRoot]; part != nil {
		s.searchItems(options.Items, part, t.position, map[*Template]bool{})
	}
	s.searchVars(t.Unwrap(), fields.All(), t.position, origin{})
	return s.guards
}

// searchItems searches each item that is listed literally in a forEach, or in a var that the forEach refers to.
func (s *guardSearch) searchItems(items *Template, demand *fields.Set, at position, done map[*Template]bool) {
	if items == nil || done[items] {
		return
	}
	done[items] = true
	if e := items.Unwrap(); e != nil {
		paths, _ := e.Results()
		for _, path := range paths {
			s.searchItems(s.varAt(path), demand, at, done)
		}
	}
	// A forEach over a map produces items of the form {key, value}.
	if items.form == formMap {
		demand = demand.Child("value")
	}
	for _, item := range items.children {
		s.search(item, demand, at, origin{via: itemRoot, holder: itemRoot, item: item})
	}
}

// varAt returns the template at a path such as vars.a.b, or nil.
func (s *guardSearch) varAt(path expression.Reference) *Template {
	if path.Variable != "vars" {
		return nil
	}
	t := s.options.Var(path.Member)
	for _, step := range path.Steps {
		t = t.Field(step.Key)
	}
	return t
}

// searchVars searches the vars that can appear in the demanded fields of an expression's result.
func (s *guardSearch) searchVars(e *expression.Expression, demand *fields.Set, at position, from origin) {
	parts := map[string]*fields.Set{}
	for root, part := range e.Discloses(demand) {
		if root.Variable == "vars" {
			parts[root.Member] = part
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		holder := expression.Root{Variable: "vars", Member: name}
		visit := guardVisit{
			origin:   origin{via: cmp.Or(from.via, holder), holder: holder, item: from.item},
			demand:   parts[name].String(),
			position: at,
		}
		if t := s.options.Var(name); t != nil && !s.seen[visit] {
			s.seen[visit] = true
			s.search(t, parts[name], at, visit.origin)
		}
	}
}

// search descends through t to the parts that are demanded whole, which are the ones placed at the position at. Below
// those it tracks the position of each entry, and adds a guard for every expression at a required one.
func (s *guardSearch) search(t *Template, demand *fields.Set, at position, from origin) {
	if t.constant || demand == nil {
		return
	}
	if t.form == formValue {
		s.searchVars(t.Unwrap(), demand, at, from)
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
		if demand.Whole() && below.required && child.form == formValue {
			s.guards = append(s.guards, guard{origin: from, entry: child})
		}
		s.search(child, part, below, from)
	}
}

// violated reports whether the entry is nil. An entry of a forEach item counts only while that item is the current one.
func (g guard) violated(env expression.Env) bool {
	// If the entry fails to evaluate, its var was not read. Otherwise the manifest's expression would have failed too.
	if entry, err := g.entry.Unwrap().Eval(env); err != nil || entry != nil {
		return false
	}
	if g.item == nil {
		return true
	}
	written, err := g.item.RenderInput(env)
	item := env.Variable(itemRoot.Variable)
	return err == nil && (jsonvalue.Equal(written, item) || jsonvalue.Equal(written, fields.Path{"value"}.Get(item)))
}

// rootRecorder is an Env that records which roots are read, so that guards in a branch that was not taken are ignored.
type rootRecorder struct {
	expression.Env
	read []expression.Root
}

func (r *rootRecorder) Variable(name string) any {
	if name == itemRoot.Variable {
		r.read = append(r.read, itemRoot)
	}
	return r.Env.Variable(name)
}

func (r *rootRecorder) Member(root, name string) (any, error) {
	r.read = append(r.read, expression.Root{Variable: root, Member: name})
	return r.Env.Member(root, name)
}

// evalGuarded evaluates a formValue, and fails if the result is a list or a map and one of its guards is violated.
func (t *Template) evalGuarded(env expression.Env) (any, error) {
	if t.guards == nil || len(t.guards()) == 0 {
		return t.eval(t.Unwrap(), env)
	}
	var recorder *rootRecorder
	evalEnv := env
	if !t.Unwrap().IsPath() {
		recorder = &rootRecorder{Env: env}
		evalEnv = recorder
	}
	v, err := t.eval(t.Unwrap(), evalEnv)
	switch v.(type) {
	case []any, map[string]any:
	default:
		return v, err
	}
	for _, g := range t.guards() {
		wasRead := recorder == nil || slices.Contains(recorder.read, g.via)
		if wasRead && g.violated(env) {
			return nil, wideningError(t.path, g.entry.Unwrap().String()+" in "+g.holder.String())
		}
	}
	return v, nil
}
