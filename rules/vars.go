package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/template"
)

// definition is a var or a look-up: something that has a name, and is evaluated when it is read.
type definition struct {
	yaml     *node
	formulas []*formula
	// uses holds the restricted things that it uses, directly or not.
	uses map[string]bool
	// actions holds the names of the actions whose results it reads, directly or not.
	actions map[string]bool
	// digest is a hash of its text and of all that it reads.
	digest string
}

// sites lists the expressions that evaluating it may evaluate.
func (d *definition) sites() []*site {
	var all []*site
	for _, f := range d.formulas {
		all = append(all, f.sites...)
	}
	return all
}

func (c *compiler) vars(section *node) {
	c.rule.Vars = map[string]*Var{}
	for _, e := range section.pairs() {
		in := inPass(varVars, e.name())
		in.owner, in.restrictions = expression.Root{Variable: varVars, Member: e.name()}, nil
		c.definitions[in.owner] = &definition{yaml: e.value}
		if e.value.value == nil && e.value.raw == "" && !e.value.broken {
			c.refuseEmpty(e, false)
		}
		if c.isBarePath(e.value.str()) {
			c.errorf(e.value.at, "this var would stay as it is written, because an expression goes in ${ }").
				suggest(fmt.Sprintf("write ${%s}; for the literal text, write ${%[1]q}", e.value.str()))
		}
		c.rule.Vars[e.name()] = &Var{Template: c.text(e.value, in)}
	}
}

var barePath = regexp.MustCompile(`^(\w+)\.(\w+)(?:\.\w+|\[[^\]]+\])*(?: \?\? .+)?$`)

// isBarePath reports whether a text only reads a field of object or of one of the rule's names, perhaps with a default.
func (c *compiler) isBarePath(text string) bool {
	parts := barePath.FindStringSubmatch(text)
	if parts == nil || isComputed(text) {
		return false
	}
	if parts[1] == varObject {
		return slices.Contains([]string{"metadata", "spec", "status", "data"}, parts[2])
	}
	return slices.Contains(c.members[parts[1]], parts[2])
}

// sortDefinitions puts each var and look-up after those that it reads, and refuses cycles.
func (c *compiler) sortDefinitions() {
	done := map[expression.Root]bool{}
	var stack []string
	var visit func(root expression.Root)
	visit = func(root expression.Root) {
		done[root] = false
		stack = append(stack, root.String())
		for _, s := range c.definitions[root].sites() {
			for _, read := range s.mentions {
				switch finished, begun := done[read]; {
				case c.definitions[read] == nil, finished, begun && c.full():
				case begun:
					cycle := slices.Concat(stack[slices.Index(stack, read.String()):], []string{read.String()})
					c.errorf(s.mention(read), "%s depends on itself: %s", read.String(), strings.Join(cycle, " -> "))
				default:
					visit(read)
				}
			}
		}
		stack = stack[:len(stack)-1]
		done[root] = true
		c.order = append(c.order, root)
		c.rule.lists[root] = root.Variable == varVars && c.rule.varTemplate(root.Member).IsList()
	}
	for _, section := range []string{varRelated, varVars} {
		for _, name := range c.members[section] {
			if root := (expression.Root{Variable: section, Member: name}); c.definitions[root] != nil && !done[root] {
				visit(root)
			}
		}
	}
}

// varTemplate gives the template of a var, or nil.
func (r *Rule) varTemplate(name string) *template.Template {
	if v := r.Vars[name]; v != nil {
		return v.Template
	}
	return nil
}

// written gives the part of a template under a path, or nil. Where a whole value
// is a var, it goes on in what that var holds.
func (r *Rule) written(t *template.Template, path ...string) *template.Template {
	if e := t.Unwrap(); e != nil {
		if paths, complete := e.Results(); complete && len(paths) == 1 && paths[0].Variable == varVars && len(paths[0].Steps) == 0 {
			t = r.varTemplate(paths[0].Member)
		}
	}
	if t == nil || len(path) == 0 {
		return t
	}
	return r.written(t.Field(path[0]), path[1:]...)
}

// isList reports whether a root is always a list, or nil.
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
