package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// These tests follow the section "Split a load over instances" of docs/operations.md.

func splitRule(watch string) string {
	return harness.Rule("split", `
watch: {apiVersion: test.example/v1, kind: Widget, `+watch+`}
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}
`)
}

// startShare starts the instance $INSTANCE-name.
func startShare(h *harness.Test, name, rule string, flags ...string) *harness.Engine {
	engine := h.NewEngine(rule)
	engine.Instance, engine.Flags = "$INSTANCE-"+name, flags
	engine.Start()
	return engine
}

func childOf(share string) string {
	return "metadata: {labels: {windvane.dev/instance: $INSTANCE-" + share + "}}"
}

func awaitCachedWidgets(h *harness.Test, engine *harness.Engine, want float64) {
	h.Eventually("the instance to cache only its share", func() error {
		if got := engine.Metrics().Sum("windvane_cache_objects", "resource=widgets.test.example"); got != want {
			return fmt.Errorf("it has %v Widgets, not %v", got, want)
		}
		return nil
	})
}

func TestInstancesSplitALoadByNamespace(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	east, west := h.NewNamespace("east"), h.NewNamespace("west")
	for _, ref := range []string{east + "/a", east + "/b", west + "/c"} {
		h.Put("Widget/"+ref, "")
	}
	rule := splitRule("namespace: [" + strings.Join([]string{east, west}, ", ") + "]")
	first, second := startShare(h, "1", rule, "--namespaces", east), startShare(h, "2", rule, "--namespaces", west)
	h.Await("ConfigMap/"+east+"/a", childOf("1"))
	h.Await("ConfigMap/"+east+"/b", childOf("1"))
	child := h.Await("ConfigMap/"+west+"/c", childOf("2"))
	awaitCachedWidgets(h, first, 2)
	awaitCachedWidgets(h, second, 1)

	// A namespace that passes to another instance keeps its children, which that instance does not take over.
	second.Stop()
	first.Flags = []string{"--namespaces", east + "," + west}
	first.Restart()
	first.AwaitLog("Skipped", "$INSTANCE-2", "Widget "+west+"/c")
	h.ExpectUntouched(child)

	first.Load(strings.Replace(rule, "    apply:", "    adopt: true\n      apply:", 1))
	h.Patch("ConfigMap/"+west+"/c", "metadata: {annotations: {windvane.dev/mark: null}}")
	if adopted := h.Await("ConfigMap/"+west+"/c", childOf("1")); adopted.GetUID() != child.GetUID() {
		t.Error("the child was made again")
	}
}

func TestInstancesSplitALoadByLabel(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Widget/a", "")
	h.Put("Widget/b", "")
	h.Put("Widget/c", "metadata: {labels: {shard: second}}")
	first := startShare(h, "1", splitRule("namespace: $NS, selector: shard notin (second)"))
	second := startShare(h, "2", splitRule("namespace: $NS, selector: shard=second"))
	child := h.Await("ConfigMap/a", childOf("1"))
	h.Await("ConfigMap/b", childOf("1"))
	h.Await("ConfigMap/c", childOf("2"))
	awaitCachedWidgets(h, first, 2)
	awaitCachedWidgets(h, second, 1)

	h.Patch("Widget/a", "metadata: {labels: {shard: second}}")
	if moved := h.Await("ConfigMap/a", childOf("2")); moved.GetUID() == child.GetUID() {
		t.Error("the child of an object that changes its share is said to be made again")
	}
}
