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
	c.rule.Vars = map[string]*Var{}
	for _, e := range section.Pairs() {
		in := inPass(varVars, e.Name())
		in.owner = expression.Root{Variable: varVars, Member: e.Name()}
		// A var is restricted by the expressions that read it.
		in.restrictions = nil
		c.formulas.definitions[in.owner] = &definition{yaml: e.Value}
		if e.Value.Value == nil && e.Value.Raw == "" && !e.Value.Broken {
			c.RefuseEmpty(e, false)
		}
		if c.isBarePath(e.Value.Str()) {
			c.Errorf(e.Value.At, "this var would stay as it is written, because an expression goes in ${ }").
				Suggest(fmt.Sprintf("write ${%s}; for the literal text, write ${%[1]q}", e.Value.Str()))
		}
		c.rule.Vars[e.Name()] = &Var{Template: c.formulas.text(e.Value, in)}
	}
}

var barePath = regexp.MustCompile(`^(\w+)\.(\w+)(?:\.\w+|\[[^\]]+\])*(?: \?\? .+)?$`)

// isBarePath reports whether a text looks like an expression that was written without ${ }: a field of object or a
// name that the rule declares, optionally followed by a default.
func (c *compiler) isBarePath(text string) bool {
	parts := barePath.FindStringSubmatch(text)
	if parts == nil || yamlnode.IsComputed(text) {
		return false
	}
	if parts[1] == varObject {
		return slices.Contains([]string{"metadata", "spec", "status", "data"}, parts[2])
	}
	return slices.Contains(c.formulas.members[parts[1]], parts[2])
}

// varTemplate returns the template of a var, or nil.
func (r *Rule) varTemplate(name string) *template.Template {
	if v := r.Vars[name]; v != nil {
		return v.Template
	}
	return nil
}

// written returns the part of a template at a path, or nil. If a value on the way is just a reference to a var, it
// continues in that var's template.
func (r *Rule) written(t *template.Template, path ...string) *template.Template {
	if e := t.Unwrap(); e != nil {
		if paths, complete := e.Results(); complete && len(paths) == 1 && paths[0].Variable == varVars &&
			len(paths[0].Steps) == 0 {
			t = r.varTemplate(paths[0].Member)
		}
	}
	if t == nil || len(path) == 0 {
		return t
	}
	return r.written(t.Field(path[0]), path[1:]...)
}

// isList reports whether a root always evaluates to a list or nil.
func (r *Rule) isList(root expression.Root) bool {
	switch root.Variable {
	case varRelated:
		return r.Related[root.Member] != nil && !r.Related[root.Member].Single
	case varActions:
		action := r.Named[root.Member]
		return action != nil && action.Child != nil && action.ForEach != nil
	}
	return r.lists[root]
}
