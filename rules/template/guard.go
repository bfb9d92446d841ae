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
//
// An entry of a library's function depends on the arguments, so the expression that calls the function is evaluated
// instead, while the entries that it omits are recorded.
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
	// callee is the function that holds the entry, if any. caller is the expression outside any function that
	// leads to it.
	callee *expression.Callee
	caller *expression.Expression
	// varName names the var in whose Env the entry or its caller is evaluated. It is empty outside any var.
	varName string
}

// call is a call of a library's function that a search has entered.
type call struct {
	expression.Invocation
	// from and outer say where the call and its arguments are written.
	from  origin
	outer *call
}

// VarScoper is an Env in which some vars are evaluated in another Env.
type VarScoper interface {
	EnvOfVar(name string) expression.Env
}

var itemRoot = expression.Root{Variable: "item"}

// guardSearch holds the state of findGuards.
type guardSearch struct {
	options Options
	seen    map[guardVisit]bool
	guards  []guard
	// call is the innermost function that the search is in, or nil.
	call *call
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
	s.searchResult(t.Unwrap(), fields.All(), t.position, origin{})
	return s.guards
}

// searchResult searches the items, vars, functions and arguments that can appear in the demanded fields of an
// expression's result.
func (s *guardSearch) searchResult(e *expression.Expression, demand *fields.Set, at position, from origin) {
	from.caller = cmp.Or(from.caller, e)
	disclosed, invocations := e.Sources(demand)
	if part := disclosed[itemRoot]; part != nil && from.item == nil {
		items := s.options.Items
		if from.varName != "" {
			items = s.options.GroupItems
		}
		ofItem := origin{via: cmp.Or(from.via, itemRoot), holder: itemRoot, varName: from.varName}
		s.searchItems(items, part, at, ofItem, map[*Template]bool{})
	}
	byName := func(a, b expression.Root) int { return cmp.Compare(a.String(), b.String()) }
	for _, root := range slices.SortedFunc(maps.Keys(disclosed), byName) {
		switch entered := s.call; root.Variable {
		case "vars":
			s.searchVar(root, disclosed[root], at, from)
		case expression.Arguments:
			s.call = entered.outer
			s.searchResult(entered.Argument(root.Member), disclosed[root], at, entered.from)
			s.call = entered
		}
	}
	for _, invocation := range invocations {
		inside := from
		inside.callee = invocation.Callee
		s.call = &call{Invocation: invocation, from: from, outer: s.call}
		s.search(BodyOf(invocation.Callee), invocation.Demand, at, inside)
		s.call = s.call.outer
	}
}

// BodyOf returns the template of a library's function.
func BodyOf(callee *expression.Callee) *Template { return callee.Body.(*Template) }

// searchItems searches each item that is listed literally in a forEach, or in a var that the forEach refers to.
func (s *guardSearch) searchItems(
	items *Template, demand *fields.Set, at position, from origin, done map[*Template]bool,
) {
	if items == nil || done[items] {
		return
	}
	done[items] = true
	if e := items.Unwrap(); e != nil {
		paths, _ := e.Results()
		for _, path := range paths {
			s.searchItems(s.varAt(path), demand, at, from, done)
		}
	}
	// A forEach over a map produces items of the form {key, value}.
	if items.form == formMap {
		demand = demand.Child("value")
	}
	for _, item := range items.children {
		from.item = item
		s.search(item, demand, at, from)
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

// searchVar searches the demanded fields of a var.
func (s *guardSearch) searchVar(holder expression.Root, demand *fields.Set, at position, from origin) {
	visit := guardVisit{
		origin:   origin{via: cmp.Or(from.via, holder), holder: holder, item: from.item, varName: holder.Member},
		demand:   demand.String(),
		position: at,
	}
	if t := s.options.Var(holder.Member); t != nil && !s.seen[visit] {
		s.seen[visit] = true
		entered := s.call
		s.call = nil
		s.search(t, demand, at, visit.origin)
		s.call = entered
	}
}

// search descends through t to the parts that are demanded whole, which are the ones placed at the position at. Below
// those it tracks the position of each entry, and adds a guard for every expression at a required one.
func (s *guardSearch) search(t *Template, demand *fields.Set, at position, from origin) {
	if t.constant || demand == nil {
		return
	}
	if t.form == formValue {
		s.searchResult(t.Unwrap(), demand, at, from)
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
	if scoper, ok := env.(VarScoper); ok && g.varName != "" {
		env = scoper.EnvOfVar(g.varName)
	}
	if !g.isNil(env) {
		return false
	}
	if g.item == nil {
		return true
	}
	written, err := g.item.RenderInput(env)
	item := env.Variable(itemRoot.Variable)
	return err == nil && (jsonvalue.Equal(written, item) || jsonvalue.Equal(written, fields.Path{"value"}.Get(item)))
}

// isNil evaluates the entry again. If that fails, its var was not read, or the manifest's expression would have failed.
func (g guard) isNil(env expression.Env) bool {
	if g.callee == nil {
		entry, err := g.entry.Unwrap().Eval(env)
		return err == nil && entry == nil
	}
	recorder := &evalRecorder{Wrapper: expression.Wrapper{Env: env}}
	_, err := g.caller.Eval(recorder)
	return err == nil && slices.Contains(recorder.omitted, g.entry)
}

// subject names the entry in an error.
func (g guard) subject() string {
	if g.callee != nil {
		return g.entry.Unwrap().String() + " in " + g.callee.Name
	}
	return g.entry.Unwrap().String() + " in " + g.holder.String()
}

// evalRecorder is an Env that records which roots are read, so that guards in a branch that was not taken are ignored.
// It also records the entries that functions omit.
type evalRecorder struct {
	expression.Wrapper
	read    []expression.Root
	omitted []*Template
}

// noteOmitted tells an evalRecorder that the body of a function has omitted an entry for being nil.
func noteOmitted(env expression.Env, entry *Template) {
	if r, ok := expression.Outside(env).(*evalRecorder); ok && !slices.Contains(r.omitted, entry) {
		r.omitted = append(r.omitted, entry)
	}
}

func (r *evalRecorder) Variable(name string) any {
	if name == itemRoot.Variable {
		r.read = append(r.read, itemRoot)
	}
	return r.Env.Variable(name)
}

func (r *evalRecorder) Member(root, name string) (any, error) {
	r.read = append(r.read, expression.Root{Variable: root, Member: name})
	return r.Env.Member(root, name)
}

// evalGuarded evaluates a formValue, and fails if the result is a list or a map and one of its guards is violated.
func (t *Template) evalGuarded(env expression.Env) (any, error) {
	if t.guards == nil || len(t.guards()) == 0 {
		return t.eval(t.Unwrap(), env)
	}
	var recorder *evalRecorder
	evalEnv := env
	if !t.Unwrap().IsPath() {
		recorder = &evalRecorder{Wrapper: expression.Wrapper{Env: env}}
		evalEnv = recorder
	}
	v, err := t.eval(t.Unwrap(), evalEnv)
	switch v.(type) {
	case []any, map[string]any:
	default:
		return v, err
	}
	for _, g := range t.guards() {
		var violated bool
		if g.caller == t.Unwrap() {
			violated = slices.Contains(recorder.omitted, g.entry)
		} else {
			violated = (recorder == nil || slices.Contains(recorder.read, g.via)) && g.violated(env)
		}
		if violated {
			return nil, wideningError(t.path, g.subject())
		}
	}
	return v, nil
}
