package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// cronTabs returns the CRD of the kind CronTab, with further fields for its version and a schema for spec.
func cronTabs(version, spec string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: crontabs.$GROUP}
spec:
  group: $GROUP
  scope: Namespaced
  names: {kind: CronTab, plural: crontabs}
  versions:
    - {name: v1, served: true, storage: true, %s schema: {openAPIV3Schema: {type: object, properties: {
        spec: {type: object, x-kubernetes-preserve-unknown-fields: true, %s},
        status: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}
`, version, spec)
}

const watchCronTabs = "watch: {apiVersion: $GROUP/v1, kind: CronTab, namespace: $NS}\n"

func TestChangesOfAWatchedCRDAreFollowed(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Apply(cronTabs("", ""))
	h.AwaitKind("CronTab")
	h.Run(harness.Rule("r", watchCronTabs+`status: {size: "${object.spec.size}", zone: "${object.spec.zone}"}`))
	for size, version := range []string{"", "subresources: {status: {}},", ""} {
		h.Apply(cronTabs(version, ""))
		h.Put("CronTab/a", fmt.Sprintf("spec: {size: %d}", size))
		h.Await("CronTab/a", fmt.Sprintf("status: {size: %d}", size))
	}
	h.Settle()
	h.Apply(cronTabs("", "properties: {zone: {type: string, default: UTC}}"))
	h.Await("CronTab/a", "status: {zone: UTC}")
}

func TestAMisspeltKindAndADeprecatedOneAreNamed(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	crd := cronTabs("deprecated: true, deprecationWarning: move to Timer,", "")
	h.Apply(crd)
	h.AwaitKind("CronTab")
	good := harness.Rule("good", watchCronTabs+"status: {seen: true}")
	typo := harness.Rule("typo", strings.Replace(watchCronTabs, "CronTab", "Crontab", 1)+"status: {seen: true}")
	const hint = `did you mean "CronTab"?`
	h.Windvane("check", "--live", h.WriteFile("typo.yaml", typo)).Exits(1).Prints(hint)
	h.Windvane("check", "typo.yaml", h.WriteFile("crd.yaml", crd)).Exits(1).Prints(hint)
	h.Windvane("plan", "typo.yaml", "-n", "$NS").Exits(1).Prints(hint)

	engine := h.NewEngine(good, typo)
	engine.Start()
	if status := engine.AwaitState("typo", "Waiting"); !strings.Contains(status.Message, hint) {
		t.Errorf("got %+v", status)
	}
	h.Put("CronTab/a", "spec: {}")
	h.Await("CronTab/a", "status: {seen: true}")
	h.Settle()
	file := h.WriteFile("good.yaml", good)
	for _, output := range []string{
		engine.Log(), h.Windvane("check", "--live", file).OK().Stderr, h.Windvane("plan", file, "-n", "$NS").OK().Stderr,
	} {
		if strings.Count(output, "move to Timer") != 1 {
			t.Errorf("want the warning once in:\n%s", output)
		}
	}
}

func TestWarningsAboutWritesAreLoggedWithoutSecretValues(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Patch("Namespace/$NS", `metadata: {labels: {pod-security.kubernetes.io/warn: restricted}}`)
	h.Put("Secret/name", `stringData: {container: very-confidential}`)
	engine := h.Run(harness.WidgetRule("r", `
related:
  name: {apiVersion: v1, kind: Secret, name: name}
actions:
  - name: template
    apply:
      apiVersion: v1
      kind: PodTemplate
      metadata: {name: "${object.metadata.name}"}
      template:
        spec:
          containers: [{name: "${secret(related.name, 'container')}", image: web}]
`))
	h.Reconcile("a", "")
	h.Reconcile("b", "")
	h.Settle()
	if len(engine.LogLines("would violate PodSecurity")) != 1 || strings.Contains(engine.Log(), "very-confidential") {
		t.Errorf("want one warning and no Secret value in:\n%s", engine.Log())
	}
}

// ComponentStatus has only the verbs get and list, like the kinds of metrics.k8s.io.
func TestAKindThatCannotBeWatchedIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := harness.WidgetRule("r", `
related:
  components: {apiVersion: v1, kind: ComponentStatus}
status: {count: "${len(related.components)}"}`)
	const cause = "ComponentStatus in v1 cannot be watched"
	h.Windvane("check", "--live", h.WriteFile("r.yaml", rule)).Exits(1).Prints(cause)
	h.Windvane("plan", "r.yaml", "-n", "$NS").Exits(1).Prints(cause)
	engine := h.NewEngine(rule)
	engine.Start()
	if status := engine.AwaitState("r", "Invalid"); !strings.Contains(status.Message, cause) {
		t.Errorf("got %+v", status)
	}
}

func TestAWatchOutsideTheInstancesNamespacesSaysSo(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(name, namespaces string) string {
		return harness.Rule(name, "watch: {apiVersion: test.example/v1, kind: Widget, namespace: "+namespaces+"}")
	}
	engine := h.NewEngine(rule("all", "elsewhere"), rule("some", "[$NS, elsewhere]"))
	engine.Flags = []string{"--namespaces", h.Namespace}
	engine.Start()
	const cause = "namespace elsewhere, which is outside the instance's --namespaces"
	for name, state := range map[string]string{"all": "Forbidden", "some": "Running"} {
		if status := engine.AwaitState(name, state); !strings.Contains(status.Message, cause) {
			t.Errorf("got %+v", status)
		}
	}
	h.Windvane("plan", engine.Rules, "-n", "$NS", "--namespaces", "$NS").Exits(1).Prints(cause)
}

func TestOnlyOneRuleDefinesAKind(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(name string) string {
		return harness.Rule(name, watchCronTabs+"define: {shortNames: ["+name+"]}")
	}
	engine := h.Run(rule("older"))
	crd := h.Get("CustomResourceDefinition/crontabs.$GROUP")
	// The new rule's file sorts first.
	engine.WriteRule(rule("newer"))
	const cause = "rule older defines"
	for _, step := range []func(){func() {}, engine.Restart} {
		step()
		if status := engine.AwaitState("newer", "Invalid"); !strings.Contains(status.Message, cause) {
			t.Errorf("got %+v", status)
		}
		engine.AwaitState("older", "Running")
	}
	h.ExpectUntouched(crd)
	h.Windvane("check", engine.Rules).Exits(1).Prints("only one rule may")
	h.Windvane("plan", h.WriteFile("newer.yaml", rule("newer")), "-n", "$NS", "--instance", "$INSTANCE").
		Exits(1).Prints(cause)

	engine.RemoveFile("older.yaml")
	engine.AwaitState("newer", "Running")
	h.Await("CustomResourceDefinition/crontabs.$GROUP", "spec: {names: {shortNames: [newer]}}")
}

func TestEveryCharacterReachesAChild(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("r", `
actions:
  - name: copy
    apply: {apiVersion: test.example/v1, kind: Gadget, metadata: {name: copy}, spec: {text: "${object.spec.text}"}}
`))
	h.Reconcile("a", "text: plain")
	h.Patch("Widget/a", `spec: {text: "a\u0085b \u007f \u009f \u2028 \ufeff \uffff"}`)
	h.AwaitResult("Widget/a", "Reconciled")
	if got := h.Field("Gadget/copy", "spec.text"); got != "a\u0085b \u007f \u009f \u2028 \ufeff \uffff" {
		t.Errorf("got %q", got)
	}
}
