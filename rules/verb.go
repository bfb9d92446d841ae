package rules

import (
	"reflect"
	"slices"
)

// verbs is the table of verbs, in the order in which messages list them. Each has a file verb_NAME.go.
var verbs = []verb{
	{name: "apply", spec: applyVerb{}, needsName: true, passOnly: true, remote: true},
	{name: "create", spec: createVerb{}, needsName: true, passOnly: true, remote: true},
	{name: "patch", spec: patchVerb{}, needsName: true, remote: true},
	{name: "jsonPatch", spec: jsonPatchVerb{}, remote: true},
	{name: "delete", spec: deleteVerb{}, remote: true},
	{name: "wait", spec: waitVerb{}, passOnly: true},
	{name: "fail", spec: failVerb{}},
	{name: "http", spec: httpVerb{}, needsName: true},
	{name: "event", spec: eventVerb{}},
	{name: "log", spec: logVerb{}},
}

type verb struct {
	name      Verb
	spec      verbSpec
	needsName bool
	// passOnly keeps it out of hooks.
	passOnly bool
	// remote gives it the option cluster.
	remote bool
}

// verbSpec is a struct that declares a verb's own key and its options, with the tags of spec.go.
type verbSpec interface {
	// compile gives the step's action its effect. The field of a key whose value was refused is nil.
	compile(c *compiler, s *step)
}

// verbsWhere lists the names of the verbs that pass a test.
func verbsWhere(test func(verb) bool) []string {
	var names []string
	for _, v := range verbs {
		if test(v) {
			names = append(names, string(v.name))
		}
	}
	return names
}

// takes reports whether a key is an option of a verb.
func (f format) takes(v verb, key string) bool {
	return key == "cluster" && v.remote || key != string(v.name) && hasField(f.fieldsOf(reflect.TypeOf(v.spec)), key)
}

// holds reports whether a key belongs in the map under a verb.
func (f format) holds(v verb, key string) bool {
	return slices.ContainsFunc(f.fieldsOf(reflect.TypeOf(v.spec)), func(own specField) bool {
		return own.key == string(v.name) && own.goType.Kind() == reflect.Pointer && hasField(f.fieldsOf(own.goType.Elem()), key)
	})
}

// verb compiles an action's one verb.
func (c *compiler) verb(s *step) {
	v, ok := c.verbOf(s)
	if !ok {
		return
	}
	s.action.Verb = v.name
	spec := reflect.New(reflect.TypeOf(v.spec)).Elem()
	c.fill(spec, s.yaml, "an action with "+string(v.name), nil)
	c.checkOptions(s, v)
	spec.Interface().(verbSpec).compile(c, s)
}

func (c *compiler) verbOf(s *step) (found verb, ok bool) {
	for _, e := range s.yaml.entries {
		switch i := slices.IndexFunc(verbs, func(v verb) bool { return string(v.name) == e.name() }); {
		case i < 0:
		case ok:
			c.errorf(e.key.at, "an action has one verb, and this one has %s and %s", found.name, e.name()).suggest(`begin another action with "- "`)
		default:
			found, ok = verbs[i], true
		}
	}
	if !ok && !s.strays {
		c.errorf(s.yaml.at, "this action has no verb").suggest("add one of " + enumerate(verbsWhere(func(verb) bool { return true }), "or"))
	}
	return found, ok
}

func (c *compiler) checkOptions(s *step, v verb) {
	at := s.yaml.keyAt(string(v.name))
	if v.passOnly && s.in.inHook() {
		c.errorf(at, "a hook cannot %s: it runs once, for one event", v.name).suggest("move this to actions")
	}
	if v.needsName && !s.yaml.has("name") {
		c.errorf(at, "an action with %s needs a name", v.name).suggest("add name: beside " + string(v.name))
	}
	for _, e := range s.yaml.entries {
		takers := verbsWhere(func(other verb) bool { return c.takes(other, e.name()) })
		if takers == nil || c.takes(v, e.name()) {
			continue
		}
		err := c.errorf(e.key.at, "%s is an option of %s, not of %s", e.name(), enumerate(takers, "and"), v.name)
		err.suggest("remove it")
		if c.holds(v, e.name()) {
			err.suggest("indent it under " + string(v.name))
		}
	}
}
