package crd

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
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

func TestMerge(t *testing.T) {
	spec := func(fields string) string { return "define: {fields: {" + fields + "}}" }
	for name, c := range map[string]struct{ stored, next, kept, refused string }{
		"the same":        {stored: spec("a: string"), next: spec("a: string")},
		"a new field":     {stored: spec("a: string"), next: spec("a: string, b: integer")},
		"a new bound":     {stored: spec("a: integer"), next: spec("a: integer | minimum=1")},
		"to any value":    {stored: spec("a: string"), next: spec("a: any")},
		"to any fields":   {stored: spec("a: string"), next: "define: {}"},
		"fields to a map": {stored: spec("a: {b: string}"), next: spec(`a: "map[string]string"`)},

		"a dropped field": {stored: spec("a: string, b: integer"), next: spec("a: string"), kept: "spec.b"},
		"inside a list": {
			stored: spec(`a: {$type: "[]object", b: string, c: string}`),
			next:   spec(`a: {$type: "[]object", c: string}`), kept: "spec.a.b",
		},
		"a map to fields": {
			stored: spec(`a: "map[string]string"`), next: spec("a: {b: string}"), kept: "any other field of spec.a",
		},
		"from any fields": {stored: "define: {}", next: spec("a: {b: string}"), kept: "any other field of spec"},
		"from any value":  {stored: spec("a: any"), next: spec("a: string"), kept: "any other field of spec.a"},
		"a field of status": {
			stored: "define: {statusFields: {a: string}}", next: "define: {statusFields: {}}", kept: "status.a",
		},
		"a version": {stored: "define: {versions: [v2]}", next: "define: {}", kept: "the version v2"},

		"a retyped field": {stored: spec("a: string"), next: spec("a: integer"), refused: "spec.a from string to integer"},
		"a map's values": {
			stored: spec(`a: "map[string]string"`), next: spec(`a: "map[string]integer"`), refused: "from string to integer",
		},
		"a type in another version": {
			stored: spec("a: string"), next: "watch: {apiVersion: example.com/v2, kind: Site}\n" + spec("a: integer"),
			refused: "spec.a from string to integer",
		},
		"the scope": {stored: "define: {}", next: "define: {scope: Cluster}", refused: "scope from Namespaced to Cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			merged, err := Merge(definition(t, c.stored), definition(t, c.next))
			if (err == nil) != (c.refused == "") || err != nil && !strings.Contains(err.Error(), c.refused) {
				t.Errorf("got %v, want %q", err, c.refused)
			}
			if kept := strings.Join(merged.Kept, ", "); kept != c.kept {
				t.Errorf("kept %q, want %q", kept, c.kept)
			}
		})
	}
}

func TestAKeptFieldHasOnlyItsTypeAndDefault(t *testing.T) {
	const field = `a: {$type: object | required, b: integer | default=2 minimum=1 immutable}`
	stored := definition(t, "define: {fields: {"+field+"}}")
	merged, err := Merge(stored, definition(t, "define: {fields: {}}"))
	want := map[string]any{
		"type": "object", "default": map[string]any{},
		"properties": map[string]any{"a": map[string]any{
			"type": "object", "description": keptDescription,
			"properties": map[string]any{"b": map[string]any{"type": "integer", "default": int64(2)}},
		}},
	}
	root := mapAt(versionsOf(merged.CRD)[0], "schema", "openAPIV3Schema")
	if diff := cmp.Diff(want, mapAt(root, "properties", "spec")); err != nil || diff != "" || root["required"] != nil {
		t.Error(err, diff, root["required"])
	}
}

// drawField returns the declaration of a field, and a value that fits it.
func drawField(r *rapid.T, depth int) (declaration string, value any) {
	choice := rapid.IntRange(0, min(3+2*depth, 6)).Draw(r, "type")
	if choice < 4 {
		nested := map[string]any{"a": map[string]any{"x": "y"}, "z": "z"}
		return []string{"string", "any", "object", `"map[string]string"`}[choice],
			[]any{"text", nested, nested, map[string]any{"a": "b", "z": "z"}}[choice]
	}
	declaration, value = drawFields(r, depth-1)
	if choice == 6 {
		return `{$type: "[]object", ` + declaration[1:], []any{value}
	}
	return declaration, value
}

func drawFields(r *rapid.T, depth int) (string, any) {
	var entries []string
	value := map[string]any{}
	names := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3, rapid.ID)
	for _, name := range names.Draw(r, "names") {
		var declaration string
		declaration, value[name] = drawField(r, depth)
		entries = append(entries, name+": "+declaration)
	}
	return "{" + strings.Join(entries, ", ") + "}", value
}

// After any edits that are accepted, the API server's pruning takes nothing from an object of any earlier revision, in
// any version, and the last edit can be reverted.
func TestMergeLosesNoStoredValue(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var stored, previous map[string]any
		var objects []map[string]any
		for range 4 {
			fields, spec := drawFields(r, 2)
			version := rapid.SampledFrom([]string{"v1", "v2"}).Draw(r, "version")
			next := definition(t, "watch: {apiVersion: example.com/"+version+", kind: Site}\ndefine: {fields: "+fields+"}")
			if stored == nil {
				stored, previous = next, next
			}
			merged, err := Merge(stored, next)
			if err != nil {
				continue
			}
			if _, err := Merge(merged.CRD, previous); err != nil {
				r.Fatalf("the edit cannot be reverted: %v", err)
			}
			stored, previous = merged.CRD, next
			objects = append(objects, map[string]any{"spec": spec})
			for _, version := range versionsOf(stored) {
				expectNothingPruned(r, mapAt(version, "schema", "openAPIV3Schema"), objects)
			}
		}
	})
}

func expectNothingPruned(r *rapid.T, schema map[string]any, objects []map[string]any) {
	var props openapi.Props
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(schema, &props); err != nil {
		r.Fatal(err)
	}
	structural, err := openapi.Structural(&props)
	if err != nil {
		r.Fatal(err)
	}
	if errs := structuralschema.ValidateStructural(nil, structural); len(errs) > 0 {
		r.Fatal(errs)
	}
	for _, object := range objects {
		pruned := runtime.DeepCopyJSON(object)
		pruning.Prune(pruned, structural, true)
		if diff := cmp.Diff(object, pruned); diff != "" {
			r.Fatal(diff, schema)
		}
	}
}
