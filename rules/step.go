package rules

import (
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules/template"
)

// step is an action while it is compiled.
type step struct {
	*actionSpec
	action *Action
	// in is the setting of its fields.
	in setting
	// shape holds the text that decides which objects it acts on, and shaping the expressions in that text.
	shape                     []any
	shaping                   []*site
	forEach, manifest, target *formula
	// writes lists what a patch may set on its target.
	writes []write
	// saves says that a request states save.
	saves bool
}

// underVerb gives the setting of the value of the verb's own key.
func (s *step) underVerb() setting { return s.in.at(string(s.action.Verb)) }

// shapedBy notes that a formula decides what the action acts on.
func (s *step) shapedBy(f *formula) *formula {
	s.shape, s.shaping = append(s.shape, f.yaml.plain()), append(s.shaping, f.sites...)
	return f
}

// refuseInShape keeps things out of the expressions that have so far decided what the action acts on.
func (s *step) refuseInShape(restrictions ...restriction) {
	for _, site := range s.shaping {
		site.restrictions = slices.Concat(site.restrictions, restrictions)
	}
}

func (c *compiler) actions(specs []*actionSpec, in setting) []*Action {
	var actions []*Action
	for i, spec := range specs {
		action := &Action{Name: spec.Name.str(), Path: in.at(strconv.Itoa(i)).path, Position: spec.yaml.at.position()}
		if action.Name == "" {
			action.Name = strings.Join(in.path, ".") + "[" + strconv.Itoa(i) + "]"
		}
		s := &step{actionSpec: spec, action: action, in: in}
		s.in.path, s.in.action = action.Path, action
		c.steps[action], c.rule.Named[action.Name] = s, action
		c.action(s)
		actions = append(actions, action)
	}
	return actions
}

func (c *compiler) action(s *step) {
	if s.ForEach.jsonType() == "array" {
		s.forEach = c.template(s.ForEach, s.in.at("forEach"), template.Options{})
	} else {
		s.forEach = c.expression(s.ForEach, s.in.at("forEach"))
	}
	s.action.ForEach = s.shapedBy(s.forEach).template
	if s.yaml.has("forEach") {
		s.in = s.in.with(varItem, varIndex)
	}
	s.action.When = s.shapedBy(c.expression(s.When, s.in.at("when").refusing(nowInCondition))).expression
	s.action.Cluster = s.shapedBy(c.cluster(s.Cluster, s.in)).template
	c.verb(s)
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
	return map[Event][]*actionSpec{Added: h.Added, Modified: h.Modified, Deleted: h.Deleted, Generic: h.Generic, Errored: h.Errored}
}
