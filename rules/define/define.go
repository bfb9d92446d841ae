// Package define builds the CustomResourceDefinition that the define section of a rule describes.
package define

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/jsonpath"

	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// ReadyCondition is the type of the condition that every defined kind has.
const ReadyCondition = "Ready"

// builder builds one CRD, and records errors in its validator.
type builder struct{ *validate.Validator }

// Build returns the CustomResourceDefinition for a kind, and records the errors of the spec in the validator.
func Build(v *validate.Validator, spec *Spec, kind schema.GroupVersionKind) map[string]any {
	b := builder{Validator: v}
	b.checkSchema(spec.Spec)
	b.checkSchema(spec.Status)
	root := map[string]any{
		"type":       "object",
		"properties": map[string]any{"spec": schemaOrAny(spec.Spec), "status": b.statusSchema(spec.Status)},
	}
	if spec.Spec != nil && len(spec.Spec.Required.List()) > 0 && spec.Spec.Default == nil {
		root["required"] = []any{"spec"}
	}
	names := b.resourceNames(spec, kind.Kind)
	return map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   map[string]any{"name": cmp.Or(spec.Plural.Str(), pluralOf(kind.Kind)) + "." + kind.Group},
		"spec": map[string]any{
			"group": kind.Group,
			"scope": cmp.Or(spec.Scope.Str(), "Namespaced"),
			"names": names,
			"versions": []any{map[string]any{
				"name": kind.Version, "served": true, "storage": true,
				"schema":                   map[string]any{"openAPIV3Schema": root},
				"subresources":             map[string]any{"status": map[string]any{}},
				"additionalPrinterColumns": b.columns(spec),
			}},
		},
	}
}

// resourceNames returns spec.names of the CRD.
func (b builder) resourceNames(spec *Spec, kind string) map[string]any {
	b.Valid(spec.Plural, "plural", validation.IsDNS1035Label)
	b.ValidLiterals(spec.ShortNames, "a short name", validation.IsDNS1035Label)
	names := map[string]any{
		"kind": kind, "listKind": kind + "List",
		"singular": strings.ToLower(kind), "plural": cmp.Or(spec.Plural.Str(), pluralOf(kind)),
	}
	if b.Literal(spec.ShortNames, "shortNames") {
		names["shortNames"] = spec.ShortNames.Value
	}
	return names
}

var (
	sibilantEnding = regexp.MustCompile(`(s|x|z|ch|sh)$`)
	yEnding        = regexp.MustCompile(`[^aeiou]y$`)
)

// pluralOf returns the default resource name of a kind. The result must never change, because clusters store objects
// under that name.
func pluralOf(kind string) string {
	word := strings.ToLower(kind)
	switch {
	case sibilantEnding.MatchString(word):
		return word + "es"
	case yEnding.MatchString(word):
		return strings.TrimSuffix(word, "y") + "ies"
	}
	return word + "s"
}

// schemaOrAny returns a copy of the schema, or one that accepts any fields if there is none.
func schemaOrAny(spec *schemaSpec) map[string]any {
	if spec == nil {
		return map[string]any{"type": "object", preserveUnknown: true}
	}
	declared, _ := spec.YAML.Value.(map[string]any)
	return maps.Clone(declared)
}

// statusSchema returns the schema of status with the standard conditions added, as a list that merges by type.
func (b builder) statusSchema(spec *schemaSpec) map[string]any {
	status := schemaOrAny(spec)
	properties := map[string]any{}
	if spec != nil {
		switch {
		case spec.Type != nil && spec.Type.Raw != "object":
			b.Errorf(spec.Type.At, "status must be of type object, because it holds the conditions")
		case spec.AdditionalProperties != nil:
			b.Errorf(spec.YAML.KeyAt("additionalProperties"), "status cannot have additionalProperties beside its conditions").
				Suggest("write " + preserveUnknown + ": true")
		case spec.YAML.Get("properties").Has("conditions"):
			b.Errorf(spec.YAML.KeyAt("properties", "conditions"), "define adds the schema of status.conditions itself").
				Suggest("remove this one")
		}
		for _, e := range spec.YAML.Get("properties").Pairs() {
			properties[e.Name()] = e.Value.Value
		}
	}
	text := func() map[string]any { return map[string]any{"type": "string"} }
	properties["conditions"] = map[string]any{
		"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": []any{"type"},
		"items": map[string]any{
			"type": "object", "required": []any{"type", "status"},
			"properties": map[string]any{
				"type": text(), "reason": text(), "message": text(),
				"status":             map[string]any{"type": "string", "enum": []any{"True", "False", "Unknown"}},
				"lastTransitionTime": map[string]any{"type": "string", "format": "date-time"},
				"observedGeneration": map[string]any{"type": "integer", "format": "int64"},
			},
		},
	}
	status["type"] = "object"
	status["properties"] = properties
	return status
}

// checkSchema reports what would keep a schema from being structural, which the API server requires of a CRD.
func (b builder) checkSchema(spec *schemaSpec) {
	if spec == nil {
		return
	}
	n := spec.YAML
	switch {
	case !n.Has("type") && !spec.IntOrString.IsTrue() && !spec.PreserveUnknown.IsTrue() && !spec.HasUnknownKeys:
		b.Errorf(n.At, "this schema needs a type").Suggest("add one, or " + preserveUnknown + ": true for any value")
	case spec.Type.Str() == "array" && !n.Has("items"):
		b.Errorf(spec.Type.At, "a schema of type array needs items")
	case spec.UniqueItems.IsTrue():
		b.Errorf(n.KeyAt("uniqueItems"), "Kubernetes does not allow uniqueItems").Suggest("write x-kubernetes-list-type: set")
	}
	if !spec.AdditionalProperties.IsTrue() {
		b.RefuseBoth(n, "properties", "additionalProperties")
	}
	if _, err := regexp.Compile(spec.Pattern.Str()); err != nil {
		b.Errorf(spec.Pattern.At, "pattern: %v", err)
	}
	b.checkRequired(spec)
	if spec.AdditionalProperties.JSONType() == "object" {
		b.checkSchema(validate.Decode[schemaSpec](b.Validator, spec.AdditionalProperties, "additionalProperties"))
	}
	b.checkSchema(spec.Items)
	for _, property := range spec.Properties {
		b.checkSchema(property)
	}
}

// checkRequired reports a required field that the schema does not allow, so that no object could be valid.
func (b builder) checkRequired(spec *schemaSpec) {
	allowsOthers := spec.PreserveUnknown.IsTrue() || spec.EmbeddedResource.IsTrue() || spec.AdditionalProperties != nil
	if spec.Properties == nil || allowsOthers {
		return
	}
	for _, name := range spec.Required.List() {
		if _, ok := spec.Properties[name.Raw]; !ok {
			b.Errorf(name.At, "%s is required, but is not among the properties", name.Raw).
				SuggestNearest(name.Raw, slices.Sorted(maps.Keys(spec.Properties)))
		}
	}
}

// columns returns the additionalPrinterColumns of the CRD: the rule's own, then Ready and Age.
func (b builder) columns(spec *Spec) []any {
	var columns []any
	taken := map[string]bool{}
	for _, column := range spec.Columns {
		path := column.JSONPath.Str()
		if _, err := jsonpath.Parse("", "{"+path+"}"); path != "" && (err != nil || path[0] != '.') {
			b.Errorf(column.JSONPath.At, "%q is not a JSONPath", path).Suggest("write it as in .spec.replicas")
		}
		declared, _ := column.YAML.Value.(map[string]any)
		declared = maps.Clone(declared)
		declared["type"] = cmp.Or(column.Type.Str(), columnType(spec.YAML, path))
		columns = append(columns, declared)
		taken[strings.ToLower(column.Name.Str())] = true
	}
	if !taken["ready"] {
		columns = append(
			columns,
			map[string]any{
				"name":     ReadyCondition,
				"type":     "string",
				"jsonPath": `.status.conditions[?(@.type=="Ready")].status`,
			},
		)
	}
	if !taken["age"] {
		columns = append(columns, map[string]any{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"})
	}
	return columns
}

// columnType returns the printer column type that fits the schema of the field at a JSONPath.
func columnType(define *yamlnode.Node, path string) string {
	schemaPath := strings.ReplaceAll(strings.TrimPrefix(path, "."), ".", ".properties.")
	field := define.Get(strings.Split(schemaPath, ".")...)
	switch declared := field.Get("type").Str(); {
	case field.Get("format").Str() == "date-time":
		return "date"
	case declared == "integer", declared == "number", declared == "boolean":
		return declared
	}
	return "string"
}
