package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func releaseRule(name, kind string) string {
	return harness.Rule(name, `
watch: {apiVersion: test.example/v1, kind: `+kind+`, namespace: $NS}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}
finalizer:
  actions:
    - wait: "false"
`)
}

func releaseCommand(h *harness.Test, args ...string) harness.Result {
	return h.Windvane(append([]string{"release", "--instance", "$INSTANCE", "-n", "$NS"}, args...)...)
}

func TestReleaseNeedsNoEngine(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(releaseRule("widgets", "Widget"), releaseRule("gadgets", "Gadget"))
	h.Widget("shared", `metadata: {finalizers: [other.example/keep]}`)
	h.Widget("going", "")
	h.Put("Gadget/g", "")
	child := h.Await("ConfigMap/shared", "")
	h.Await("ConfigMap/going", "")
	h.Await("ConfigMap/g", "")
	h.Delete("Widget/going")
	engine.Stop()

	releaseCommand(h, "--rule", "widget").Exits(1).Prints(`did you mean "widgets"`)
	releaseCommand(h, "--rule", "widgets").OK().Prints("shared", "going")
	h.AwaitGone("Widget/going")
	h.Expect("Widget/shared", `metadata: {finalizers: [other.example/keep]}`)
	h.ExpectKept(child)
	h.AwaitFinalizers("Gadget/g", 1)

	var released []struct{ Rule, Kind, Name string }
	releaseCommand(h, "-o", "json").OK().JSON(&released)
	if got := fmt.Sprint(released); got != "[{gadgets Gadget g}]" {
		t.Errorf("released %s", got)
	}
	h.Expect("Gadget/g", `metadata: {finalizers: null}`)

	t.Log("the next run puts them back, and they can be released again")
	engine.Start()
	h.AwaitFinalizers("Gadget/g", 1)
	engine.Kill()
	releaseCommand(h).OK()
	h.Expect("Gadget/g", `metadata: {finalizers: null}`)
}

func TestReleaseUnderALiveEngine(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(releaseRule("widgets", "Widget"))
	h.Widget("a", "")
	child := h.Await("ConfigMap/a", "")

	releaseCommand(h, "--stop").OK()
	h.Widget("late", "")
	chartExpectReleased(h, "Widget/a", child)
	h.Expect("Widget/late", `metadata: {finalizers: null}`)

	t.Log("a restart ends the stop")
	engine.Restart()
	h.AwaitFinalizers("Widget/a", 1)
	engine.Kill()
	releaseCommand(h).OK()
	h.Expect("Widget/a", `metadata: {finalizers: null}`)
}

func TestReleaseOutlivesAKind(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewKind("Apple")
	engine := h.Run(harness.Rule("apples", "watch: {apiVersion: $GROUP/v1, kind: Apple}\nfinalizer: {}"),
		releaseRule("widgets", "Widget"))
	h.Put("Apple/a", "")
	h.Widget("w", "")
	h.AwaitFinalizers("Apple/a", 1)
	h.AwaitFinalizers("Widget/w", 1)
	h.Delete("CustomResourceDefinition/apples.$GROUP")
	h.AwaitGone("CustomResourceDefinition/apples.$GROUP")
	engine.Stop()

	h.Eventually("the release", func() error {
		if result := releaseCommand(h); result.Code != 0 {
			return fmt.Errorf("%v", result)
		}
		return nil
	})
	h.Expect("Widget/w", `metadata: {finalizers: null}`)
}

func TestReleaseNamesAMissingRightAndGoesOn(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(releaseRule("widgets", "Widget"), releaseRule("gadgets", "Gadget"))
	h.Widget("w", "")
	h.Put("Gadget/g", "")
	h.Await("ConfigMap/w", "")
	h.Await("ConfigMap/g", "")
	engine.Stop()

	h.User = h.ServiceAccount("releaser")
	h.Grant("releaser",
		`{apiGroups: ["", test.example], resources: [secrets, widgets], verbs: [get, list, patch, update]}`)
	releaseCommand(h).Exits(1).Prints("list gadgets.test.example")
	h.Expect("Widget/w", `metadata: {finalizers: null}`)
}

func TestReleaseRefusesWrongUse(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	releaseCommand(h).Exits(1).Prints("no instance", h.Instance)
	releaseCommand(h, "--ignore-not-found", "--stop").OK()
	releaseCommand(h, "--rule", "a", "--stop").Exits(2)
	releaseCommand(h, "--replace", "a").Exits(2)
	releaseCommand(h, "--namespaces", "a").Exits(2)
	if writes := h.Requests().Writes(); len(writes) > 0 {
		t.Errorf("want no write, got %v", writes)
	}
}

// releaseRules puts rule text in a ConfigMap, which the instance reads if it is labelled.
func releaseRules(h *harness.Test, name string, labelled bool, text string) {
	labels := "{}"
	if labelled {
		labels = "{windvane.dev/rules: $INSTANCE}"
	}
	h.Put("ConfigMap/"+name, fmt.Sprintf(`{metadata: {labels: %s}, data: {r.yaml: %q}}`, labels, text))
}

func TestReleaseBeforeAnUpgrade(t *testing.T) {
	t.Parallel()
	const widgets = "{apiVersion: test.example/v1, kind: Widget, namespace: $NS}"
	const gadgets = "{apiVersion: test.example/v1, kind: Gadget, namespace: $NS}"
	const both = "watch: [" + widgets + ", " + gadgets + "]\n"
	h := suite.Test(t)
	releaseRules(h, "rules", true, harness.Rule("r", both+"finalizer: {}"))
	engine := configMapEngine(h)
	engine.Start()
	h.Widget("w", "")
	h.Put("Gadget/g", "")

	// No upgrade follows the release, so each case also checks that the rule resumes and adds its finalizers again.
	for _, test := range []struct{ name, next, want string }{
		{"another revision", harness.Rule("r", both+"finalizer: {timeout: 1h}"), "[]"},
		{"a new name", harness.Rule("s", both+"finalizer: {}\nformerly: r"), "[]"},
		{"a kind goes", harness.Rule("r", "watch: "+widgets+"\nfinalizer: {}"), "[{g}]"},
		{"the finalizer goes", harness.Rule("r", both), "[{w} {g}]"},
		{"the rule goes", "", "[{w} {g}]"},
		{"it goes again", "", "[{w} {g}]"},
	} {
		engine.AwaitState("r", "Running")
		h.AwaitFinalizers("Widget/w", 1)
		h.AwaitFinalizers("Gadget/g", 1)
		releaseRules(h, "next", false, test.next)
		var released []struct{ Name string }
		releaseCommand(h, "--replace", "rules", "--with", "next", "--pause", "4s", "-o", "json").OK().JSON(&released)
		slices.SortFunc(released, func(a, b struct{ Name string }) int { return strings.Compare(b.Name, a.Name) })
		if got := fmt.Sprint(released); got != test.want {
			t.Errorf("%s: released %s, want %s", test.name, got, test.want)
		}
	}
}

func TestReleaseEndsARemovalThatLacksPermissions(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := releaseRule("widgets", "Widget")
	rbacGenerate(h, rule)
	engine := h.Run(rule)
	h.Widget("w", "")
	h.Await("ConfigMap/w", "")
	rbacGenerate(h, releaseRule("gadgets", "Gadget"))
	engine.RemoveFile("widgets.yaml")
	engine.AwaitState("widgets", "Removed")

	releaseCommand(h, "--rule", "widgets", "--kubeconfig", h.Cluster.Admin.Kubeconfig).OK()
	h.Expect("Widget/w", `metadata: {finalizers: null}`)
	engine.AwaitState("widgets", "")
}
