package e2e

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/process"
)

func ruleTest(name, steps string) string {
	return `---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: ` + name + `}
spec:
  steps:` + steps + "\n"
}

func TestInitAndTestOffline(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	suite.Offline(t, dir, "test", ".").Exits(1).Prints("found no RuleTest")
	suite.Offline(t, dir, "init", "Not_A_Name").Exits(2)
	suite.Offline(t, dir, "init", "rules/team").OK()
	suite.Offline(t, dir, "init", "rules/team").Exits(1).Prints("rule.yaml is there already")
	suite.Offline(t, dir, "check", "rules").OK()
	suite.Offline(t, dir, "test", "rules/team/test.yaml").OK().Prints("ok    team ", "1 of 1 test passed")

	write("rules/team/wrong.yaml", ruleTest("wrong", `
    - name: <a colour>
      give: {Namespace a: {metadata: {labels: {example.com/team: blue}}}}
      expect:
        ConfigMap a/team: {data: {value: red}}`))
	suite.Offline(t, dir, "test", "rules").Exits(1).
		Prints("FAIL  wrong", "step 1: <a colour>", "rules/team/wrong.yaml:10:9: ConfigMap a/team",
			"-   value: red", "+   value: blue", "created ConfigMap a/team", "1 of 2 tests passed")
	suite.Offline(t, dir, "test", "rules", "--run", "^team$").OK()
	suite.Offline(t, dir, "test", "rules", "--run", "nothing").Exits(1).Prints("no test's name matches")
	suite.Offline(t, dir, "test", "rules", "--run", "(").Exits(2)
	suite.Offline(t, dir, "test", "rules", "--timeout", "1m").Exits(2).Prints("need --live")
	suite.Offline(t, dir, "test", "rules", "--live").Exits(1).Prints("kubeconfig")

	write("rules/team/typo.yaml", ruleTest("typo", "\n    - expct: {}"))
	suite.Offline(t, dir, "test", "rules", "--run", "^team$").Exits(1).
		Prints("rules/team/typo.yaml:7:7", `did you mean "expect"?`, "ok    team ")

	var report struct {
		Tests []struct {
			Name     string
			Passed   bool
			Failures []struct{ Step, Line int }
		}
		Errors []struct{ Line int }
	}
	suite.Offline(t, dir, "test", "rules", "-o", "json", "--junit", "report.xml").Exits(1).JSON(&report)
	if got, want := fmt.Sprint(report), "{[{team true []} {wrong false [{1 10}]}] [{7}]}"; got != want {
		t.Errorf("got the report %s, want %s", got, want)
	}
	var junit struct {
		Suite struct {
			Tests    int      `xml:"tests,attr"`
			Failures int      `xml:"failures,attr"`
			Details  []string `xml:"testcase>failure"`
		} `xml:"testsuite"`
	}
	data, err := os.ReadFile(filepath.Join(dir, "report.xml"))
	if err == nil {
		err = xml.Unmarshal(data, &junit)
	}
	s := junit.Suite
	if err != nil || s.Tests != 3 || s.Failures != 2 || !strings.Contains(s.Details[0], "<a colour>") {
		t.Errorf("%v in the JUnit report:\n%s", err, data)
	}
}

func TestALiveTestLeavesOtherObjectsAlone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewKind("Thing")
	h.Apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: others.$GROUP
  annotations: {windvane.dev/definition: production}
spec:
  group: $GROUP
  scope: Namespaced
  names: {kind: Other, plural: others}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties: {status: {type: object, x-kubernetes-preserve-unknown-fields: true}}`)
	h.AwaitKind("Other.$GROUP")
	h.Put("Thing/precious", `spec: {}`)
	h.Put("ConfigMap/precious", `data: {a: b}`)
	h.Put("ClusterWidget/$NS", `spec: {}`)
	foreign := []string{
		"Thing/precious", "ConfigMap/precious", "ClusterWidget/$NS", "Namespace/$NS",
		"CustomResourceDefinition/others.$GROUP",
	}
	versions := func() (all []string) {
		for _, ref := range foreign {
			all = append(all, h.Get(ref).GetResourceVersion())
		}
		return all
	}
	before := versions()

	h.WriteFile("t/rules.yaml", harness.Rule("reap", `
watch: {apiVersion: $GROUP/v1, kind: Thing}
related:
  widgets: {apiVersion: test.example/v1, kind: ClusterWidget, names: [$NS]}
actions:
  - delete: related.widgets
  - name: child
    when: object.spec.child != nil
    adopt: true
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: "${object.spec.child}"}}
  - name: wide
    when: object.spec.wide
    adopt: true
    apply: {apiVersion: test.example/v1, kind: ClusterWidget, metadata: {name: $NS}}
  - delete: object`)+harness.Rule("define", `
watch: {apiVersion: $GROUP/v1, kind: Other}
define: {spec: {type: object}}
actions: [log: seen]`))
	h.WriteFile("t/test.yaml", ruleTest("reaps-its-own", `
    - give: {Thing $NS-a/mine: {}}
      expect: {Thing $NS-a/mine: (absent)}
    - give: {Thing $NS-a/adopts: {spec: {child: precious}}}
      errors: [has not made the namespace $NS]
    - give: {Thing $NS-a/plants: {spec: {child: planted}}}
      errors: [has not made the namespace $NS]
    - give: {Thing $NS-a/wide: {spec: {wide: true}}}
      errors: [$NS was there before the test]`)+
		ruleTest("changes", "\n    - give: {ConfigMap $NS/precious: {data: {a: c}}}")+
		ruleTest("adds", "\n    - give: {ConfigMap $NS/added: {}}")+
		ruleTest("deletes", "\n    - delete: [Namespace $NS]"))
	h.Windvane("test", "t", "--live").Exits(1).Prints("ok    reaps-its-own", "1 of 4 tests passed",
		h.Expand("cannot give ConfigMap $NS/precious: configmaps $NS/precious was there before the test"),
		h.Expand("cannot give ConfigMap $NS/added: the test has not made the namespace $NS"),
		h.Expand("cannot delete Namespace $NS: namespaces $NS was there before the test"))

	if after := versions(); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("the resourceVersions of %v went from %v to %v", foreign, before, after)
	}
	for _, ref := range []string{"ConfigMap/planted", "ConfigMap/added", "Namespace/$NS-a"} {
		h.ExpectAbsent(ref)
	}
}

func TestAnInterruptedLiveTestCleansUp(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.WriteFile("t/rule.yaml", harness.Rule("holds", `
watch: {apiVersion: $GROUP/v1, kind: Thing}
define: {}
actions:
  - name: wide
    reclaim: keep
    apply: {apiVersion: test.example/v1, kind: ClusterWidget, metadata: {name: $NS, finalizers: [a.example/child]}}
finalizer: {name: a.example/rule, actions: [wait: false]}`)+ruleTest("never", `
    - give: {Thing $NS-a/held: {metadata: {finalizers: [a.example/test]}}}
      expect: {Thing $NS-a/held: (absent)}`))
	log := filepath.Join(h.Dir, "log")
	running, err := process.StartLogged(h.Command(suite.Binary(t), "test", "t", "--live", "--rbac"), log)
	h.Must(err)
	t.Cleanup(running.Kill)
	home := "windvane-" + h.Await("ClusterWidget/$NS", "").GetLabels()["windvane.dev/instance"]
	made := []string{
		"ClusterWidget/$NS", "Namespace/$NS-a", "CustomResourceDefinition/things.$GROUP",
		"Namespace/" + home, "ClusterRoleBinding/windvane:" + home + ":windvane",
	}
	for _, ref := range made {
		h.Get(ref)
	}

	running.Signal(syscall.SIGINT)
	if code := running.ExitCode(); code != 1 || strings.Contains(h.ReadFile(log), "left behind") {
		t.Errorf("exit status %d:\n%s", code, h.ReadFile(log))
	}
	for _, ref := range made {
		h.ExpectAbsent(ref)
	}
}

// RBAC forbids granting a permission that the grantor lacks, and the generated roles never include the escalate verb.
func TestALiveTestWithRBACHasNoMorePermissions(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.WriteFile("t/rule.yaml", harness.Rule("grants", `
watch: {apiVersion: v1, kind: ConfigMap, name: c}
actions:
  - name: role
    apply:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: r}
      rules: [{apiGroups: [""], resources: [pods], verbs: [delete]}]`)+
		ruleTest("grants", "\n    - give: {ConfigMap $NS-a/c: {}}\n      expect: {Role $NS-a/r: (present)}"))
	h.Windvane("test", "t", "--live").OK()
	h.Windvane("test", "t", "--live", "--rbac").Exits(1).
		Prints("attempting to grant RBAC permissions not currently held")
}

func TestALiveTestOfARuleWithAnAccount(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(namespace string) {
		h.WriteFile("t/rule.yaml", harness.Rule("as", `
serviceAccount: `+namespace+`/robot
watch: {apiVersion: v1, kind: ConfigMap, name: c}
actions: [delete: object]`)+ruleTest("as", `
    - give: {ConfigMap $NS-a/c: {}}
      expect: {ConfigMap $NS-a/c: (absent)}`))
	}
	rule("$NS-a")
	h.Windvane("test", "t", "--live", "--rbac").OK()
	h.Windvane("test", "t", "--live").Exits(1).Prints("rule as is Forbidden")
	h.ServiceAccount("robot")
	rule("$NS")
	h.Windvane("test", "t", "--live", "--rbac").Exits(1).
		Prints(h.Expand("serviceaccounts $NS/robot was there before the test"))
}

func TestALiveTestOfRulesThatUseEachOthersKinds(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.WriteFile("t/rule.yaml", harness.Rule("plans", "watch: {apiVersion: $GROUP/v1, kind: Plan}\ndefine: {}")+
		harness.Rule("limits", `
watch: {apiVersion: v1, kind: ConfigMap, name: c}
related: {plan: {apiVersion: $GROUP/v1, kind: Plan, name: gold}}
actions: [{name: size, patch: {data: {size: "${related.plan.spec.size}"}}}]`)+ruleTest("both", `
    - give: {Plan $NS-a/gold: {spec: {size: large}}, ConfigMap $NS-a/c: {}}
      expect: {ConfigMap $NS-a/c: {data: {size: large}}}`))
	h.Windvane("test", "t", "--live", "--rbac").OK()
}
