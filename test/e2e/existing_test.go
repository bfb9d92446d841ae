package e2e

import (
	"fmt"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func newWidgetsRule(existing bool, size string) string {
	return harness.Rule("r", fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, existing: %t}
actions:
  - name: config
    when: "!object.spec.bare"
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {size: %s}
hooks:
  deleted:
    - log: farewell ${object.metadata.name}
`, existing, size))
}

func TestExistingFalseLeavesOlderObjectsAlone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("old", "")
	h.Widget("older", "")
	engine := h.Run(newWidgetsRule(false, "small"))
	h.Widget("new", "")
	h.Await("ConfigMap/new", "")

	engine.Kill()
	h.Widget("meanwhile", "")
	h.Widget("old", "spec: {bare: false}")
	engine.Start()
	h.Await("ConfigMap/meanwhile", "")
	h.NoWrites(engine.Restart)
	h.ExpectAbsent("ConfigMap/old")
	engine.Windvane("explain", "widget/old").OK().Prints("existing is false")

	var plan struct{ Rules []struct{ Objects int } }
	engine.Windvane("plan", h.WriteFile("next.yaml", newWidgetsRule(false, "large")), "-o", "json").JSON(&plan)
	if plan.Rules[0].Objects != 2 {
		t.Errorf("the plan matches %d objects, want the two new ones", plan.Rules[0].Objects)
	}

	// An edit does not move the time from which objects are new.
	h.Widget("bare", "spec: {bare: true}")
	engine.Load(newWidgetsRule(false, "large"))
	h.Widget("bare", "spec: {bare: false}")
	h.Await("ConfigMap/bare", "data: {size: large}")

	h.Delete("Widget/older")
	h.Delete("Widget/new")
	engine.AwaitLog("farewell new")
	h.Settle()
	if lines := engine.LogLines("farewell older"); lines != nil {
		t.Errorf("a hook ran for an old object: %v", lines)
	}
}

func TestExistingFalseKeepsTheObjectsThatHaveChildren(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("served", "")
	h.Widget("bare", "spec: {bare: true}")
	engine := h.Run(newWidgetsRule(true, "small"))
	child := h.Await("ConfigMap/served", "")

	engine.Load(newWidgetsRule(false, "large"))
	h.Await("ConfigMap/served", "data: {size: large}")
	h.Widget("bare", "spec: {bare: false}")
	h.Delete("ConfigMap/served")
	h.AwaitReplaced(child)
	h.Settle()
	h.ExpectAbsent("ConfigMap/bare")
}

// The time of the first run is lost with the ledger, which makes every object an old one.
func TestExistingFalseKeepsItsObjectsWithoutTheLedger(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("old", "")
	engine := h.Run(newWidgetsRule(false, "small"))
	h.Widget("new", "")
	child := h.Await("ConfigMap/new", "")
	engine.Stop()
	lose(h, ledgerOf(h)...)
	engine.WriteRule(newWidgetsRule(false, "large"))
	engine.Start()
	h.Await("ConfigMap/new", "data: {size: large}")
	h.ExpectKept(child)
	h.Settle()
	h.ExpectAbsent("ConfigMap/old")
}
