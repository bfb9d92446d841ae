package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/test/harness"
)

// checkFiles creates a directory from pairs of a file name and its contents, and returns its path.
func checkFiles(t *testing.T, namesAndTexts ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, namesAndTexts[i]), []byte(namesAndTexts[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func checkCRD(group string) string {
	return `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: geese.` + group + `}
spec:
  group: ` + group + `
  names: {kind: Goose, plural: geese}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {colour: {type: string}}}
`
}

func checkGooseRule(group, field string) string {
	return harness.Rule("geese", "watch: {apiVersion: "+group+"/v1, kind: Goose}\nmatch: object.spec."+field+" != nil")
}

func TestCheckShowsEachMistake(t *testing.T) {
	t.Parallel()
	dir := checkFiles(t,
		"a.yaml", harness.Rule("a", "watch: {apiVersion: apps/v1, kind: Deployment}\nmatch: object.spec.replcas > 1"),
		"b.yaml", harness.Rule("b", "watch: {apiVersion: v1, kind: Pod}\nmacth: x"))

	want := `a.yaml:8:22: Deployment has no field spec.replcas
    match: object.spec.replcas > 1
                       ^
  did you mean "replicas"?
b.yaml:8:3: `
	result := suite.Offline(t, dir, "check", ".").Exits(1).Prints(`did you mean "match"?`, "2 errors")
	if !strings.HasPrefix(result.Stdout, want) {
		t.Errorf("want the output to begin:\n%s\ngot: %v", want, result)
	}

	type finding struct {
		File, Rule, Suggestion string
		Line, Column           int
	}
	var report struct{ Errors []finding }
	suite.Offline(t, dir, "check", "b.yaml", "a.yaml", "-o", "json").Exits(1).JSON(&report)
	diff := cmp.Diff([]finding{
		{"a.yaml", "a", `did you mean "replicas"?`, 8, 22},
		{"b.yaml", "b", `did you mean "match"?`, 8, 3},
	}, report.Errors)
	if diff != "" {
		t.Error(diff)
	}
}

func TestCheckUsesCRDsAmongTheFiles(t *testing.T) {
	t.Parallel()
	dir := checkFiles(t, "crd.yaml", checkCRD("example.com"), "wrong.yaml", checkGooseRule("example.com", "color"),
		"right.yaml", checkGooseRule("example.com", "colour"))
	suite.Offline(t, dir, "check", "wrong.yaml").OK().Prints("Not checked", "Goose of example.com/v1")
	suite.Offline(t, dir, "check", "wrong.yaml", "crd.yaml").Exits(1).Prints(`did you mean "colour"?`)
	result := suite.Offline(t, dir, "check", "right.yaml", "crd.yaml").OK()
	if result.Stdout+result.Stderr != "No errors in 1 rule.\n" {
		t.Error(result)
	}
	suite.Offline(t, dir, "check", "crd.yaml").Exits(1).Prints("found no rule in crd.yaml")
	suite.Offline(t, dir, "check", "absent.yaml").Exits(1).Prints("cannot read absent.yaml")
	suite.Offline(t, dir, "check", "right.yaml", "--live").Exits(1).Prints("kubeconfig")
	suite.Offline(t, dir, "check").Exits(2)
}

func TestCheckReadsRuleTests(t *testing.T) {
	t.Parallel()
	rule := harness.Rule("a", "watch: {apiVersion: v1, kind: ConfigMap}\nactions: [delete: object]")
	// This test would fail if it ran.
	dir := checkFiles(t, "rule.yaml", rule, "fails.yaml",
		ruleTest("fails", "\n    - expect: {ConfigMap n/a: (present)}"))
	suite.Offline(t, dir, "check", ".").OK().Prints("No errors in 1 rule and 1 test.")

	dir = checkFiles(t, "rule.yaml", rule, "typo.yaml", ruleTest("typo", "\n    - expct: {}"))
	for _, path := range []string{".", "typo.yaml"} {
		suite.Offline(t, dir, "check", path).Exits(1).
			Prints("typo.yaml:7:7: unknown key \"expct\"\n      - expct: {}\n        ^\n", `did you mean "expect"?`,
				"Found 1 error.")
	}
	suite.Offline(t, dir, "check", "rule.yaml").OK()

	// An error in a rule is reported once, even though the RuleTest loads the same file by another path.
	dir = checkFiles(t, "rule.yaml", rule+"  macth: x\n", "test.yaml", ruleTest("t", " [{}]"))
	for _, command := range []string{"check", "test"} {
		suite.Offline(t, dir, command, "./rule.yaml", "test.yaml").Exits(1).
			Prints(`did you mean "match"?`, "Found 1 error.")
	}
}

func TestCheckReadsConfigMapManifests(t *testing.T) {
	t.Parallel()
	dir := checkFiles(t, "configmap.yaml", `apiVersion: v1
kind: ConfigMap
metadata:
  name: rules
  labels: {windvane.dev/rules: wv}
data:
  a.yaml: |
    apiVersion: windvane.dev/v1alpha1
    kind: Rule
    metadata: {name: a}
    spec:
      watch: {apiVersion: apps/v1, kind: Deployment}
      match: object.spec.replcas > 1
`)
	suite.Offline(t, dir, "check", "configmap.yaml").Exits(1).
		Prints("configmap.yaml:13:26: Deployment has no field spec.replcas")
}

func TestCheckLiveAgreesWithRun(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	wrong, right := checkGooseRule(h.Group, "color"), checkGooseRule(h.Group, "colour")
	h.WriteFile("wrong.yaml", wrong)
	h.WriteFile("right.yaml", right)
	h.Windvane("check", "--live", "right.yaml").Exits(1).Prints("right.yaml:7:", "does not serve Goose")

	h.Apply(checkCRD(h.Group))
	h.Eventually("the server to publish the schema", func() error {
		result := h.Windvane("check", "--live", "wrong.yaml")
		if !strings.Contains(result.Stdout, `did you mean "colour"?`) {
			return fmt.Errorf("%v", result)
		}
		return nil
	})
	h.Windvane("check", "--live", "right.yaml").OK()
	h.Windvane("check", "--live", h.Path("examples")).OK()

	engine := h.NewEngine(wrong)
	engine.Start()
	status := engine.AwaitState("geese", "Invalid")
	if !strings.Contains(status.Message, `geese.yaml:8:22: Goose has no field spec.color; did you mean "colour"?`) {
		t.Errorf("the message is %q", status.Message)
	}
	engine.Load(right)
}

func TestSchemaDescribesRules(t *testing.T) {
	t.Parallel()
	var schema struct {
		Draft       string `json:"$schema"`
		Definitions map[string]struct {
			Properties map[string]struct{ Description string }
		}
	}
	suite.Offline(t, t.TempDir(), "schema").OK().JSON(&schema)
	if !strings.Contains(schema.Draft, "draft-07") ||
		!strings.Contains(schema.Definitions["action"].Properties["apply"].Description, "child") {
		t.Errorf("the schema does not describe apply: %+v", schema)
	}
	suite.Offline(t, t.TempDir(), "schema", "--test").OK().Prints("RuleTest", `"advance"`)
}
