package crd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"

	"windvane.dev/windvane/rules/fields"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// checkCompatible returns an error if replacing the stored CRD with the next one would make existing objects lose a
// field, a version or their scope, or would change the type of a field.
func checkCompatible(stored, next map[string]any) error {
	var problems []string
	for _, path := range []fields.Path{{"spec", "scope"}, {"spec", "names", "kind"}} {
		if was, is := path.Get(stored), path.Get(next); was != is {
			problems = append(problems, fmt.Sprintf("change the %s from %v to %v", path[len(path)-1], was, is))
		}
	}
	before, after := versionSchemas(stored), versionSchemas(next)
	for _, version := range slices.Sorted(maps.Keys(before)) {
		if schema, ok := after[version]; ok {
			problems = append(problems, schemaLosses(nil, before[version], schema)...)
		} else {
			problems = append(problems, "drop the version "+version)
		}
	}
	if problems == nil {
		return nil
	}
	return fmt.Errorf("define would %s, which stored objects of %v may depend on; "+
		"to do that, edit the CustomResourceDefinition yourself first",
		strings.Join(problems, " and "), fields.Path{"metadata", "name"}.Get(stored))
}

// versionSchemas returns the OpenAPI schema of each version of a CRD, by version name.
func versionSchemas(crd map[string]any) map[string]map[string]any {
	schemas := map[string]map[string]any{}
	versions, _ := fields.Path{"spec", "versions"}.Get(crd).([]any)
	for _, version := range versions {
		schemas[object.TextAt(version, "name")] = mapAt(version, "schema", "openAPIV3Schema")
	}
	return schemas
}

func mapAt(value any, path ...string) map[string]any {
	found, _ := fields.Path(path).Get(value).(map[string]any)
	return found
}

// schemaLosses describes what a value that fits the schema before would lose under the schema after.
func schemaLosses(path fields.Path, before, after map[string]any) []string {
	was, is := typeOf(before), typeOf(after)
	switch {
	case is == "any value" && after["properties"] == nil:
		return nil
	case was != is:
		return []string{fmt.Sprintf("change %s from %s to %s", path, was, is)}
	}
	var losses []string
	valuesAfter := mapAt(after, "additionalProperties")
	for _, name := range slices.Sorted(maps.Keys(mapAt(before, "properties"))) {
		field := append(slices.Clip(path), name)
		next := mapAt(after, "properties", name)
		if next == nil {
			next = valuesAfter
		}
		switch {
		case len(path) == 0 && (name == "apiVersion" || name == "kind" || name == "metadata"):
			// The API server keeps these fields whatever the schema says.
		case next != nil:
			losses = append(losses, schemaLosses(field, mapAt(before, "properties", name), next)...)
		case !keepsUnknownFields(after):
			losses = append(losses, "drop "+field.String())
		}
	}
	switch valuesBefore := mapAt(before, "additionalProperties"); {
	case keepsUnknownFields(after):
	case valuesBefore != nil && valuesAfter != nil:
		losses = append(losses, schemaLosses(path, valuesBefore, valuesAfter)...)
	case valuesBefore != nil || keepsUnknownFields(before):
		losses = append(losses, "drop the fields of "+cmp.Or(path.String(), "the object")+" that the schema does not name")
	}
	if items := mapAt(before, "items"); items != nil {
		losses = append(losses, schemaLosses(path, items, mapAt(after, "items"))...)
	}
	return losses
}

func keepsUnknownFields(schema map[string]any) bool {
	return schema[preserveUnknown] == true || schema["additionalProperties"] == true
}

func typeOf(schema map[string]any) string {
	if schema["x-kubernetes-int-or-string"] == true {
		return "integer or string"
	}
	return cmp.Or(object.TextAt(schema, "type"), "any value")
}
