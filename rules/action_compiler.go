package rules

import (
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/validate"
)

// actionCompiler compiles one action, and keeps what the analyses need to know about it.
type actionCompiler struct {
	*validate.Validator
	*actionSpec
	rule     *Rule
	formulas *formulaCompiler
	action   *Action
	// in is the location of the action's fields.
	in location
	// shape holds the YAML values that decide which objects the action acts on, and shaping holds the expressions in
	// them. Action.Shape is their hash.
	shape                     []any
	shaping                   []*site
	forEach, manifest, target *formula
	// writes lists what a patch may set on its target.
	writes []write
	// saves is true for an http action that sets save.
	saves bool
}

// underVerb returns the location of the value under the verb's key.
func (a *actionCompiler) underVerb() location { return a.in.at(string(a.action.Verb)) }

// shapedBy records that a formula decides which objects the action acts on, and returns the formula.
func (a *actionCompiler) shapedBy(f *formula) *formula {
	a.shape = append(a.shape, f.yaml.Plain())
	a.shaping = append(a.shaping, f.sites...)
	return f
}

// refuseInShape adds restrictions to the expressions recorded so far that decide which objects the action acts on.
func (a *actionCompiler) refuseInShape(restrictions ...restriction) {
	for _, site := range a.shaping {
		site.restrictions = slices.Concat(site.restrictions, restrictions)
	}
}

func (c *compiler) actions(specs []*actionSpec, in location) []*Action {
	var actions []*Action
	for i, spec := range specs {
		action := &Action{Name: spec.Name.Str(), Path: in.at(strconv.Itoa(i)).path, Position: spec.YAML.At.Position()}
		if action.Name == "" {
			action.Name = strings.Join(in.path, ".") + "[" + strconv.Itoa(i) + "]"
		}
		s := &actionCompiler{
			Validator:  c.Validator,
			actionSpec: spec,
			rule:       c.rule,
			formulas:   c.formulas,
			action:     action,
			in:         in,
		}
		s.in.path = action.Path
		s.in.action = action
		c.compiledActions[action] = s
		c.rule.Named[action.Name] = action
		s.compile()
		actions = append(actions, action)
	}
	return actions
}

func (a *actionCompiler) compile() {
	if a.ForEach.JSONType() == "array" {
		a.forEach = a.formulas.template(a.ForEach, a.in.at("forEach"), template.Options{})
	} else {
		a.forEach = a.formulas.expression(a.ForEach, a.in.at("forEach"))
	}
	a.action.ForEach = a.shapedBy(a.forEach).template
	if a.YAML.Has("forEach") {
		a.in = a.in.with(varItem, varIndex)
	}
	a.action.When = a.shapedBy(a.formulas.expression(a.When, a.in.at("when").refusing(nowInCondition))).expression
	a.action.Cluster = a.shapedBy(a.formulas.cluster(a.Cluster, a.in)).template
	a.compileVerb()
}

func (c *compiler) hooks(spec *hooksSpec) {
	c.rule.Hooks = map[Event][]*Action{}
	lists := spec.byEvent()
	for _, event := range hookEvents {
		if actions := c.actions(lists[event], inPass("hooks").forEvent(event)); actions != nil {
			c.rule.Hooks[event] = actions
		}
	}
}

func (h *hooksSpec) byEvent() map[Event][]*actionSpec {
	if h == nil {
		return nil
	}
	return map[Event][]*actionSpec{
		Added:    h.Added,
		Modified: h.Modified,
		Deleted:  h.Deleted,
		Generic:  h.Generic,
		Errored:  h.Errored,
	}
}
