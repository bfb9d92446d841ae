package crd

import (
	"strings"
	"testing"

	"windvane.dev/windvane/rules"
)

// definition returns the CRD of a rule with the given spec. The rule watches Sites unless the spec says otherwise.
func definition(t *testing.T, spec string) map[string]any {
	t.Helper()
	if !strings.HasPrefix(spec, "watch:") {
		spec = "watch: {apiVersion: example.com/v1, kind: Site}\n" + spec
	}
	const header = "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: site}\nspec:\n  "
	set := rules.Load(rules.File{Name: "rule.yaml", Data: []byte(header + strings.ReplaceAll(spec, "\n", "\n  "))})
	if len(set.Rules) != 1 {
		t.Fatalf("the rule does not load: %v", set.Errors())
	}
	return set.Rules[0].Definition
}

func TestDefinitionUpdates(t *testing.T) {
	const open = "x-kubernetes-preserve-unknown-fields: true"
	field := func(schema string) string { return "define: {spec: {type: object, properties: {a: " + schema + "}}}" }
	list := func(items string) string { return field("{type: array, items: " + items + "}") }
	for name, c := range map[string]struct{ stored, next, want string }{
		"the same":      {field("{type: string}"), field("{type: string}"), ""},
		"a new field":   {field("{type: string}"), field("{type: string}, b: {type: integer}"), ""},
		"a new bound":   {field("{type: integer}"), field("{type: integer, minimum: 1}"), ""},
		"to any value":  {field("{type: string}"), field("{" + open + "}"), ""},
		"to any fields": {field("{type: string}"), "define: {}", ""},
		"fields to a map": {
			field("{type: object, properties: {b: {type: string}}}"),
			field("{type: object, additionalProperties: {type: string}}"), "",
		},

		"a dropped field": {field("{type: string}, b: {type: integer}"), field("{type: string}"), "drop spec.b"},
		"a retyped field": {
			field("{type: string}"),
			field("{type: integer}"), "change spec.a from string to integer",
		},
		"inside a list": {
			list("{type: object, properties: {b: {type: string}}}"),
			list("{type: object}"), "drop spec.a.b",
		},
		"a map's values": {
			field("{type: object, additionalProperties: {type: string}}"),
			field("{type: object, additionalProperties: {type: integer}}"), "from string to integer",
		},
		"a map to fields": {
			field("{type: object, additionalProperties: {type: string}}"),
			field("{type: object}"), "drop the fields of spec.a",
		},
		"from any fields": {"define: {}", field("{type: string}"), "drop the fields of spec"},
		"from any value":  {field("{" + open + "}"), field("{type: string}"), "from any value to string"},
		"a field of status": {
			"define: {status: {type: object, properties: {a: {type: string}}}}",
			"define: {status: {type: object}}", "drop status.a",
		},
		"the scope":   {"define: {}", "define: {scope: Cluster}", "change the scope from Namespaced to Cluster"},
		"the version": {"define: {}", "watch: {apiVersion: example.com/v2, kind: Site}\ndefine: {}", "drop the version v1"},
	} {
		t.Run(name, func(t *testing.T) {
			err := checkCompatible(definition(t, c.stored), definition(t, c.next))
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
