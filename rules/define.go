package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/jsonpath"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// define builds the CustomResourceDefinition of the watched kind.
func (c *compiler) define(spec *defineSpec) {
	if spec == nil {
		return
	}
	c.checkSchema(spec.Spec)
	c.checkSchema(spec.Status)
	root := map[string]any{"type": "object", "properties": map[string]any{"spec": schemaOrAny(spec.Spec), "status": c.statusSchema(spec.Status)}}
	if spec.Spec != nil && len(spec.Spec.Required.list()) > 0 && spec.Spec.Default == nil {
		root["required"] = []any{"spec"}
	}
	kind := c.definedKind()
	names := c.resourceNames(spec, kind.Kind)
	c.rule.Definition = map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   map[string]any{"name": cmp.Or(spec.Plural.str(), pluralOf(kind.Kind)) + "." + kind.Group},
		"spec": map[string]any{
			"group": kind.Group,
			"scope": cmp.Or(spec.Scope.str(), "Namespaced"),
			"names": names,
			"versions": []any{map[string]any{
				"name": kind.Version, "served": true, "storage": true,
				"schema":                   map[string]any{"openAPIV3Schema": root},
				"subresources":             map[string]any{"status": map[string]any{}},
				"additionalPrinterColumns": c.columns(spec),
			}},
		},
	}
}

func (c *compiler) definedKind() schema.GroupVersionKind {
	if len(c.rule.Watch) == 0 {
		return schema.GroupVersionKind{}
	}
	kind, at := c.rule.Watch[0].Kind, c.rule.spec.keyAt("define")
	switch {
	case slices.ContainsFunc(c.rule.Watch, func(s *Source) bool { return s.Kind.Empty() }):
	case slices.ContainsFunc(c.rule.Watch, func(s *Source) bool { return s.Kind != kind }):
		c.errorf(at, "define describes one kind, and this rule watches several").suggest("define each kind in a rule of its own")
	case !strings.Contains(kind.Group, ".") || isKubernetesDomain(kind.Group):
		c.errorf(at, "define needs a kind in a group of your own, and %s is not one", kind.GroupVersion()).suggest("watch an apiVersion such as example.com/v1")
	}
	return kind
}

func (c *compiler) resourceNames(spec *defineSpec, kind string) map[string]any {
	c.valid(spec.Plural, "plural", validation.IsDNS1035Label)
	c.validLiterals(spec.ShortNames, "a short name", validation.IsDNS1035Label)
	names := map[string]any{
		"kind": kind, "listKind": kind + "List",
		"singular": strings.ToLower(kind), "plural": cmp.Or(spec.Plural.str(), pluralOf(kind)),
	}
	if c.literal(spec.ShortNames, "shortNames") {
		names["shortNames"] = spec.ShortNames.value
	}
	return names
}

var (
	sibilantEnding = regexp.MustCompile(`(s|x|z|ch|sh)$`)
	yEnding        = regexp.MustCompile(`[^aeiou]y$`)
)

// pluralOf names a kind's resource. Clusters store objects under it: this must not change.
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

func schemaOrAny(spec *schemaSpec) map[string]any {
	if spec == nil {
		return map[string]any{"type": "object", preserveUnknown: true}
	}
	stated, _ := spec.yaml.value.(map[string]any)
	return maps.Clone(stated)
}

// statusSchema adds conditions to the schema of status, as a list that merges by type.
func (c *compiler) statusSchema(spec *schemaSpec) map[string]any {
	status, properties := schemaOrAny(spec), map[string]any{}
	if spec != nil {
		switch {
		case spec.Type != nil && spec.Type.raw != "object":
			c.errorf(spec.Type.at, "status must be of type object, because it holds the conditions")
		case spec.AdditionalProperties != nil:
			c.errorf(spec.yaml.keyAt("additionalProperties"), "status cannot have additionalProperties beside its conditions").suggest("write " + preserveUnknown + ": true")
		case spec.yaml.get("properties").has("conditions"):
			c.errorf(spec.yaml.keyAt("properties", "conditions"), "define adds the schema of status.conditions itself").suggest("remove this one")
		}
		for _, e := range spec.yaml.get("properties").pairs() {
			properties[e.name()] = e.value.value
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
	status["type"], status["properties"] = "object", properties
	return status
}

// checkSchema refuses what keeps a schema from being structural, which the server demands.
func (c *compiler) checkSchema(spec *schemaSpec) {
	if spec == nil {
		return
	}
	n := spec.yaml
	switch {
	case !n.has("type") && !spec.IntOrString.isTrue() && !spec.PreserveUnknown.isTrue() && !spec.strays:
		c.errorf(n.at, "this schema needs a type").suggest("add one, or " + preserveUnknown + ": true for any value")
	case spec.Type.str() == "array" && !n.has("items"):
		c.errorf(spec.Type.at, "a schema of type array needs items")
	case spec.UniqueItems.isTrue():
		c.errorf(n.keyAt("uniqueItems"), "Kubernetes does not allow uniqueItems").suggest("write x-kubernetes-list-type: set")
	}
	if !spec.AdditionalProperties.isTrue() {
		c.refuseBoth(n, "properties", "additionalProperties")
	}
	if _, err := regexp.Compile(spec.Pattern.str()); err != nil {
		c.errorf(spec.Pattern.at, "pattern: %v", err)
	}
	if spec.Properties != nil && !spec.PreserveUnknown.isTrue() && !spec.EmbeddedResource.isTrue() && spec.AdditionalProperties == nil {
		for _, name := range spec.Required.list() {
			if _, ok := spec.Properties[name.raw]; !ok {
				c.errorf(name.at, "%s is required, but is not among the properties", name.raw).nearest(name.raw, slices.Sorted(maps.Keys(spec.Properties)))
			}
		}
	}
	if spec.AdditionalProperties.jsonType() == "object" {
		c.checkSchema(decodeAs[schemaSpec](&c.decoder, spec.AdditionalProperties, "additionalProperties"))
	}
	c.checkSchema(spec.Items)
	for _, property := range spec.Properties {
		c.checkSchema(property)
	}
}

func (c *compiler) columns(spec *defineSpec) []any {
	var columns []any
	taken := map[string]bool{}
	for _, column := range spec.Columns {
		path := column.JSONPath.str()
		if _, err := jsonpath.Parse("", "{"+path+"}"); path != "" && (err != nil || path[0] != '.') {
			c.errorf(column.JSONPath.at, "%q is not a JSONPath", path).suggest("write it as in .spec.replicas")
		}
		stated, _ := column.yaml.value.(map[string]any)
		stated = maps.Clone(stated)
		stated["type"] = cmp.Or(column.Type.str(), columnType(spec.yaml, path))
		columns, taken[strings.ToLower(column.Name.str())] = append(columns, stated), true
	}
	if !taken["ready"] {
		columns = append(columns, map[string]any{"name": readyCondition, "type": "string", "jsonPath": `.status.conditions[?(@.type=="Ready")].status`})
	}
	if !taken["age"] {
		columns = append(columns, map[string]any{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"})
	}
	return columns
}

// columnType gives the type that the schemas of define give the field at a JSONPath.
func columnType(define *node, path string) string {
	field := define.get(strings.Split(strings.ReplaceAll(strings.TrimPrefix(path, "."), ".", ".properties."), ".")...)
	switch stated := field.get("type").str(); {
	case field.get("format").str() == "date-time":
		return "date"
	case stated == "integer", stated == "number", stated == "boolean":
		return stated
	}
	return "string"
}
