package rules

import (
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// group compiles a group at a location, and returns its actions.
func (c *compiler) group(spec *actionSpec, in location) []*Action {
	g := c.groups[spec]
	if g.parent != nil {
		g.shape, g.shaping = slices.Clone(g.parent.shape), slices.Clone(g.parent.shaping)
	}
	shapedBy := func(key string, f *formula) *formula {
		if f.yaml != nil {
			g.shape = append(g.shape, map[string]any{key: f.yaml.Value})
			g.shaping = append(g.shaping, f.sites...)
		}
		return f
	}
	if g.loops {
		g.forEach = shapedBy("forEach", c.formulas.forEach(spec.ForEach, in))
		g.ForEach = g.forEach.template
		in = in.over(g.forEach)
		in.loop = g
	}
	g.When = shapedBy("when", c.formulas.expression(spec.When, in.at("when").refusing(nowInCondition))).expression
	args := c.arguments(g, spec, in)

	if g.library != nil {
		in = in.inLibrary(g.library)
		c.rule.mount(in.at("actions").path, g.included.Get("actions"))
	}
	return c.members(g, in, args)
}

// members compiles the actions of a group, which can read some arguments beside those of the location.
func (c *compiler) members(g *group, in location, args map[string]expression.Symbol) []*Action {
	outer := in.args
	in.group, in.args = g, map[string]expression.Symbol{}
	maps.Copy(in.args, outer)
	maps.Copy(in.args, args)
	g.Actions = c.actions(g.specs, in.at("actions"))
	return g.Actions
}

// arguments compiles the with of a group. Each value becomes a var of the rule, such as "net.with.port".
func (c *compiler) arguments(g *group, spec *actionSpec, in location) map[string]expression.Symbol {
	args := map[string]expression.Symbol{}
	var given []*yamlnode.Node
	for _, e := range spec.With.Pairs() {
		given = append(given, e.Key)
		args[e.Name()] = g.argument(e.Name())
		name := args[e.Name()].Root.Member
		if value := c.formulas.compileHiddenVar(name, e, in); c.formulas.dependsOnItem(value) {
			c.rule.Vars[name].Loop = in.loop.ActionGroup
		}
	}
	if !spec.YAML.Has("include") {
		c.checkArgNames(given, c.formulas.linker.textOf(in).aliases())
	} else if g.included != nil {
		c.matchArguments(g, spec, args)
	}
	return args
}

func (g *group) argument(name string) expression.Symbol {
	return expression.Symbol{Root: expression.Root{Variable: varVars, Member: g.Name + ".with." + name}}
}

// matchArguments reports the differences between the with of an include and the args of the library's action. It makes
// args hold just the latter, so that the action has no errors because of them.
func (c *compiler) matchArguments(g *group, spec *actionSpec, args map[string]expression.Symbol) {
	var wanted, missing []string
	for _, arg := range g.included.Get("args").List() {
		wanted = append(wanted, arg.Raw)
		if _, given := args[arg.Raw]; !given {
			missing = append(missing, arg.Raw)
			args[arg.Raw] = g.argument(arg.Raw)
		}
	}
	misspelt := false
	for _, e := range spec.With.Pairs() {
		if !slices.Contains(wanted, e.Name()) {
			misspelt = true
			delete(args, e.Name())
			err := c.Errorf(e.Key.At, "%s, at %s, has no argument %s", g.Include, g.included.At.Position(), e.Name())
			err.Suggest("its args are [" + strings.Join(wanted, ", ") + "]")
			err.SuggestNearest(e.Name(), missing)
		}
	}
	if missing != nil && !misspelt {
		c.Errorf(spec.Include.At, "%s, at %s, needs %s", g.Include, g.included.At.Position(),
			validate.Enumerate(missing, "and")).Suggest("give a value under with, or null for none")
	}
}

// checkLibraryAction compiles an action of a library as if it were included, with arguments of unknown values.
func (c *compiler) checkLibraryAction(library *link, action yamlnode.Entry) {
	g := &group{ActionGroup: &ActionGroup{Name: action.Name(), Include: library.key + "." + action.Name()}}
	c.setIncluded(g, library, action.Value)
	if len(g.specs) == 0 {
		c.Errorf(action.Key.At, "%s has no actions", g.Include).Suggest("remove it")
	}
	if c.actionCount > maxEntries || c.formulas.linker.expanded.problem() != "" || !c.declareMembers(g, library) {
		return
	}
	args := map[string]expression.Symbol{}
	for _, arg := range action.Value.Get("args").List() {
		args[arg.Raw] = g.argument(arg.Raw)
	}
	c.members(g, inPass(varActions, action.Name()).inLibrary(library), args)
}

// forEach compiles the forEach of an action or a group.
func (c *formulaCompiler) forEach(n *yamlnode.Node, in location) *formula {
	if n.JSONType() == "array" {
		return c.template(n, in.at("forEach"), template.Options{})
	}
	return c.expression(n, in.at("forEach"))
}

// dependsOnItem reports whether a formula is in a group with forEach, and may differ from one of its items to the next.
func (c *formulaCompiler) dependsOnItem(f *formula) bool {
	if f.loop == nil {
		return false
	}
	varies := func(root expression.Root) bool {
		switch root.Variable {
		case varItem, varIndex:
			return f.items == f.loop.forEach || c.dependsOnItem(f.items)
		case varVars:
			return c.rule.Vars[root.Member] != nil && c.rule.Vars[root.Member].Loop != nil
		}
		return root.Variable == varActions && strings.HasPrefix(root.Member, f.loop.Name+".")
	}
	return slices.ContainsFunc(f.sites, func(s *site) bool { return slices.ContainsFunc(s.mentions, varies) })
}
