package rules

import (
	"windvane.dev/windvane/rules/jsonschema"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// JSONSchema returns the JSON Schema of a rule document, for editors such as those that use yaml-language-server.
func JSONSchema() []byte {
	root := jsonschema.For[documentSpec]("Windvane rule")
	describeVerbs(root.Definitions["action"])
	return root.JSON()
}

// describeVerbs adds the constraints of the verb table: an action has exactly one verb, and only its options.
func describeVerbs(action *jsonschema.Schema) {
	action.Dependencies = map[string]*jsonschema.Schema{}
	needName := verbsWhere(func(v verb) bool { return v.needsName })
	action.Properties["name"].Description += " Required for " + validate.Enumerate(needName, "and") + "."
	format := yamlnode.Format{}
	for _, v := range verbs {
		hasVerb := &jsonschema.Schema{Required: []string{string(v.name)}}
		action.OneOf = append(action.OneOf, hasVerb)
		if v.needsName {
			action.Dependencies[string(v.name)] = &jsonschema.Schema{Required: []string{"name"}}
		}
		for option := range action.Properties {
			if !v.takes(format, option) {
				continue
			}
			if action.Dependencies[option] == nil {
				action.Dependencies[option] = &jsonschema.Schema{}
			}
			action.Dependencies[option].AnyOf = append(action.Dependencies[option].AnyOf, hasVerb)
		}
	}
}
