package rules

import "windvane.dev/windvane/rules/jsonschema"

// RuleSchema returns the fields of a Rule document, with their types and descriptions.
func RuleSchema() *jsonschema.Schema { return jsonschema.For[documentSpec]("Windvane rule") }

// LibrarySchema is RuleSchema for a Library document.
func LibrarySchema() *jsonschema.Schema {
	return jsonschema.For[libraryDocumentSpec]("Windvane library")
}
