package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func heldApproved(rule, revision string) string {
	return strings.Replace(rule, "\nspec:\n", "\n  annotations: {windvane.dev/approve: "+revision+"}\nspec:\n", 1)
}

// heldSetUp creates four Widgets and starts an engine with --max-deletes=3. A revision that would delete all four
// children is therefore Held.
func heldSetUp(t *testing.T, rule string) (*harness.Test, *harness.Engine) {
	h := suite.Test(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		h.Widget(name, "spec: {size: 1}")
	}
	engine := h.NewEngine(rule)
	engine.Flags = []string{"--max-deletes=3"}
	engine.Start()
	return h, engine
}

func TestHeldEditDeletesNothingUntilApproved(t *testing.T) {
	t.Parallel()
	good := stampRule("r", "1") + "      key: old\n"
	for name, edit := range map[string]string{
		"match":  good + "  match: object.spec.size > 100\n",
		"when":   good + "      when: object.spec.size > 100\n",
		"rename": strings.Replace(good, `"r-$`, `"other-$`, 1),
		"key":    strings.Replace(good, "key: old", "key: new", 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testHeldEdit(t, good, edit)
		})
	}
}

func testHeldEdit(t *testing.T, good, edit string) {
	h, engine := heldSetUp(t, good)
	children := h.AwaitNames("ConfigMap", "windvane.dev/instance", "r-a r-b r-c r-d")
	engine.WriteRule(edit)
	status := engine.AwaitState("r", "Held")
	for _, text := range []string{"4", "r-a", "windvane.dev/approve", status.Revision} {
		if !strings.Contains(status.Message, text) {
			t.Errorf("want %q in the message: %s", text, status.Message)
		}
	}
	expectStamping(h, "r", "1", 2)
	h.NoWrites(engine.Restart)
	expectStamping(h, "r", "1", 3)

	engine.WriteRule(heldApproved(edit, "r000000000000"))
	h.Settle()
	h.ExpectKept(children...)

	engine.WriteRule(heldApproved(edit, status.Revision))
	engine.AwaitState("r", "Running")
	h.Eventually("the children to go", func() error {
		for _, now := range h.List("ConfigMap", "windvane.dev/instance") {
			for _, child := range children {
				if now.GetUID() == child.GetUID() {
					return fmt.Errorf("%s is still there", now.GetName())
				}
			}
		}
		return nil
	})
}

func TestHeldFirstRevisionDeletesNothing(t *testing.T) {
	t.Parallel()
	rule := harness.Rule("r",
		"watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}\nactions: [{delete: object}]")
	h, engine := heldSetUp(t, rule)
	engine.AwaitState("r", "Held")
	h.Settle()
	h.AwaitNames("Widget", "", "a b c d")

	// Deleting exactly as many objects as the limit needs no approval.
	engine.WriteRule(rule + "  match: object.metadata.name != 'a'\n")
	h.AwaitNames("Widget", "", "a")
}
