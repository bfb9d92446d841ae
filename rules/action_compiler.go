package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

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
		// The expressions of a group are restricted by each of its actions.
		for _, r := range restrictions {
			if !slices.Contains(site.restrictions, r) {
				site.restrictions = append(slices.Clip(site.restrictions), r)
			}
		}
	}
}

// actions compiles a list of actions. The actions of a group take its place in the result.
func (c *compiler) actions(specs []*actionSpec, in location) []*Action {
	var actions []*Action
	for i, spec := range specs {
		if spec.isGroup() {
			actions = append(actions, c.group(spec, in.at(strconv.Itoa(i)))...)
		} else {
			actions = append(actions, c.action(spec, in, i))
		}
	}
	return actions
}

// action compiles the action at an index of the list at a location.
func (c *compiler) action(spec *actionSpec, list location, index int) *Action {
	in := list.at(strconv.Itoa(index))
	action := &Action{Path: in.path, Position: spec.YAML.At.Position()}
	in.action = action
	s := &actionCompiler{
		Validator: c.Validator, actionSpec: spec, rule: c.rule, formulas: c.formulas, action: action, in: in,
	}
	listName := strings.Join(list.path, ".")
	if g := in.group; g != nil {
		listName = "actions"
		action.Group = g.ActionGroup
		s.shape, s.shaping = slices.Clone(g.shape), slices.Clone(g.shaping)
	}
	action.Name = in.group.qualify(cmp.Or(spec.Name.Str(), listName+"["+strconv.Itoa(index)+"]"))
	c.compiledActions[action] = s
	c.rule.Named[action.Name] = action
	s.compile()
	return action
}

func (a *actionCompiler) compile() {
	if a.YAML.Has("with") {
		a.Errorf(a.YAML.KeyAt("with"), "with is for a group").Suggest("put it beside include or actions")
	}
	a.forEach = a.formulas.forEach(a.ForEach, a.in)
	a.action.ForEach = a.shapedBy(a.forEach).template
	if a.YAML.Has("forEach") {
		a.in = a.in.over(a.forEach)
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
