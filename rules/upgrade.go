package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/fields"
)

// CheckDefinitionUpdate refuses to replace a stored CustomResourceDefinition by
// one under which stored objects would lose a field, or have one of another type.
func CheckDefinitionUpdate(stored, next map[string]any) error {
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
	return fmt.Errorf(
		"define would %s, which stored objects of %v may depend on; to do that, "+
			"edit the CustomResourceDefinition yourself first",
		strings.Join(problems, " and "),
		fields.Path{"metadata", "name"}.Get(stored),
	)
}

func versionSchemas(crd map[string]any) map[string]map[string]any {
	schemas := map[string]map[string]any{}
	versions, _ := fields.Path{"spec", "versions"}.Get(crd).([]any)
	for _, version := range versions {
		name, _ := fields.Path{"name"}.Get(version).(string)
		schemas[name] = mapAt(version, "schema", "openAPIV3Schema")
	}
	return schemas
}

func mapAt(value any, path ...string) map[string]any {
	found, _ := fields.Path(path).Get(value).(map[string]any)
	return found
}

// schemaLosses lists what values that fit one schema would lose under the next.
func schemaLosses(path fields.Path, before, after map[string]any) []string {
	was, is := typeOf(before), typeOf(after)
	switch {
	case is == "any value" && after["properties"] == nil:
		return nil
	case was != is:
		return []string{fmt.Sprintf("change %s from %s to %s", path, was, is)}
	}
	var losses []string
	keepsUnknown := after[preserveUnknown] == true || after["additionalProperties"] == true
	rest := mapAt(after, "additionalProperties")
	for _, name := range slices.Sorted(maps.Keys(mapAt(before, "properties"))) {
		field, next := append(slices.Clip(path), name), mapAt(after, "properties", name)
		if next == nil {
			next = rest
		}
		switch {
		case len(path) == 0 && (name == "apiVersion" || name == "kind" || name == "metadata"):
		case next != nil:
			losses = append(losses, schemaLosses(field, mapAt(before, "properties", name), next)...)
		case !keepsUnknown:
			losses = append(losses, "drop "+field.String())
		}
	}
	switch restBefore := mapAt(before, "additionalProperties"); {
	case keepsUnknown:
	case restBefore != nil && rest != nil:
		losses = append(losses, schemaLosses(path, restBefore, rest)...)
	case restBefore != nil || before[preserveUnknown] == true || before["additionalProperties"] == true:
		losses = append(losses, "drop the fields of "+cmp.Or(path.String(), "the object")+" that the schema does not name")
	}
	if items := mapAt(before, "items"); items != nil {
		losses = append(losses, schemaLosses(path, items, mapAt(after, "items"))...)
	}
	return losses
}

func typeOf(schema map[string]any) string {
	if schema["x-kubernetes-int-or-string"] == true {
		return "integer or string"
	}
	stated, _ := schema["type"].(string)
	return cmp.Or(stated, "any value")
}

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"
