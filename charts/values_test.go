// Package charts_test checks that the files generated from the chart's values.yaml and from package rbac are current.
package charts_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	kubectlyaml "sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/rbac"
)

//go:generate go test . -update

var update = flag.Bool("update", false, "rewrite the generated files")

// frame is the part of values.schema.json that does not come from values.yaml. It allows "global" because Helm passes
// that key to every subchart.
const frame = `
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
properties:
  global: {type: object}
definitions:
  namespace: {type: string, pattern: '^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'}
  names: {type: array, minItems: 1, items: {type: string}}
  policyRule:
    type: object
    additionalProperties: false
    required: [apiGroups, resources, verbs]
    properties:
      apiGroups: {$ref: '#/definitions/names'}
      resources: {$ref: '#/definitions/names'}
      resourceNames: {$ref: '#/definitions/names'}
      verbs: {$ref: '#/definitions/names'}
  role:
    type: object
    additionalProperties: false
    required: [rules]
    properties:
      namespace: {$ref: '#/definitions/namespace'}
      serviceAccount: {type: string, pattern: '^[-a-z0-9]+/[-.a-z0-9]+$'}
      rules: {type: array, items: {$ref: '#/definitions/policyRule'}}
`

const preamble = `# Chart values

The values of ` +
	"`charts/windvane`" + `. The chart rejects any key that is not listed here. [Install](install.md) shows
them in use. This page is generated from ` + "`values.yaml` by `go test ./charts -update`" + `.

| Value | Default | Meaning |
|---|---|---|
`

func TestGeneratedFilesAreCurrent(t *testing.T) {
	source, err := os.ReadFile("windvane/values.yaml")
	must(t, err)
	var values yaml.Node
	must(t, yaml.Unmarshal(source, &values))
	var schema map[string]any
	must(t, yaml.Unmarshal([]byte(frame), &schema))

	rows := describeGroup(t, "", values.Content[0], schema["properties"].(map[string]any))
	schemaText, err := json.MarshalIndent(schema, "", "  ")
	must(t, err)
	compare(t, "windvane/values.schema.json", string(schemaText)+"\n")
	compare(t, "../docs/values.md", preamble+strings.Join(rows, ""))
}

func TestEnginePermissionsAreCurrent(t *testing.T) {
	permissions, err := kubectlyaml.Marshal(rbac.EngineRules())
	must(t, err)
	const heading = "# The permissions that the engine needs in its own namespace. " +
		"Generated from rules/rbac by `go test ./charts -update`.\n"
	compare(t, "windvane/files/engine-permissions.yaml", heading+string(permissions))
}

// describeGroup adds the schema of each key of a mapping to properties, and returns their rows for docs/values.md.
func describeGroup(t *testing.T, prefix string, group *yaml.Node, properties map[string]any) (rows []string) {
	for pair := range slices.Chunk(group.Content, 2) {
		key, value := pair[0], pair[1]
		if key.HeadComment != "" {
			schema, row := describeValue(t, prefix+key.Value, key.HeadComment, value)
			properties[key.Value] = schema
			rows = append(rows, row)
			continue
		}
		if value.Kind != yaml.MappingNode || len(value.Content) == 0 {
			t.Fatalf("%s%s has no comment", prefix, key.Value)
		}
		inner := map[string]any{}
		properties[key.Value] = map[string]any{"type": "object", "additionalProperties": false, "properties": inner}
		rows = append(rows, describeGroup(t, prefix+key.Value+".", value, inner)...)
	}
	return rows
}

// describeValue returns the JSON Schema and the table row of one value, from its comment and its default.
func describeValue(t *testing.T, name, comment string, value *yaml.Node) (schema map[string]any, row string) {
	text, extra, _ := strings.Cut(comment, "\n# @schema ")
	text = strings.ReplaceAll(strings.TrimPrefix(text, "# "), "\n# ", " ")
	types := map[string]string{
		"!!map":  "object",
		"!!seq":  "array",
		"!!str":  "string",
		"!!int":  "integer",
		"!!bool": "boolean",
	}
	schema = map[string]any{"type": types[value.Tag], "description": text}
	must(t, yaml.Unmarshal([]byte(extra), &schema))

	value.Style |= yaml.FlowStyle
	shown, err := yaml.Marshal(value)
	must(t, err)
	return schema, fmt.Sprintf("| `%s` | `%s` | %s |\n", name, strings.TrimSpace(string(shown)), text)
}

func compare(t *testing.T, path, want string) {
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("%s is stale; run `go test ./charts -update`:\n%s", path, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
