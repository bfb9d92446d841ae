package rules

import (
	"fmt"
	"regexp"
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

// definition is a var or a look-up: a named value that is evaluated when an expression reads it.
type definition struct {
	yaml     *yamlnode.Node
	formulas []*formula
}

// sites returns the expressions of the definition.
func (d *definition) sites() []*site {
	var all []*site
	for _, f := range d.formulas {
		all = append(all, f.sites...)
	}
	return all
}

func (c *compiler) vars(section *yamlnode.Node) {
	for _, e := range section.Pairs() {
		c.formulas.compileVar(e.Name(), e, inPass())
	}
}

// compileVar compiles the value of an entry as the var of a name, with the variables of a location.
func (c *formulaCompiler) compileVar(name string, e yamlnode.Entry, in location) *formula {
	in.path = []string{varVars, name}
	in.owner = expression.Root{Variable: varVars, Member: name}
	// A var is restricted by the expressions that read it.
	in.restrictions = nil
	c.definitions[in.owner] = &definition{yaml: e.Value}
	if e.Value.Value == nil && e.Value.Raw == "" && !e.Value.Broken {
		c.RefuseEmpty(e, false)
	}
	c.refuseBarePath(e.Value, "var", in)
	f := c.template(e.Value, in, template.Options{})
	c.rule.Vars[name] = &Var{Template: f.template}
	return f
}

// compileHiddenVar is compileVar for a var of a library, or an argument of a group.
func (c *formulaCompiler) compileHiddenVar(name string, e yamlnode.Entry, in location) *formula {
	c.hiddenVars = append(c.hiddenVars, name)
	c.rule.mount([]string{varVars, name}, e.Value)
	return c.compileVar(name, e, in)
}

func (c *formulaCompiler) refuseBarePath(n *yamlnode.Node, what string, in location) {
	if c.isBarePath(n.Str(), in) {
		c.Errorf(n.At, "this %s would stay as it is written, because an expression goes in ${ }", what).
			Suggest(fmt.Sprintf("write ${%s}; for the literal text, write ${%[1]q}", n.Str()))
	}
}

var barePath = regexp.MustCompile(`^(\w+)\.(\w+)(?:\.\w+|\[[^\]]+\])*(?: \?\? .+)?$`)

// isBarePath reports whether a text looks like an expression that was written without ${ }: a field of object or a
// name that the rule declares, optionally followed by a default.
func (c *formulaCompiler) isBarePath(text string, in location) bool {
	parts := barePath.FindStringSubmatch(text)
	if parts == nil || yamlnode.IsComputed(text) {
		return false
	}
	if parts[1] == varObject {
		return slices.Contains([]string{"metadata", "spec", "status", "data"}, parts[2])
	}
	scope := c.scope(in)
	return slices.Contains(scope.Members[parts[1]], parts[2]) || slices.Contains(scope.Symbols[parts[1]].Members, parts[2])
}

// varTemplate returns the template of a var, or nil.
func (r *Rule) varTemplate(name string) *template.Template {
	if v := r.Vars[name]; v != nil {
		return v.Template
	}
	return nil
}

// written returns the part of a template at a path, or nil. If a value on the way is just a reference to a var, or a
// call of a library's function, it continues in the template of that.
func (r *Rule) written(t *template.Template, path ...string) *template.Template {
	// The limit ends a cycle of vars, which is reported elsewhere.
	for range maxEntries {
		next, isReference := r.referent(t.Unwrap())
		if !isReference {
			break
		}
		t = next
	}
	if t == nil || len(path) == 0 {
		return t
	}
	return r.written(t.Field(path[0]), path[1:]...)
}

// referent returns the template of the var or the function that an expression, which may be nil, is just a use of.
func (r *Rule) referent(e *expression.Expression) (_ *template.Template, isReference bool) {
	if e == nil {
		return nil, false
	}
	if callee := e.Callee(); callee != nil {
		return template.BodyOf(callee), true
	}
	paths, complete := e.Results()
	if complete && len(paths) == 1 && paths[0].Variable == varVars && len(paths[0].Steps) == 0 {
		return r.varTemplate(paths[0].Member), true
	}
	return nil, false
}

// listsIn returns a function that reports whether a root always evaluates to a list or nil, in a group with forEach or
// outside any.
func (r *Rule) listsIn(loop *group) func(expression.Root) bool {
	var in *ActionGroup
	if loop != nil {
		in = loop.ActionGroup
	}
	return func(root expression.Root) bool {
		switch root.Variable {
		case varRelated:
			return r.Related[root.Member] != nil && !r.Related[root.Member].Single
		case varActions:
			action := r.Named[root.Member]
			return r.Groups[root.Member] != nil || action != nil && action.Child != nil && action.IsListIn(in)
		}
		return r.lists[root]
	}
}
