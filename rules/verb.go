package rules

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules/template"
)

// verbEntry is all that the loader, the JSON Schema and RBAC know of a verb.
type verbEntry struct {
	name Verb
	// options lists the keys that may stand beside it, but for name, when and forEach.
	options   []string
	needsName bool
	// passOnly keeps it out of hooks.
	passOnly bool
	apiVerbs []string
	compile  func(c *compiler, s *step)
}

func verbTable() []verbEntry {
	child := []string{"cluster", "adopt", "reclaim", "key", "kinds", "anyNamespace"}
	owning := []string{"get", "list", "watch", "create", "patch", "delete"}
	return []verbEntry{
		{name: VerbApply, options: append(child, "update", "recreate"), needsName: true, passOnly: true, apiVerbs: owning, compile: (*compiler).child},
		{name: VerbCreate, options: child, needsName: true, passOnly: true, apiVerbs: owning, compile: (*compiler).child},
		{name: VerbPatch, options: []string{"cluster", "target", "subresource", "revert"}, needsName: true, apiVerbs: []string{"patch"}, compile: (*compiler).patch},
		{name: VerbJSONPatch, options: []string{"cluster", "target", "subresource"}, apiVerbs: []string{"patch"}, compile: (*compiler).jsonPatch},
		{name: VerbDelete, options: []string{"cluster", "evict"}, apiVerbs: []string{"delete"}, compile: (*compiler).delete},
		{name: VerbWait, options: []string{"message"}, passOnly: true, compile: (*compiler).wait},
		{name: VerbFail, compile: (*compiler).message},
		{name: VerbHTTP, needsName: true, compile: (*compiler).http},
		{name: VerbEvent, apiVerbs: []string{"create", "patch"}, compile: (*compiler).event},
		{name: VerbLog, compile: (*compiler).message},
	}
}

// APIVerbs lists the RBAC verbs that an action needs on what it acts on: its
// children, its targets, or Events.
func (v Verb) APIVerbs() []string {
	table := verbTable()
	if i := slices.IndexFunc(table, func(e verbEntry) bool { return e.name == v }); i >= 0 {
		return table[i].apiVerbs
	}
	return nil
}

// verbsWhere lists the names of the verbs that pass a test.
func verbsWhere(test func(verbEntry) bool) []string {
	var names []string
	for _, v := range verbTable() {
		if test(v) {
			names = append(names, string(v.name))
		}
	}
	return names
}

// step is an action while it is compiled.
type step struct {
	*actionSpec
	action *Action
	// in is the setting of its fields, and deciding that of those which decide what it acts on.
	in, deciding setting
	// shaping holds the expressions that decide that.
	shaping                   []*site
	forEach, manifest, target *formula
	// writes lists what a patch may set on its target.
	writes []write
}

// body gives the value of the verb's own key, unless the decoder refused it.
func (s *step) body() *node {
	for _, n := range []*node{s.Apply, s.Create, s.Patch, s.JSONPatch, s.Delete, s.Wait, s.Fail, s.Log} {
		if n != nil && n == s.yaml.get(string(s.action.Verb)) {
			return n
		}
	}
	return nil
}

// shapedBy notes that a formula decides what the action acts on.
func (s *step) shapedBy(f *formula) *formula {
	s.shaping = append(s.shaping, f.sites...)
	return f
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
		c.steps[action], c.rule.named[action.Name] = s, action
		c.action(s)
		actions = append(actions, action)
	}
	return actions
}

func (c *compiler) action(s *step) {
	verb, ok := c.verbOf(s)
	s.action.Verb, s.deciding = verb.name, s.in
	switch {
	case verb.name == VerbApply, verb.name == VerbCreate:
		s.deciding = s.in.refusing(sustainedForChild, conditionalGetDecides)
	case s.Revert.isTrue():
		s.deciding = s.in.refusing(sustainedForRevert, conditionalGetDecides)
	}
	if s.ForEach.jsonType() == "array" {
		s.forEach = c.template(s.ForEach, s.deciding.at("forEach"), template.Options{})
	} else {
		s.forEach = c.expression(s.ForEach, s.deciding.at("forEach"))
	}
	s.action.ForEach = s.shapedBy(s.forEach).template
	if s.yaml.has("forEach") {
		s.in, s.deciding = s.in.with(varItem, varIndex), s.deciding.with(varItem, varIndex)
	}
	s.action.When = s.shapedBy(c.expression(s.When, s.deciding.at("when").refusing(nowInCondition))).expression
	s.action.Cluster = s.shapedBy(c.cluster(s.Cluster, s.deciding)).template
	if ok {
		c.checkOptions(s, verb)
		verb.compile(c, s)
	}
}

// verbOf finds an action's one verb.
func (c *compiler) verbOf(s *step) (verb verbEntry, ok bool) {
	table := verbTable()
	for _, e := range s.yaml.entries {
		i := slices.IndexFunc(table, func(v verbEntry) bool { return string(v.name) == e.name() })
		switch {
		case i < 0:
		case ok:
			c.errorf(e.key.at, "an action has one verb, and this one has %s and %s", verb.name, e.name()).suggest(`begin another action with "- "`)
		default:
			verb, ok = table[i], true
		}
	}
	if !ok && !c.hasUnknownKey(s.yaml, reflect.TypeFor[*actionSpec]()) {
		c.errorf(s.yaml.at, "this action has no verb").suggest("add one of " + enumerate(verbsWhere(func(verbEntry) bool { return true }), "or"))
	}
	return verb, ok
}

func (c *compiler) checkOptions(s *step, verb verbEntry) {
	at := s.yaml.keyAt(string(verb.name))
	if verb.passOnly && s.in.inHook() {
		c.errorf(at, "a hook cannot %s: it runs once, for one event", verb.name).suggest("move this to actions")
	}
	if verb.needsName && !s.yaml.has("name") {
		c.errorf(at, "an action with %s needs a name", verb.name).suggest("add name: beside " + string(verb.name))
	}
	for _, e := range s.yaml.entries {
		takers := verbsWhere(func(v verbEntry) bool { return slices.Contains(v.options, e.name()) })
		if takers == nil || slices.Contains(verb.options, e.name()) {
			continue
		}
		err := c.errorf(e.key.at, "%s is an option of %s, not of %s", e.name(), enumerate(takers, "and"), verb.name)
		err.suggest("remove it")
		if verb.name == VerbHTTP && e.name() == "key" || verb.name == VerbEvent && e.name() == "message" {
			err.suggest("indent it under " + string(verb.name))
		}
	}
}

func (c *compiler) hooks(spec *hooksSpec) {
	c.rule.Hooks = map[Event][]*Action{}
	lists := spec.byEvent()
	for _, event := range []Event{Added, Modified, Deleted, Generic, Errored} {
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
