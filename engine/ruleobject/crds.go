package ruleobject

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonschema"
)

const (
	ruleKind    = "Rule"
	libraryKind = "Library"
)

// resources returns the resources of Rule and Library. The CRDs fix them, so they need no discovery.
func resources() []object.Resource {
	of := func(kind, plural string) object.Resource {
		return object.Resource{
			Kind: schema.FromAPIVersionAndKind(rules.APIVersion, kind), Plural: plural, Namespaced: true, HasStatus: true,
		}
	}
	return []object.Resource{of(ruleKind, "rules"), of(libraryKind, "libraries")}
}

// Permissions returns what the engine needs in a namespace whose Rules and Libraries it serves.
func Permissions() []rbacv1.PolicyRule {
	group := []string{rules.Group}
	return []rbacv1.PolicyRule{
		{APIGroups: group, Resources: []string{"libraries", "rules"}, Verbs: []string{"get", "list", "watch"}},
		{APIGroups: group, Resources: []string{"libraries/status", "rules/status"}, Verbs: []string{"patch"}},
	}
}

// TenantPermissions returns what the engine needs wherever it may find tenants. It must also watch Namespaces.
func TenantPermissions() []rbacv1.PolicyRule {
	return append(Permissions(), rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"serviceaccounts"}, Verbs: []string{"impersonate"},
	})
}

// CRDs returns the CustomResourceDefinitions of Rule and Library, as YAML documents.
func CRDs() []byte {
	var out bytes.Buffer
	for _, resource := range resources() {
		// Maps, lists and strings always marshal.
		text, _ := yaml.Marshal(definition(resource))
		out.WriteString("---\n")
		out.Write(text)
	}
	return out.Bytes()
}

func definition(resource object.Resource) map[string]any {
	kind := resource.Kind.Kind
	return map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   map[string]any{"name": resource.Plural + "." + rules.Group},
		"spec": map[string]any{
			"group": rules.Group,
			"scope": "Namespaced",
			"names": map[string]any{
				"kind": kind, "plural": resource.Plural, "singular": strings.ToLower(kind), "categories": []string{"windvane"},
			},
			"versions": []any{map[string]any{
				"name": resource.Kind.Version, "served": true, "storage": true,
				"subresources":             map[string]any{"status": map[string]any{}},
				"additionalPrinterColumns": columns(kind),
				"schema":                   map[string]any{"openAPIV3Schema": objectSchema(kind)},
			}},
		},
	}
}

type column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	JSONPath string `json:"jsonPath"`
}

func columns(kind string) []column {
	all := []column{
		{Name: "Ready", Type: "string", JSONPath: `.status.conditions[?(@.type=="Ready")].status`},
		{Name: "State", Type: "string", JSONPath: ".status.state"},
	}
	if kind == ruleKind {
		all = append(all,
			column{Name: "Revision", Type: "string", JSONPath: ".status.revision"},
			column{Name: "Objects", Type: "integer", JSONPath: ".status.objects"},
			column{Name: "Children", Type: "integer", JSONPath: ".status.children"},
			column{Name: "Failing", Type: "integer", JSONPath: ".status.failing"},
		)
	}
	return append(all,
		column{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"},
		column{Name: "Message", Type: "string", JSONPath: ".status.message"},
	)
}

// props is the part of an OpenAPI schema that the CRDs use.
type props struct {
	Description     string            `json:"description,omitempty"`
	Type            string            `json:"type,omitempty"`
	Format          string            `json:"format,omitempty"`
	Pattern         string            `json:"pattern,omitempty"`
	Nullable        bool              `json:"nullable,omitempty"`
	Default         json.RawMessage   `json:"default,omitempty"`
	Required        []string          `json:"required,omitempty"`
	Properties      map[string]*props `json:"properties,omitempty"`
	Additional      *props            `json:"additionalProperties,omitempty"`
	Items           *props            `json:"items,omitempty"`
	MapType         string            `json:"x-kubernetes-map-type,omitempty"`
	PreserveUnknown bool              `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
}

// objectSchema returns a schema that describes the fields of spec for `kubectl explain`, and changes none. A default
// or a pruned key would give an object another revision than its file has, and would hide a misspelt key from the
// compiler, which reports it.
func objectSchema(kind string) *props {
	document, description := rules.RuleSchema(), "A rule says what to watch, and what to do about it."
	if kind == libraryKind {
		document, description = rules.LibrarySchema(), "A library holds vars, functions, actions and fields for rules."
	}
	spec := describe(document.Properties["spec"], document, nil)
	// Server-side apply then stores the spec as it is written. If it merged, a map that lost its last key would be null.
	spec.Nullable, spec.MapType = false, "atomic"
	const dnsLabel = `^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	return &props{
		Description: description, Type: "object", Required: []string{"spec"}, PreserveUnknown: true,
		Properties: map[string]*props{
			"apiVersion": {Type: "string"},
			"kind":       {Type: "string"},
			"metadata":   {Type: "object", Properties: map[string]*props{"name": {Type: "string", Pattern: dnsLabel}}},
			"spec":       spec,
			"status":     statusSchema(),
		},
	}
}

// describe converts a part of a document's JSON Schema. within lists the definitions that enclose the part, because a
// CRD's schema cannot be recursive.
func describe(s, document *jsonschema.Schema, within []string) *props {
	// The API server drops a null from a field that is not nullable.
	p := &props{Description: s.Description, Nullable: true, PreserveUnknown: true}
	switch alternatives := slices.Concat(s.AllOf, s.AnyOf); {
	case s.Ref != "" && !slices.Contains(within, s.Ref):
		p = describe(document.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")], document, append(within, s.Ref))
	case len(alternatives) > 0:
		p = describe(alternatives[0], document, within)
		p.Description = s.Description
		if len(s.Type) != 1 {
			p.Type = ""
		}
	case slices.Equal(s.Type, []string{"array"}) && s.Items != nil && s.Items.Ref != "":
		p.Type, p.Items, p.PreserveUnknown = "array", describe(s.Items, document, within), false
	case len(s.Properties) > 0:
		p.Type, p.Properties = "object", map[string]*props{}
		for key, property := range s.Properties {
			p.Properties[key] = describe(property, document, within)
		}
	case valuesOf(s).Ref != "":
		p.Type, p.Additional, p.PreserveUnknown = "object", describe(valuesOf(s), document, within), false
	case slices.Equal(s.Type, []string{"array"}):
		p.Type, p.Items, p.PreserveUnknown = "array", &props{Nullable: true, PreserveUnknown: true}, false
	case len(s.Type) == 1:
		p.Type, p.PreserveUnknown = s.Type[0], s.Type[0] == "object"
	}
	return p
}

// valuesOf returns the schema of the values of a map. It is empty for anything else.
func valuesOf(s *jsonschema.Schema) *jsonschema.Schema {
	var values struct {
		Ref string `json:"$ref"`
	}
	additional, _ := s.Additional.(json.RawMessage)
	_ = json.Unmarshal(additional, &values) // It may also be absent, or false.
	return &jsonschema.Schema{Ref: values.Ref}
}
