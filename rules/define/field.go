package define

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/cel"

	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/yamlnode"
)

// field is a parsed entry of fields or statusFields, or the element of a list or a map in one.
type field struct {
	// at is where the field is declared.
	at yamlnode.Cursor
	// keywords holds the field's schema, without what the members below add. For a built-in type it is complete.
	keywords openapi.Props
	// properties holds the fields of an object. element describes the items of a list, or the values of a map.
	properties map[string]*field
	element    *field

	required, immutable bool
	validations         []celRule
	// markers holds where each marker is written.
	markers map[string]yamlnode.Cursor
}

// celRule is a CEL validation rule, and where it is written.
type celRule struct {
	apiextensionsv1.ValidationRule
	at yamlnode.Cursor
}

// names returns the sorted names of the field's properties.
func (f *field) names() []string { return slices.Sorted(maps.Keys(f.properties)) }

// innermost returns the element at the bottom of the field's lists and maps, or the field itself.
func (f *field) innermost() *field {
	if f.element != nil {
		return f.element.innermost()
	}
	return f
}

// schema returns the field's whole OpenAPI schema.
func (f *field) schema() openapi.Props {
	props := f.keywords
	if f.element != nil {
		container := openapi.MapOf(f.element.schema())
		if props.Type == openapi.TypeArray {
			container = openapi.ListOf(*container.AdditionalProperties.Schema)
		}
		props.Items, props.AdditionalProperties = container.Items, container.AdditionalProperties
	}
	if len(f.properties) > 0 {
		props.Properties = map[string]openapi.Props{}
	}
	for _, name := range f.names() {
		props.Properties[name] = f.properties[name].schema()
		if f.properties[name].required {
			props.Required = append(props.Required, name)
		}
	}
	for _, rule := range f.rules() {
		props.XValidations = append(props.XValidations, rule.ValidationRule)
	}
	completeDefault(&props)
	return props
}

// completeDefault adds the defaults of nested fields to a schema's default. The API server validates a default as it is
// written, so a CEL rule that reads such a field would otherwise make it refuse the CRD.
func completeDefault(props *openapi.Props) {
	if props.Default == nil || props.Type != openapi.TypeObject && props.Type != openapi.TypeArray {
		return
	}
	if structural, err := openapi.Structural(props); err == nil {
		value := structural.Default.Object
		defaulting.Default(value, structural)
		props.Default = toJSON(value)
	}
}

// rules returns the field's CEL rules: those that are written, and those that the marker immutable stands for.
func (f *field) rules() []celRule {
	rules := slices.Clone(f.validations)
	if f.immutable {
		rule := apiextensionsv1.ValidationRule{Rule: "self == oldSelf", Message: "field is immutable"}
		rules = append(rules, celRule{ValidationRule: rule, at: f.markers["immutable"]})
	}
	// The API server compares only values that exist before and after. Without these rules, an immutable field could be
	// removed in one update and given another value in the next.
	for _, name := range f.names() {
		property := f.properties[name]
		if property.required || property.keywords.Default != nil {
			continue
		}
		property.visitImmutable([]string{name}, func(path []string, at yamlnode.Cursor) {
			rules = append(rules, celRule{at: at, ValidationRule: apiextensionsv1.ValidationRule{
				Rule:    fmt.Sprintf("has(self.%s) || !oldSelf.?%s.hasValue()", celPath(path[:1]), celPath(path)),
				Message: strings.Join(path, ".") + " is immutable, and cannot be removed",
			}})
		})
	}
	return rules
}

// visitImmutable visits the immutable fields at and below f, without entering lists and maps. path is that of f.
func (f *field) visitImmutable(path []string, visit func(path []string, at yamlnode.Cursor)) {
	if f.immutable {
		visit(path, f.markers["immutable"])
		return
	}
	for _, name := range f.names() {
		f.properties[name].visitImmutable(append(slices.Clip(path), name), visit)
	}
}

// celPath returns a path as CEL's optional selectors.
func celPath(path []string) string {
	escaped := make([]string, len(path))
	for i, name := range path {
		// fieldName admits only names that can be escaped.
		escaped[i], _ = cel.Escape(name)
	}
	return strings.Join(escaped, ".?")
}

// toJSON encodes a value that was read from YAML or JSON, which cannot fail.
func toJSON(value any) *apiextensionsv1.JSON {
	data, _ := json.Marshal(value)
	return &apiextensionsv1.JSON{Raw: data}
}

// unstructured returns a schema as it appears in an unstructured object.
func unstructured(props openapi.Props) map[string]any {
	value := map[string]any{}
	_ = kjson.Unmarshal(toJSON(props).Raw, &value)
	return value
}
