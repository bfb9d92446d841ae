package crd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/validate"
)

const (
	preserveUnknown = "x-kubernetes-preserve-unknown-fields"
	anyValue        = "any value"
	keptDescription = "The rule no longer declares this field. It stays so that stored objects lose nothing."
	// maxNamed is how many of the kept fields and versions a message names.
	maxNamed = 10
)

// Merged is a rule's definition, with the fields and versions of the stored CRD that the rule no longer declares. The
// API server would otherwise drop their values from stored objects.
type Merged struct {
	CRD map[string]any
	// Kept names those fields and versions.
	Kept []string
}

// Notice says what is kept, or returns "" if nothing is.
func (m Merged) Notice() string {
	if len(m.Kept) == 0 {
		return ""
	}
	named := m.Kept
	if len(named) > maxNamed {
		named = append(slices.Clip(named[:maxNamed]), fmt.Sprintf("%d more", len(named)-maxNamed))
	}
	return "its CRD keeps what the rule no longer declares: " + validate.Enumerate(named, "and")
}

// Merge returns the CRD that replaces a stored one, and changes neither argument. It returns an error if the definition
// changes the scope, the kind or the type of a field.
func Merge(stored, definition map[string]any) (Merged, error) {
	m := &merger{}
	for _, path := range []fields.Path{{"spec", "scope"}, {"spec", "names", "kind"}} {
		if was, is := path.Get(stored), path.Get(definition); was != is {
			m.refused = append(m.refused, fmt.Sprintf("the %s from %v to %v", path[len(path)-1], was, is))
		}
	}
	spec := merge.CopyMap(definition["spec"])
	spec["versions"] = m.versions(stored, definition)
	if m.refused != nil {
		return Merged{}, fmt.Errorf("define would change %s, which stored objects of %s may depend on; "+
			"use another name, or edit the CustomResourceDefinition yourself first",
			validate.Enumerate(m.refused, "and"), object.TextAt(stored, "metadata", "name"))
	}
	crd := maps.Clone(definition)
	crd["spec"] = spec
	return Merged{CRD: crd, Kept: m.kept}, nil
}

// merger collects what a merge keeps, and the changes that it refuses.
type merger struct {
	kept, refused []string
	// opened holds the paths at which unknown fields are kept.
	opened []fields.Path
}

// versions returns spec.versions of the merged CRD. Without a conversion webhook, an object may be read and written in
// any version, so all get one schema, which has the fields of all.
func (m *merger) versions(stored, definition map[string]any) (versions []any) {
	declared := versionsOf(definition)
	hasWebhook := object.TextAt(stored, "spec", "conversion", "strategy") == "Webhook"
	schemaFor := func(name any) map[string]any {
		schema := mapAt(declared[0], "schema", "openAPIV3Schema")
		for _, old := range versionsOf(stored) {
			if !hasWebhook || old["name"] == name {
				schema = m.schema(nil, mapAt(old, "schema", "openAPIV3Schema"), schema)
			}
		}
		return map[string]any{"openAPIV3Schema": schema}
	}
	for _, version := range declared {
		version["schema"] = schemaFor(version["name"])
		versions = append(versions, version)
	}
	for _, old := range versionsOf(stored) {
		if versionNamed(definition, old["name"]) != nil {
			continue
		}
		old["storage"] = false
		if !hasWebhook {
			for _, key := range []string{"schema", "subresources", "additionalPrinterColumns"} {
				old[key] = declared[0][key]
			}
		}
		versions = append(versions, old)
		addOnce(&m.kept, fmt.Sprint("the version ", old["name"]))
	}
	return versions
}

// schema returns the schema after, extended so that no value which fits the schema before loses a field.
func (m *merger) schema(path fields.Path, before, after map[string]any) map[string]any {
	switch was, is := typeOf(before), typeOf(after); {
	case before == nil, is == anyValue && after["properties"] == nil:
		return after
	case was != is && was != anyValue && is != anyValue:
		addOnce(&m.refused, fmt.Sprintf("%s from %s to %s", path, was, is))
		return after
	}
	merged := maps.Clone(after)
	// undeclared is the schema before of what that one does not name.
	undeclared, values := mapAt(before, "additionalProperties"), mapAt(after, "additionalProperties")
	if (keepsUnknownFields(before) || undeclared != nil && values == nil) && !keepsUnknownFields(after) {
		undeclared = firstSchema(undeclared, map[string]any{preserveUnknown: true})
		m.keepUnknownFields(path, merged)
	}
	if values != nil {
		merged["additionalProperties"] = m.schema(path, undeclared, values)
	}
	if items := mapAt(after, "items"); items != nil {
		merged["items"] = m.schema(path, firstSchema(mapAt(before, "items"), undeclared), items)
	}
	m.mergeProperties(path, mapAt(before, "properties"), undeclared, merged)
	if !keepsUnknownFields(after) {
		m.keepProperties(path, mapAt(before, "properties"), merged)
	}
	return merged
}

// mergeProperties merges each named field of a schema with the schema that it had before.
func (m *merger) mergeProperties(path fields.Path, before, undeclared, into map[string]any) {
	properties := merge.CopyMap(into["properties"])
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		field := append(slices.Clip(path), name)
		properties[name] = m.schema(field, firstSchema(mapAt(before, name), undeclared), mapAt(properties, name))
		into["properties"] = properties
	}
}

// keepProperties adds to a schema the named fields that it had before, and has no longer.
func (m *merger) keepProperties(path fields.Path, before, into map[string]any) {
	properties := merge.CopyMap(into["properties"])
	for _, name := range slices.Sorted(maps.Keys(before)) {
		field := append(slices.Clip(path), name)
		switch values := mapAt(into, "additionalProperties"); {
		case properties[name] != nil:
		case len(path) == 0 && (name == "apiVersion" || name == "kind" || name == "metadata"):
			// The API server keeps these fields whatever the schema says.
		case values != nil:
			into["additionalProperties"] = m.schema(field, mapAt(before, name), values)
		default:
			kept := unconstrained(mapAt(before, name))
			kept["description"] = keptDescription
			properties[name] = kept
			into["properties"] = properties
			addOnce(&m.kept, field.String())
		}
	}
}

// keepUnknownFields makes a schema keep the fields that it does not name. Only the outermost such schema is reported.
func (m *merger) keepUnknownFields(path fields.Path, into map[string]any) {
	if into["x-kubernetes-int-or-string"] == true {
		// The API server does not allow both.
		return
	}
	into[preserveUnknown] = true
	isAbove := func(other fields.Path) bool { return len(other) <= len(path) && slices.Equal(other, path[:len(other)]) }
	if !slices.ContainsFunc(m.opened, isAbove) {
		m.opened = append(m.opened, path)
		m.kept = append(m.kept, "any other field of "+cmp.Or(path.String(), "the object"))
	}
}

// unconstrained returns a schema without what could make the API server refuse an object. Defaults stay, because
// objects may still run the revision that reads them.
func unconstrained(schema map[string]any) map[string]any {
	loose := map[string]any{}
	for key, value := range schema {
		inner, isSchema := value.(map[string]any)
		switch {
		case key == "properties":
			properties := map[string]any{}
			for name := range inner {
				properties[name] = unconstrained(mapAt(inner, name))
			}
			loose[key] = properties
		case isSchema && (key == "items" || key == "additionalProperties"):
			loose[key] = unconstrained(inner)
		case key == "type", key == "default", key == "nullable", key == "additionalProperties",
			strings.HasPrefix(key, "x-kubernetes-") && key != "x-kubernetes-validations":
			loose[key] = value
		}
	}
	// The API server demands that the keys of a list are required.
	if keys := schema["x-kubernetes-list-map-keys"]; keys != nil {
		mapAt(loose, "items")["required"] = keys
	}
	return loose
}

// versionsOf returns a shallow copy of each version of a CRD.
func versionsOf(crd map[string]any) (versions []map[string]any) {
	for _, version := range merge.AsList(fields.Path{"spec", "versions"}.Get(crd)) {
		versions = append(versions, merge.CopyMap(version))
	}
	return versions
}

// versionNamed returns a shallow copy of one version of a CRD, or nil.
func versionNamed(crd map[string]any, name any) map[string]any {
	for _, version := range versionsOf(crd) {
		if version["name"] == name {
			return version
		}
	}
	return nil
}

func mapAt(value any, path ...string) map[string]any {
	found, _ := fields.Path(path).Get(value).(map[string]any)
	return found
}

func firstSchema(schema, fallback map[string]any) map[string]any {
	if schema != nil {
		return schema
	}
	return fallback
}

func addOnce(list *[]string, text string) {
	if !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

func keepsUnknownFields(schema map[string]any) bool {
	return schema[preserveUnknown] == true || schema["additionalProperties"] == true
}

func typeOf(schema map[string]any) string {
	if schema["x-kubernetes-int-or-string"] == true {
		return "integer or string"
	}
	return cmp.Or(object.TextAt(schema, "type"), anyValue)
}
