package e2e

import (
	"fmt"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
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
	h.Expect("ConfigMap/shared", fmt.Sprintf(`metadata: {uid: %q}`, child.GetUID()))
	chartAwaitFinalizers(h, "Gadget/g", 1)

	var released []struct{ Rule, Kind, Name string }
	releaseCommand(h, "-o", "json").OK().JSON(&released)
	if got := fmt.Sprint(released); got != "[{gadgets Gadget g}]" {
		t.Errorf("released %s", got)
	}
	h.Expect("Gadget/g", `metadata: {finalizers: null}`)

	t.Log("the next run puts them back, and they can be released again")
	engine.Start()
	chartAwaitFinalizers(h, "Gadget/g", 1)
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
	chartAwaitFinalizers(h, "Widget/a", 1)
	engine.Kill()
	releaseCommand(h).OK()
	h.Expect("Widget/a", `metadata: {finalizers: null}`)
}

func TestReleaseOutlivesAKind(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewKind("Apple")
	engine := h.Run(harness.Rule("apples", "watch: {apiVersion: $GROUP/v1, kind: Apple}\nfinalizer: {}"), releaseRule("widgets", "Widget"))
	h.Put("Apple/a", "")
	h.Widget("w", "")
	chartAwaitFinalizers(h, "Apple/a", 1)
	chartAwaitFinalizers(h, "Widget/w", 1)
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
	h.Apply(rbacGrant("releaser", `{apiGroups: ["", test.example], resources: [secrets, widgets], verbs: [get, list, patch, update]}`))
	h.Eventually("the release", func() error {
		result := releaseCommand(h).Exits(1)
		if held := objects.Field(h.Get("Widget/w"), "metadata.finalizers"); held != "" {
			return fmt.Errorf("the Widget has %s after %v", held, result)
		}
		result.Prints("list gadgets.test.example")
		return nil
	})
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
