package rules

import (
	"slices"
	"strings"

	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// groupKeys lists the keys that a group may have.
var groupKeys = []string{"name", "when", "forEach", "with", "include", "actions"}

// group is an ActionGroup during compilation.
type group struct {
	*ActionGroup
	parent *group
	// specs holds the group's own actions and groups, and names their names.
	specs []*actionSpec
	names []string
	// library and included are set for an include: the library, and its action.
	library  *link
	included *yamlnode.Node
	// loops is true if the group has the key forEach, and forEach is then its formula.
	loops   bool
	forEach *formula
	// shape and shaping are as in actionCompiler, for the when and forEach of this group and of those around it.
	shape   []any
	shaping []*site
}

func (s *actionSpec) isGroup() bool { return s.YAML.Has("include") || s.YAML.Has("actions") }

// qualify returns the full name of an action or a group in this one. The receiver is nil outside any group.
func (g *group) qualify(name string) string {
	if g == nil {
		return name
	}
	return g.Name + "." + name
}

// loop returns the group with forEach among this one and those around it, or nil.
func (g *group) loop() *group {
	for g != nil && !g.loops {
		g = g.parent
	}
	return g
}

// declareGroups finds the actions of the groups among some actions, which are written in the text from. It returns
// false once the rule is over a limit.
func (c *compiler) declareGroups(specs []*actionSpec, parent *group, from *link) bool {
	for _, spec := range specs {
		if c.actionCount++; c.actionCount > maxEntries {
			c.Errorf(spec.YAML.At, "a rule may have at most %d actions, with those of its groups", maxEntries)
			return false
		}
		if !spec.isGroup() {
			continue
		}
		g := c.newGroup(spec, parent)
		c.groups[spec] = g
		if spec.Include != nil && !c.include(g, spec.Include, from) {
			return false
		}
		if !c.declareMembers(g, from) {
			return false
		}
	}
	return true
}

func (c *compiler) newGroup(spec *actionSpec, parent *group) *group {
	g := &group{
		ActionGroup: &ActionGroup{Name: parent.qualify(spec.Name.Str())},
		parent:      parent, specs: spec.Actions, loops: spec.YAML.Has("forEach"),
	}
	if parent != nil {
		g.Parent = parent.ActionGroup
	}
	if !spec.YAML.Has("name") {
		c.Errorf(spec.YAML.At, "a group needs a name").Suggest("add name: beside include or actions")
	}
	if outer := parent.loop(); outer != nil && g.loops {
		c.Errorf(spec.YAML.KeyAt("forEach"), "a group with forEach cannot be in another, and %s has one", outer.Name).
			Suggest("put this forEach on the group's actions")
	}
	if written := spec.YAML.Get("actions"); written.JSONType() == "array" && len(written.Items) == 0 {
		c.Errorf(written.At, "this group has no actions").Suggest("remove it")
	}
	c.RefuseBoth(spec.YAML, "include", "actions")
	for _, e := range spec.YAML.Entries {
		if !slices.Contains(groupKeys, e.Name()) {
			c.Errorf(e.Key.At, "a group cannot have %s", e.Name()).Suggest("put it on an action of the group")
		}
	}
	return g
}

// include gives a group the actions of a library. It returns false if the rule is then over a limit.
func (c *compiler) include(g *group, text *yamlnode.Node, from *link) bool {
	linker := c.formulas.linker
	if !c.Literal(text, "include") {
		return true
	}
	library, name := linker.find(from, varActions, text.Raw, text.At)
	if library == nil {
		return true
	}
	g.Include = library.key + "." + name
	cycle := []string{g.Include}
	for outer := g.parent; outer != nil; outer = outer.parent {
		if outer.Include == "" {
			continue
		}
		if cycle = slices.Insert(cycle, 0, outer.Include); outer.Include == g.Include {
			c.Errorf(text.At, "%s includes itself: %s", g.Include, strings.Join(cycle, " -> "))
			return true
		}
	}
	linker.expanded.add(sizeOf(library.spec.Get(varActions, name)))
	if problem := linker.expanded.problem(); problem != "" {
		c.Errorf(text.At, "%s", problem)
		return false
	}
	atInclude := func(string) yamlnode.Cursor { return text.At }
	c.setIncluded(g, library, linker.take(library, varActions, name, atInclude))
	return true
}

func (c *compiler) setIncluded(g *group, library *link, action *yamlnode.Node) {
	g.library, g.included = library, action
	g.specs = validate.Decode[libraryActionSpec](c.Validator, action, "an action of a library").Actions
}

// declareMembers records the names in a group, and then declares the groups in it.
func (c *compiler) declareMembers(g *group, from *link) bool {
	c.rule.Groups[g.Name] = g.ActionGroup
	c.formulas.groups[g.Name] = g
	var names []*yamlnode.Node
	for _, spec := range g.specs {
		if name := spec.Name; name != nil {
			names = append(names, name)
			if g.loops && (name.Raw == EntryItem || name.Raw == EntryResult) {
				c.Errorf(name.At, "each entry of actions.%s has a key %s already", g.Name, name.Raw).
					Suggest("choose another name")
			}
		}
	}
	g.names = c.declare(varActions+"."+g.Name, names)
	if g.library != nil {
		from = g.library
	}
	return c.declareGroups(g.specs, g, from)
}
