package rules_test

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules"
)

// expand replaces each $ref, which the validator does not follow, down to a depth of them.
func expand(schema any, definitions map[string]any, depth int) any {
	switch schema := schema.(type) {
	case []any:
		expanded := make([]any, len(schema))
		for i, item := range schema {
			expanded[i] = expand(item, definitions, depth)
		}
		return expanded
	case map[string]any:
		expanded := map[string]any{}
		if ref, ok := schema["$ref"].(string); ok {
			if depth == 0 {
				return expanded
			}
			return expand(definitions[strings.TrimPrefix(ref, "#/definitions/")], definitions, depth-1)
		}
		for key, value := range schema {
			if key != "definitions" {
				expanded[key] = expand(value, definitions, depth)
			}
		}
		return expanded
	}
	return schema
}

// schemaCheck returns a function that validates a document against the JSON Schema.
func schemaCheck(t *testing.T) func(text string) error {
	var root map[string]any
	if err := json.Unmarshal(rules.JSONSchema(), &root); err != nil {
		t.Fatal(err)
	}
	definitions, _ := root["definitions"].(map[string]any)
	data, err := json.Marshal(expand(root, definitions, 6))
	if err != nil {
		t.Fatal(err)
	}
	var schema spec.Schema
	if err := json.Unmarshal(data, &schema); err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return validate.AgainstSchema(&schema, value, strfmt.Default)
	}
}

func TestJSONSchemaKnowsLibraries(t *testing.T) {
	check := schemaCheck(t)
	for _, text := range []string{document(workloadUser), library("workload", workloadSpec)} {
		if err := check(text); err != nil {
			t.Errorf("the schema refuses %s: %v", text, err)
		}
	}
	if text := library("a", "functions: {f: {args: [a]}}"); check(text) == nil || len(loadErrors(text)) == 0 {
		t.Errorf("a function without a value: the schema says %v, and the loader %v", check(text), loadErrors(text))
	}
}

func TestJSONSchemaAgreesWithTheLoader(t *testing.T) {
	check := schemaCheck(t)
	for _, rule := range loadExamples(t) {
		// The text of a rule goes on with what it uses of libraries.
		for text := range strings.SplitSeq(strings.TrimPrefix(rule.Text, "---\n"), "\n---\n") {
			if err := check(text); err != nil {
				t.Errorf("the schema refuses a document of %s: %v", rule.Name, err)
			}
		}
	}
	for _, invalid := range []string{
		"mach: true",
		"watch: {kind: Pod}",
		"actions: [when: true]",
		"actions: [{log: a, fail: b}]",
		"actions: [{log: a, evict: true}]",
		"actions: [patch: {}]",
		"actions: [include: a.b]",
		"actions: [{log: a, with: {a: 1}}]",
		"actions: [{name: a, log: a, actions: [log: a]}]",
		"actions: [{name: a, actions: [lg: a]}]",
		"define: {spec: {type: object, properties: {a: {type: int}}}}",
	} {
		if text := document(invalid); check(text) == nil || len(loadErrors(text)) == 0 {
			t.Errorf("%s: the schema says %v, and the loader %v", invalid, check(text), loadErrors(text))
		}
	}
}
