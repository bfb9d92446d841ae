package ruletest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
)

func loadText(t testing.TB, text string) *Test {
	t.Helper()
	tests, errs := Load(rules.File{Name: "<text>", Data: []byte(text)})
	if len(errs) > 0 || len(tests) != 1 {
		t.Fatalf("got %d tests and %v from:\n%s", len(tests), errs, text)
	}
	return tests[0]
}

// withSteps returns a test whose steps begin on line 2, and its rule.
func withSteps(steps string) string {
	return "{apiVersion: windvane.dev/v1alpha1, kind: RuleTest, metadata: {name: t}, spec: {steps: [\n" + steps + `
]}}
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: r}
spec:
  watch: {apiVersion: v1, kind: ConfigMap}
  actions:
    - {when: object.data.fail != nil, fail: "told to ${object.data.fail}"}
    - {when: object.data.log != nil, log: "${object.data.log}"}
    - {when: object.data.event != nil, event: {reason: Told, message: "${object.data.event}"}}
    - {when: object.data.post != nil, name: post, http: {url: "https://api.example/${object.data.post}", json: {a: 1}}}
    - name: secret
      when: object.data.secret != nil
      apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: "${object.data.secret}"}}
`
}

func TestEveryExpectationCanFail(t *testing.T) {
	const give = "{give: {ConfigMap n/a: {data: {k: v}}}"
	for name, c := range map[string]struct{ steps, want string }{
		"value": {give + ", expect: {ConfigMap n/a: {data: {k: w}}}}", "  data:\n    -   k: w\n    +   k: v\n"},
		"type": {
			`{give: {ConfigMap n/a: {data: {k: "1"}}}, expect: {ConfigMap n/a: {data: {k: 1}}}}`,
			"-   k: 1\n    +   k: \"1\"",
		},
		"missing object": {"{expect: {ConfigMap n/a: {data: (absent)}}}", "- (present)\n    + (absent)"},
		"absent":         {give + ", expect: {ConfigMap n/a: (absent)}}", "- (absent)\n    + (present)"},
		"absent field":   {give + ", expect: {ConfigMap n/a: {data: {k: null}}}}", "+   k: v"},
		"unchanged": {
			give + "}, {give: {ConfigMap n/a: {data: {k: w}}}, expect: {ConfigMap n/a: (unchanged)}}",
			"-   k: v\n    +   k: w",
		},
		"new":         {give + ", expect: {ConfigMap n/a: (unchanged)}}", "+ (new)"},
		"never there": {"{expect: {ConfigMap n/a: (unchanged)}}", "+ (absent)"},
		"changed": {
			give + "}, {expect: {ConfigMap n/a: {data: (changed)}}}",
			"- data: (changed)\n    + data: (unchanged)",
		},
		"assert":     {give + `, assert: ['objects["ConfigMap n/a"].data.k == "w"']}`, `is false`},
		"unexpected": {"{give: {ConfigMap n/a: {data: {fail: stop}}}}", "rule r, ConfigMap n/a: told to stop"},
		"another error": {"{give: {ConfigMap n/a: {data: {fail: stop}}}, errors: [stop]}, {give: {ConfigMap n/a: " +
			"{data: {fail: halt}}}}", "told to halt"},
		"missing error": {give + ", errors: [stop]}", `no rule failed with "stop"`},
		"extra log":     {"{give: {ConfigMap n/a: {data: {log: hello}}}, logs: []}", "+ - hello"},
		"missing log":   {"{give: {ConfigMap n/a: {data: {log: hello}}}, logs: [hello, hel*]}", "- - hel*"},
		"event":         {"{give: {ConfigMap n/a: {data: {event: hi}}}, events: [type: Warning]}", "type: Normal"},
		"no stub":       {"{give: {ConfigMap n/a: {data: {post: x}}}}", "no stub answers POST https://api.example/x"},
		"extra request": {
			"{http: {POST *: {}}, give: {ConfigMap n/a: {data: {post: x}}}, requests: []}",
			"+ - request: POST https://api.example/x",
		},
		"request body": {"{http: {POST *: {}}, give: {ConfigMap n/a: {data: {post: x}}}, requests: " +
			"[POST *: {json: {a: 2}}]}", "-     a: 2\n    +     a: 1"},
		"unknown field":   {"{give: {ConfigMap n/a: {dat: {}}}}", `cannot give ConfigMap n/a: unknown field "dat"`},
		"nothing to drop": {"{delete: [ConfigMap n/a]}", "cannot delete ConfigMap n/a"},
	} {
		t.Run(name, func(t *testing.T) {
			result := loadText(t, withSteps(c.steps)).Run(t.Context())
			if details := result.Details(); result.Passed || !strings.Contains(details, c.want) || result.Failures[0].Line != 2 {
				t.Errorf("want a failure on line 2 with %q, got:\n%s", c.want, details)
			}
		})
	}
}

func TestRetriesOfARefusedRequestCountOnce(t *testing.T) {
	result := loadText(t, withSteps(`
{http: {POST *: {status: 503}}, give: {ConfigMap n/a: {data: {post: x}}}, advance: 1h,
  errors: ["503"], requests: [POST */x]},
{advance: 1h, requests: [POST */x]},
{http: {POST */x: {}}, advance: 1h, requests: [POST */x]},
{advance: 1h, requests: []}`)).Run(t.Context())
	if !result.Passed {
		t.Error(result.Details())
	}
}

func TestReadyMeansWhatItDoesInARule(t *testing.T) {
	for subresources, want := range map[string]string{"{}": "true", "{status: {}}": "false"} {
		result := loadText(t, withSteps(`{give: {Goose n/a: {}}, assert: ['ready(objects["Goose n/a"]) == `+want+`']}`)+`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: geese.a.example}
spec:
  group: a.example
  names: {kind: Goose, plural: geese}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, subresources: `+subresources+`}]`).Run(t.Context())
		if !result.Passed {
			t.Errorf("with the subresources %s: %s", subresources, result.Details())
		}
	}
}

func TestFailuresShowNoSecretValue(t *testing.T) {
	for _, check := range []string{
		"expect: {Secret n/s: {stringData: {key: guessed}}}",
		"expect: {Secret n/s: {data: {key: (absent)}}}",
		"expect: {Secret n/s: {data: (absent)}}",
		"expect: {Secret n/s: {stringData: []}}",
		"expect: {Secret n/s: (unchanged)}",
		`assert: ['secret(objects["Secret n/s"], "key") == ""']`,
		`assert: ['objects["Secret n/s"] == nil']`,
		`assert: ['int(secret(objects["Secret n/s"], "key")) == 1']`,
	} {
		result := loadText(
			t,
			withSteps(
				"{give: {ConfigMap n/a: {data: {secret: hunter1}}}}, {give: {ConfigMap n/a: {data: {secret: hunter2}}}, "+check+"}",
			),
		).Run(t.Context())
		details := result.Details()
		if result.Passed || strings.Contains(details, "hunter") || strings.Contains(details, "aHVudGVy") ||
			strings.Contains(details, "guessed") {
			t.Errorf("%s: want a failure without the value, got:\n%s", check, details)
		}
	}
}

func TestLoadErrorsHaveTheirPlace(t *testing.T) {
	for steps, want := range map[string]string{
		"{giv: {}}":   `2:2: unknown key "giv"; did you mean "give"?`,
		"{give: [a]}": "2:2: give must be a map",
		"{expect: }":  "2:2: expect must be a map",
		"{give: {ConfigMap n/a: }}": "2:9: ConfigMap n/a must be a map; write {} for an " +
			"object with only a name",
		"{give: {Configmap n/a: {}}}": `2:9: unknown kind Configmap; did you mean "ConfigMap"?`,
		"{give: {ConfigMap a: {}}}": "2:9: the kind ConfigMap needs a namespace; " +
			"write ConfigMap NAMESPACE/a",
		"{give: {Node n/a: {}}}": "2:9: the kind Node has no namespace; write Node a",
		"{give: {ConfigMap/a: {}}}": `2:9: "ConfigMap/a" names no object; write KIND ` +
			`NAMESPACE/NAME, or KIND NAME for a cluster-scoped one`,
		"{give: {Node a: {metadata: {name: b}}}}":       `2:29: Node a makes the name "a"; remove this key`,
		"{delete: [Node a in cluster x]}":               `2:11: the cluster "x" is not in spec.clusters`,
		"{delete: [3]}":                                 "2:11: an item of delete must be a string",
		"{expect: {Node a: {spec: {tants: (absent)}}}}": `2:27: there is no field tants here; did you mean "taints"?`,
		"{give: {Node a: {metadata: {labels: {a: yes}}}}}": "2:38: a must be text, and YAML reads it as " +
			"true; put it in quotes",
		"{advance: soon}":                     "2:2: advance must be a duration such as 90s, 10m or 2d",
		"{expect: {Node a: {spec: (absnt)}}}": `2:20: unknown keyword (absnt); did you mean "(absent)"?`,
		"{expect: {Node a: absent}}": "2:11: Node a must be a map, (present), (absent), " +
			"(changed) or (unchanged)",
		"{http: {/records: {}}}": `2:9: "/records" is not of the form METHOD URL; as in POST ` +
			`https://example.com/records/*`,
		"{http: {GET *: {status: ok}}}": "2:17: status must be a number from 200 to 599",
		"{requests: [{GET *: null, json: {}}]}": "2:13: a request is written METHOD URL; indent its " +
			"headers, json or body below that, after a colon",
		"{events: [reson: A]}":                  `2:11: unknown key "reson"; did you mean "reason"?`,
		`{errors: [""]}`:                        "2:11: an empty text would expect any error",
		`{assert: ['objects["Nod a"] != nil']}`: `2:11: unknown kind Nod; did you mean "Node"?`,
		`{assert: ['len(objects) > 0']}`: `2:11: an object must be named in full; as in objects["ConfigMap ` +
			`shop/settings"]`,
		"{logs: [], logs: []}": `2:12: the key "logs" is already on line 2`,
		"":                     "1:81: a test needs a step",
		`{give: {Node a: {spec: {podCIDR: "${nope}"}}}}`: "2:25: ",
	} {
		tests, errs := Load(rules.File{Name: "<text>", Data: []byte(withSteps(steps))})
		if len(tests) > 0 || len(errs) != 1 || !strings.HasPrefix(errs[0].Error(), "<text>:"+want) {
			t.Errorf("%s\nwant %s\n got %v", steps, want, errs)
		}
	}
}

// With check --live, a field that is newer than the binary is not an error.
// A test of that rule must not make it one.
func TestCheckLeavesSchemasToItsCaller(t *testing.T) {
	files := []rules.File{
		{Name: "<text>", Data: []byte(strings.Replace(withSteps("{}"), "object.data.fail !=", "object.newField !=", 1))},
	}
	found := catalog.Load(files...)
	if tests := Check(files, found); tests != 1 || len(found.Errors) > 0 {
		t.Errorf("Check returns %d tests and %v", tests, found.Errors)
	}
	if tests, errs := Load(files...); len(tests) > 0 || len(errs) != 1 {
		t.Errorf("Load returns %d tests and %v", len(tests), errs)
	}
}

func TestWhichRulesATestIsAbout(t *testing.T) {
	folder := t.TempDir()
	write := func(name, kind, spec string) string {
		path := filepath.Join(folder, name)
		text := "{apiVersion: windvane.dev/v1alpha1, kind: " + kind + ", metadata: {name: " + strings.TrimSuffix(
			filepath.Base(name),
			".yaml",
		) + "}, spec: " + spec + "}"
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	const rule = "{watch: {apiVersion: v1, kind: Node}, actions: [log: a]}"
	write("beside.yaml", "Rule", rule)
	write("sub/below.yaml", "Rule", rule)
	// Only regular files count as beside a test: not this, and so no pipe either.
	if err := os.Symlink("sub", filepath.Join(folder, "link.yaml")); err != nil {
		t.Fatal(err)
	}
	for spec, want := range map[string][]string{
		"{steps: [{}]}":                       {"beside"},
		"{steps: [{}], rules: [sub]}":         {"below"},
		"{steps: [{}], rules: [., sub, sub]}": {"beside", "below"},
	} {
		var got []string
		for _, r := range load(t, write("test.yaml", "RuleTest", spec))[0].rules {
			got = append(got, r.Name)
		}
		if !cmp.Equal(got, want) {
			t.Errorf("%s: got the rules %v, want %v", spec, got, want)
		}
	}
}

func TestTheScaffoldPasses(t *testing.T) {
	for _, name := range []string{"team", "2030", "no", strings.Repeat("a", 63)} {
		folder := filepath.Join(t.TempDir(), name)
		if _, err := Scaffold(folder, name); err != nil {
			t.Fatal(err)
		}
		if result := load(t, folder)[0].Run(t.Context()); !result.Passed || result.Name != name {
			t.Errorf("%s: %+v", name, result)
		}
	}
}

func TestJSONSchemaDescribesSteps(t *testing.T) {
	var schema struct {
		Definitions map[string]struct {
			Properties map[string]struct{ Description string }
		}
	}
	if err := json.Unmarshal(JSONSchema(), &schema); err != nil {
		t.Fatal(err)
	}
	if schema.Definitions["step"].Properties["give"].Description == "" {
		t.Errorf("the schema does not describe give: %+v", schema)
	}
}
