package rules

import (
	"windvane.dev/windvane/rules/jsonschema"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// JSONSchema returns the JSON Schema of a rule or a library, for editors such as those that use yaml-language-server.
func JSONSchema() []byte {
	root := jsonschema.Either("Windvane rule or library", RuleSchema(), LibrarySchema())
	describeVerbs(root.Definitions["action"])
	describeGroups(root.Definitions["action"])
	return root.JSON()
}

// RuleSchema returns the fields of a Rule document, with their types and descriptions.
func RuleSchema() *jsonschema.Schema { return jsonschema.For[documentSpec]("Windvane rule") }

// LibrarySchema is RuleSchema for a Library document.
func LibrarySchema() *jsonschema.Schema {
	return jsonschema.For[libraryDocumentSpec]("Windvane library")
}

// describeGroups adds the two forms of a group to the verbs, of which an action has one.
func describeGroups(action *jsonschema.Schema) {
	action.Dependencies["with"] = &jsonschema.Schema{}
	for _, key := range []string{"include", "actions"} {
		isGroup := &jsonschema.Schema{Required: []string{key}}
		action.OneOf = append(action.OneOf, isGroup)
		action.Dependencies[key] = &jsonschema.Schema{Required: []string{"name"}}
		action.Dependencies["with"].AnyOf = append(action.Dependencies["with"].AnyOf, isGroup)
	}
}

// describeVerbs adds the constraints of the verb table: an action has exactly one verb, and only its options.
func describeVerbs(action *jsonschema.Schema) {
	action.Dependencies = map[string]*jsonschema.Schema{}
	needName := append(verbsWhere(func(v verb) bool { return v.needsName }), "a group")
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
