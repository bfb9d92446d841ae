package rules

import (
	"reflect"
	"slices"

	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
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
	// passOnly is true for a verb that hooks may not use.
	passOnly bool
	// remote is true for a verb that accepts the cluster option.
	remote bool
}

// verbSpec is a struct that declares a verb's own key and its options, with the tags that yamlnode.Field describes.
type verbSpec interface {
	// compile sets the effect of the action. A field whose value was invalid is nil.
	compile(a *actionCompiler)
}

// verbsWhere returns the names of the verbs that satisfy a predicate.
func verbsWhere(test func(verb) bool) []string {
	var names []string
	for _, v := range verbs {
		if test(v) {
			names = append(names, string(v.name))
		}
	}
	return names
}

// fields returns the verb's own key and its options.
func (v verb) fields(f yamlnode.Format) []yamlnode.Field { return f.FieldsOf(reflect.TypeOf(v.spec)) }

// ExtraFields implements yamlnode.Extended. It returns the key of each verb, and then each option once.
func (*actionSpec) ExtraFields(f yamlnode.Format) []yamlnode.Field {
	var own, options []yamlnode.Field
	for _, v := range verbs {
		for _, field := range v.fields(f) {
			if field.Key == string(v.name) {
				own = append(own, field)
			} else if !yamlnode.HasField(options, field.Key) {
				options = append(options, field)
			}
		}
	}
	return append(own, options...)
}

// takes reports whether a key is one of the verb's options.
func (v verb) takes(f yamlnode.Format, key string) bool {
	return key == "cluster" && v.remote || key != string(v.name) && yamlnode.HasField(v.fields(f), key)
}

// holds reports whether a key belongs in the map under the verb's own key, as url does under http.
func (v verb) holds(f yamlnode.Format, key string) bool {
	return slices.ContainsFunc(v.fields(f), func(own yamlnode.Field) bool {
		isOwnMap := own.Key == string(v.name) && own.GoType.Kind() == reflect.Pointer
		return isOwnMap && yamlnode.HasField(f.FieldsOf(own.GoType.Elem()), key)
	})
}

// compileVerb is an entry in the table of verbs.
func (a *actionCompiler) compileVerb() {
	v, ok := a.verbOf()
	if !ok {
		return
	}
	a.action.Verb = v.name
	spec := reflect.New(reflect.TypeOf(v.spec)).Elem()
	a.Decoder().Fill(spec, a.YAML, "an action with "+string(v.name))
	a.checkOptions(v)
	spec.Interface().(verbSpec).compile(a)
}

func (a *actionCompiler) verbOf() (found verb, ok bool) {
	for _, e := range a.YAML.Entries {
		switch i := slices.IndexFunc(verbs, func(v verb) bool { return string(v.name) == e.Name() }); {
		case i < 0:
		case ok:
			a.Errorf(e.Key.At, "an action has one verb, and this one has %s and %s", found.name, e.Name()).
				Suggest(`begin another action with "- "`)
		default:
			found, ok = verbs[i], true
		}
	}
	if !ok && !a.HasUnknownKeys {
		a.Errorf(a.YAML.At, "this action has no verb").
			Suggest("add one of " + validate.Enumerate(verbsWhere(func(verb) bool { return true }), "or"))
	}
	return found, ok
}

func (a *actionCompiler) checkOptions(v verb) {
	at := a.YAML.KeyAt(string(v.name))
	if v.passOnly && a.in.inHook() {
		a.Errorf(at, "a hook cannot %s: it runs once, for one event", v.name).Suggest("move this to actions")
	}
	if v.needsName && !a.YAML.Has("name") {
		a.Errorf(at, "an action with %s needs a name", v.name).Suggest("add name: beside " + string(v.name))
	}
	for _, e := range a.YAML.Entries {
		takers := verbsWhere(func(other verb) bool { return other.takes(a.Format, e.Name()) })
		if takers == nil || v.takes(a.Format, e.Name()) {
			continue
		}
		err := a.Errorf(e.Key.At, "%s is an option of %s, not of %s", e.Name(), validate.Enumerate(takers, "and"), v.name)
		err.Suggest("remove it")
		if v.holds(a.Format, e.Name()) {
			err.Suggest("indent it under " + string(v.name))
		}
	}
}
