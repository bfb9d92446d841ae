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
	root := b.rootSchema(spec)
	subresources := map[string]any{"status": map[string]any{}}
	if spec.Scale != nil {
		subresources["scale"] = b.scale(spec.Scale, root)
	}
	columns := b.columns(spec.Columns, root)
	var versions []any
	for _, name := range b.versionNames(spec.Versions, kind.Version) {
		versions = append(versions, map[string]any{
			"name": name, "served": true, "storage": name == kind.Version,
			"schema":                   map[string]any{"openAPIV3Schema": root},
			"subresources":             subresources,
			"additionalPrinterColumns": columns,
		})
	}
	return map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   map[string]any{"name": cmp.Or(spec.Plural.Str(), pluralOf(kind.Kind)) + "." + kind.Group},
		"spec": map[string]any{
			"group":    kind.Group,
			"scope":    cmp.Or(spec.Scope.Str(), "Namespaced"),
			"names":    b.resourceNames(spec, kind.Kind),
			"versions": versions,
		},
	}
}

// rootSchema returns the schema of a whole object.
func (b builder) rootSchema(spec *Spec) map[string]any {
	b.RefuseBoth(spec.YAML, "fields", "spec")
	b.RefuseBoth(spec.YAML, "statusFields", "status")
	b.checkSchema(spec.Spec)
	b.checkSchema(spec.Status)
	b.checkStatusSchema(spec.Status)
	specSchema, status := schemaOrAny(spec.Spec), schemaOrAny(spec.Status)
	specRequired := spec.Spec != nil && len(spec.Spec.Required.List()) > 0 && spec.Spec.Default == nil
	if spec.Fields != nil {
		specSchema, specRequired = specFields(b.Validator, spec.Fields, spec.Sets)
	}
	if spec.StatusFields != nil {
		status = statusFields(b.Validator, spec.StatusFields, spec.Sets)
	}
	root := map[string]any{
		"type":       "object",
		"properties": map[string]any{"spec": specSchema, "status": withConditions(status)},
	}
	if specRequired {
		root["required"] = []any{"spec"}
	}
	return root
}

// versionNames returns the watched version, and then the others that are served.
func (b builder) versionNames(others *yamlnode.Node, watched string) []string {
	names := []string{watched}
	for _, version := range others.List() {
		if b.Valid(version, "a version", validation.IsDNS1035Label) && !slices.Contains(names, version.Raw) {
			names = append(names, version.Raw)
		}
	}
	return names
}

// resourceNames returns spec.names of the CRD.
func (b builder) resourceNames(spec *Spec, kind string) map[string]any {
	b.Valid(spec.Plural, "plural", validation.IsDNS1035Label)
	b.ValidLiterals(spec.ShortNames, "a short name", validation.IsDNS1035Label)
	b.ValidLiterals(spec.Categories, "a category", validation.IsDNS1035Label)
	names := map[string]any{
		"kind": kind, "listKind": kind + "List",
		"singular": strings.ToLower(kind), "plural": cmp.Or(spec.Plural.Str(), pluralOf(kind)),
	}
	if b.Literal(spec.ShortNames, "shortNames") {
		names["shortNames"] = spec.ShortNames.Value
	}
	if b.Literal(spec.Categories, "categories") {
		names["categories"] = spec.Categories.Value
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

const ownConditions = "define adds the schema of status.conditions itself"

// withConditions adds the standard conditions to the schema of status, as a list that merges by type.
func withConditions(status map[string]any) map[string]any {
	declared, _ := status["properties"].(map[string]any)
	properties := map[string]any{}
	maps.Copy(properties, declared)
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
