package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestStatusCountsFailingObjects(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	h.Widget("b", "spec: {size: 2}")
	h.Widget("c", "spec: {size: 3}")
	engine := h.Run(harness.WidgetRule("r",
		`actions: [{when: object.spec.size > 1, fail: "${object.spec.size} is too big"}]`))
	awaitFailing := func(count int) {
		t.Helper()
		engine.AwaitStatus("r", func(status harness.RuleStatus) bool { return status.Failing == count })
		if got := engine.Metrics().Sum("windvane_failing_objects", "rule=r"); got != float64(count) {
			t.Errorf("the metric counts %v failing objects, want %d", got, count)
		}
	}
	awaitFailing(2)
	h.Windvane("status", "-n", "$NS", "--instance", "$INSTANCE").OK().
		Prints(h.Expand("r: fails for Widget $NS/b: "), "2 is too big")
	h.NoWrites(engine.Restart)

	h.Patch("Widget/b", "spec: {size: 1}")
	awaitFailing(1)
	h.Delete("Widget/c")
	awaitFailing(0)
}

func TestExplainFindsTheInstanceInTheContextsNamespace(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	engine := h.NewEngine(stampRule("r", "1"))
	engine.Namespace = "default"
	engine.Start()
	awaitStamp(h, "r", "1")
	explain := []string{"explain", "widget/a", "-n", "$NS", "--instance", "$INSTANCE"}
	h.Windvane(explain...).OK().Prints("rule r, revision", "result: Reconciled")
	h.Windvane(append(explain, "--instance-namespace", "$NS")...).Exits(1).Prints("no instance")
}
