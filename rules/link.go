package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

// linker compiles into one rule the parts of libraries that it uses, each when it is first named. A library's var
// becomes a var of the rule, such as "workload.registry", so that every analysis of vars holds for it too.
type linker struct {
	*formulaCompiler
	// own stands for the rule's own text. links holds the libraries in the order in which they were first named.
	own   *link
	links []*link
	// checked is the library that is being checked on its own, if any.
	checked   *library
	functions map[string]*function
	// callers holds the functions that are being compiled, outermost first. The vars that they read wait in deferred,
	// so that a cycle through a var is found by the check of vars.
	callers  []*function
	deferred []func()
	// expanded is the size of the rule with each call and include written out.
	expanded expansion
}

// link is the rule itself or one of its libraries, with a record of what the rule uses of it.
type link struct {
	*library
	// key is the library's name, unless another that the rule uses has that name too.
	key string
	// parts holds the used parts, by section and name.
	parts map[string]map[string]any
	// codeUses and fieldUses hold the key of each library that the used parts name, by its alias.
	codeUses, fieldUses map[string]any
}

func newLink(l *library, key string) *link {
	return &link{
		library: l, key: key, parts: map[string]map[string]any{}, codeUses: map[string]any{}, fieldUses: map[string]any{},
	}
}

// function is a compiled function of a library.
type function struct {
	name   string
	callee *expression.Callee
	sites  []*site
	// digest is a hash of the function and of those that it calls, and size counts those too.
	digest string
	size   expansion
}

func newLinker(formulas *formulaCompiler, used uses) *linker {
	l := &linker{formulaCompiler: formulas, own: newLink(&library{uses: used}, ""), functions: map[string]*function{}}
	l.expanded.maxBytes = used.maxBytes
	// The libraries that the rule names itself come first, so that they keep their names.
	for _, alias := range used.aliases() {
		if named := used.byAlias[alias]; named != nil {
			l.linkTo(named)
		}
	}
	return l
}

// check returns the link through which a library is compiled on its own.
func (l *linker) check(checked *library) *link {
	l.checked = checked
	return l.linkTo(checked)
}

func (l *linker) linkTo(target *library) *link {
	if i := slices.IndexFunc(l.links, func(k *link) bool { return k.library == target }); i >= 0 {
		return l.links[i]
	}
	key := target.name
	// A tenant's library may have the name of a private one that a public one uses.
	for n := 2; slices.ContainsFunc(l.links, func(k *link) bool { return k.key == key }); n++ {
		key = strings.TrimRight(target.name[:min(len(target.name), 50)], "-") + "-" + strconv.Itoa(n)
	}
	l.links = append(l.links, newLink(target, key))
	return l.links[len(l.links)-1]
}

// follow returns the library that an alias of a text stands for, and notes that in one of the text's records.
func (l *linker) follow(from *link, alias string, record map[string]any) *link {
	to := from
	if target := from.uses.byAlias[alias]; target != nil {
		to = l.linkTo(target)
	}
	if to != from || alias != to.key {
		record[alias] = to.key
	}
	return to
}

// take returns a part of a library, and records that the rule uses it. Errors in the part also give the caller.
// Finding that takes a search of the caller's text, so it is done only if needed.
func (l *linker) take(from *link, section, name string, findCaller func(name string) yamlnode.Cursor) *yamlnode.Node {
	part := from.record(section, name)
	if from.library == l.checked {
		return part
	}
	return part.UsedAt(findCaller(name))
}

func (k *link) record(section, name string) *yamlnode.Node {
	if k.parts[section] == nil {
		k.parts[section] = map[string]any{}
	}
	part := k.spec.Get(section, name)
	k.parts[section][name] = part.Value
	return part
}

// addSymbols adds the libraries that a formula can name. In a library, vars holds that library's own.
func (l *linker) addSymbols(symbols map[string]expression.Symbol, in location) {
	from := l.textOf(in)
	for _, alias := range from.aliases() {
		named := from.library
		if target := from.uses.byAlias[alias]; target != nil {
			named = target
		}
		symbols[alias] = expression.Symbol{
			Members: named.values,
			Member: func(name string) expression.Symbol {
				return l.symbol(l.follow(from, alias, from.codeUses), name, in)
			},
		}
	}
	if in.library != nil {
		symbols[varVars] = expression.Symbol{
			Members: from.values[:len(from.spec.Get(varVars).Pairs())],
			Member:  func(name string) expression.Symbol { return l.symbol(from, name, in) },
		}
	}
}

// textOf returns the rule or the library in which a formula is written.
func (l *linker) textOf(in location) *link {
	if in.library != nil {
		return in.library
	}
	return l.own
}

// symbol returns a var or a function of a library, for one use at a location.
func (l *linker) symbol(of *link, name string, in location) expression.Symbol {
	if of.spec.Get(varVars).Has(name) {
		return l.varSymbol(of, name, in)
	}
	f := l.functions[of.key+"."+name]
	if i := slices.Index(l.callers, f); i >= 0 {
		var cycle []string
		for _, caller := range l.callers[i:] {
			cycle = append(cycle, caller.name)
		}
		return expression.Symbol{Refused: fmt.Sprintf("%s calls itself: %s -> %[1]s", f.name, strings.Join(cycle, " -> "))}
	}
	if f == nil {
		f = l.compileFunction(of, name, in)
	}
	if len(l.callers) > 0 {
		l.callers[len(l.callers)-1].size.add(f.size)
	}
	// Only the first use beyond a limit is an error. The others must cost nothing.
	if l.expanded.problem() != "" {
		return expression.Symbol{Callee: emptyCallee(f.name, f.callee.Args)}
	}
	l.expanded.add(f.size)
	return expression.Symbol{Callee: f.callee, Refused: l.expanded.problem()}
}

func (l *linker) varSymbol(of *link, name string, in location) expression.Symbol {
	root := expression.Root{Variable: varVars, Member: of.key + "." + name}
	if l.rule.Vars[root.Member] == nil {
		value := l.take(of, varVars, name, in.mention)
		entry := yamlnode.Entry{Key: of.spec.Get(varVars).Entry(name).Key, Value: value}
		l.rule.Vars[root.Member] = &Var{}
		l.expanded.add(sizeOf(value))
		compile := func() { l.compileHiddenVar(root.Member, entry, inPass().inLibrary(of)) }
		if len(l.callers) > 0 && countExpressions(value) > 0 {
			l.deferred = append(l.deferred, compile)
		} else {
			compile()
		}
	}
	symbol := expression.Symbol{Root: root}
	if value, literal := l.rule.varTemplate(root.Member).Literal(); literal {
		symbol.Constant = &expression.Constant{Value: value}
	}
	return symbol
}

func (l *linker) compileFunction(of *link, name string, caller location) *function {
	spec := l.take(of, sectionFunctions, name, caller.mention)
	f := &function{name: of.key + "." + name, size: sizeOf(spec)}
	l.functions[f.name] = f

	in := inPass(sectionFunctions, f.name).inLibrary(of)
	in.owner = expression.Root{Variable: sectionFunctions, Member: f.name}
	in.restrictions = nil // A function is restricted by the expressions that call it.
	in.args = map[string]expression.Symbol{}
	var args []string
	for _, arg := range spec.Get("args").List() {
		args = append(args, arg.Raw)
		in.args[arg.Raw] = expression.Symbol{Root: expression.Root{Variable: expression.Arguments, Member: arg.Raw}}
	}
	l.rule.mount(in.path, spec.Get("value"))
	l.refuseBarePath(spec.Get("value"), "value", in)
	l.callers = append(l.callers, f)
	body := l.template(spec.Get("value"), in, template.Options{})
	l.callers = l.callers[:len(l.callers)-1]

	f.sites = body.sites
	f.digest = revision([]any{spec.Value, l.digestsOfCallees(f.sites)})
	f.callee = emptyCallee(f.name, args)
	if body.template != nil {
		inKey := slices.ContainsFunc(f.sites, func(s *site) bool { return s.InKey })
		f.callee = expression.NewCallee(f.name, args, body.template, inKey)
	}
	for len(l.callers) == 0 && len(l.deferred) > 0 {
		compile := l.deferred[0]
		l.deferred = l.deferred[1:]
		compile()
	}
	return f
}

// emptyCallee stands in for a function that has an error, so that its callers have none of their own.
func emptyCallee(name string, args []string) *expression.Callee {
	body, _ := template.Compile(nil, &expression.Scope{}, template.Options{}) // A nil always compiles.
	return expression.NewCallee(name, args, body, false)
}

// digestsOfCallees returns the digest of each function that some expressions call, by its name.
func (l *linker) digestsOfCallees(sites []*site) map[string]string {
	found := map[string]string{}
	for _, s := range sites {
		for _, callee := range s.Expression.Callees() {
			found[callee.Name] = l.functions[callee.Name].digest
		}
	}
	return found
}

// find resolves a text such as workload.expose, which names a part in a section of a library. If there is no such part
// it reports that, and returns nil.
func (l *linker) find(from *link, section, text string, at yamlnode.Cursor) (_ *link, name string) {
	alias, name, qualified := strings.Cut(text, ".")
	if !qualified {
		l.Errorf(at, "%q is not of the form LIBRARY.NAME", text)
		return nil, ""
	}
	if !slices.Contains(from.aliases(), alias) {
		err := l.Errorf(at, "%s is not among the libraries under use", alias)
		err.Suggest("add it there, as in use: [" + alias + "]")
		err.SuggestNearest(alias, from.aliases())
		return nil, ""
	}
	record := from.codeUses
	if section == sectionFields {
		record = from.fieldUses
	}
	to := l.follow(from, alias, record)
	if names := to.names(section); !slices.Contains(names, name) {
		err := l.Errorf(at, "the library %s has no %s under %s", to.name, name, section)
		if names != nil {
			err.Suggest("it has " + strings.Join(names, ", "))
		}
		err.SuggestNearest(name, names)
		return nil, ""
	}
	return to, name
}
