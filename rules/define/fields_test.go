package define

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

func parseYAML(t *testing.T, name, text string) *yamlnode.Node {
	t.Helper()
	documents, errs := yamlnode.Read(yamlnode.File{Name: name, Data: []byte(text)})
	if len(documents) != 1 {
		t.Fatalf("%s: %v", text, errs)
	}
	return documents[0].Root
}

// specOf returns the schema of spec for some fields, and the errors. library maps names to sets of fields.
func specOf(t *testing.T, fields, library string) (map[string]any, []*yamlnode.Error) {
	t.Helper()
	v := &validate.Validator{Format: yamlnode.Format{}}
	all := parseYAML(t, "library.yaml", library)
	var sets FieldSets
	sets = func(name string, at yamlnode.Cursor) (*yamlnode.Node, FieldSets) {
		if !all.Has(name) {
			v.Errorf(at, "no set %s", name)
		}
		return all.Get(name), sets
	}
	schema, _ := specFields(v, parseYAML(t, "rule.yaml", fields), sets)
	return schema, v.Errors
}

func expectSchema(t *testing.T, got any, want string) {
	t.Helper()
	wanted, err := yaml.YAMLToJSON([]byte(want))
	if diff := cmp.Diff(string(wanted), string(toJSON(got).Raw)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestSchemaOfAField(t *testing.T) {
	for declaration, want := range map[string]string{
		`integer | default=1 minimum=0`:        `{type: integer, default: 1, minimum: 0}`,
		`string|default=007`:                   `{type: string, default: "007"}`,
		`string | default=""`:                  `{type: string, default: ""}`,
		`string | pattern=^(a|b)\d$`:           `{type: string, pattern: '^(a|b)\d$'}`,
		`string | pattern=[a-z]+ maxLength=3`:  `{type: string, pattern: "[a-z]+", maxLength: 3}`,
		`string | description="A \"b\" | \d"`:  `{type: string, description: 'A "b" | \d'}`,
		`string | enum="a b, no"`:              `{type: string, enum: [a b, "no"]}`,
		`number | enum=1,2.5`:                  `{type: number, enum: [1, 2.5]}`,
		`boolean | default=false`:              `{type: boolean, default: false}`,
		`any`:                                  `{x-kubernetes-preserve-unknown-fields: true}`,
		`object`:                               `{type: object, x-kubernetes-preserve-unknown-fields: true}`,
		`'map[string]string | default={a: b}'`: `{type: object, additionalProperties: {type: string}, default: {a: b}}`,
		`'[]string | enum=a,b maxItems=2 uniqueItems default=[a, b]'`: `
{type: array, items: {type: string, enum: [a, b]}, maxItems: 2, default: [a, b], x-kubernetes-list-type: set}`,
		`{b: string | required}`: `{type: object, required: [b], properties: {b: {type: string}}}`,
		`{$type: "[]object | listMapKeys=b", b: string | required}`: `
type: array
x-kubernetes-list-type: map
x-kubernetes-list-map-keys: [b]
items: {type: object, required: [b], properties: {b: {type: string}}}`,
		`{$type: "object | default={}", b: integer | default=1, $validations: [{rule: self.b > 0}]}`: `
type: object
default: {b: 1}
properties: {b: {type: integer, default: 1}}
x-kubernetes-validations: [{rule: self.b > 0}]`,
		`integer | validation="self > 0" message=low validation="self < 9"`: `
{type: integer, x-kubernetes-validations: [{rule: self > 0, message: low}, {rule: self < 9}]}`,
	} {
		t.Run(declaration, func(t *testing.T) {
			spec, errs := specOf(t, "a: "+declaration, library)
			if len(errs) > 0 {
				t.Fatal(errs)
			}
			field, _ := follow(spec, "a")
			expectSchema(t, field, want)
		})
	}
}

const library = `
lib.base: {image: string | required, replicas: integer | default=1}
lib.web: {$include: lib.base, ports: "[]lib.port"}
lib.port: {port: integer}
lib.other: {image: integer}
lib.loop: {next: "[]lib.loop"}
lib.broken: {a: strng}
`

func TestSetsAreIncludedAndOverridden(t *testing.T) {
	spec, errs := specOf(t, "{replicas: integer | default=3, $include: lib.web, host: string}", library)
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	expectSchema(t, spec, `
type: object
required: [image]
properties:
  image: {type: string}
  replicas: {type: integer, default: 3}
  host: {type: string}
  ports: {type: array, items: {type: object, properties: {port: {type: integer}}}}`)
}

func TestErrorsWithSets(t *testing.T) {
	// Each of these sets holds the next one twice.
	doubling := "big.s40: {a: string}\n"
	for i := range 40 {
		doubling += fmt.Sprintf("big.s%d: {a: big.s%d, b: big.s%[2]d}\n", i, i+1)
	}
	for fields, want := range map[string]string{
		"$include: [lib.base, lib.other]": "rule.yaml:1:22: lib.other has the field image, which an earlier set has too",
		"a: lib.loop":                     "library.yaml:6:21: lib.loop contains itself",
		"$include: lib.broken":            `library.yaml:7:17: unknown type "strng" (used at rule.yaml:1:11)`,
		"a: lib.missing | required":       "rule.yaml:1:4: no set lib.missing",
		"a: big.s0":                       "at most 10000 fields",
	} {
		if _, errs := specOf(t, fields, library+doubling); len(errs) != 1 || !strings.Contains(errs[0].Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, errs, want)
		}
	}
}

func TestAnyDeclarationGivesASchemaOrAnError(t *testing.T) {
	types := []string{"string", "integer", "any", "[]", "[]object", "map[string]any", "core/v1.EnvVar", "lib.port", ""}
	pieces := []string{" ", " ", "=", `"`, "'", "[", "]", "{", "}", ",", `\`, "1", "a", "é", "self", "|"}
	for name := range markers() {
		pieces = append(pieces, " "+name, " "+name+"=")
	}
	slices.Sort(pieces)
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.SampledFrom(types).Draw(r, "type") + " |" +
			strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(r, "markers"), "")
		spec, errs := specOf(t, fmt.Sprintf("a: %q", text), library)
		if _, rest := follow(spec, "a"); len(rest) > 0 && len(errs) == 0 {
			r.Errorf("%q gave neither a field nor an error", text)
		}
	})
}
