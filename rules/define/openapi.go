package define

import (
	"maps"
	"regexp"
	"slices"

	"windvane.dev/windvane/rules/validate"
)

// schemaOrAny returns a copy of the schema, or one that accepts any fields if there is none.
func schemaOrAny(spec *schemaSpec) map[string]any {
	if spec == nil {
		return map[string]any{"type": "object", preserveUnknown: true}
	}
	declared, _ := spec.YAML.Value.(map[string]any)
	return maps.Clone(declared)
}

// checkStatusSchema reports what leaves no room for the conditions in the OpenAPI schema of status.
func (b builder) checkStatusSchema(spec *schemaSpec) {
	switch {
	case spec == nil:
	case spec.Type != nil && spec.Type.Raw != "object":
		b.Errorf(spec.Type.At, "status must be of type object, because it holds the conditions")
	case spec.AdditionalProperties != nil:
		b.Errorf(spec.YAML.KeyAt("additionalProperties"), "status cannot have additionalProperties beside its conditions").
			Suggest("write " + preserveUnknown + ": true")
	case spec.YAML.Get("properties").Has("conditions"):
		b.Errorf(spec.YAML.KeyAt("properties", "conditions"), ownConditions).Suggest("remove this one")
	}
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
