package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// guardNeverReady is like guardTenants, but its pass waits for as long as there is any tenant.
const guardNeverReady = `
related:
  list: {apiVersion: v1, kind: ConfigMap, name: list, optional: true}
actions:
  - name: config
    forEach: commaList(related.list.data.tenants)
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${item}", labels: {role: guarded}}
  - wait: len(actions.config) == 0
`

func TestGuardProtectsAParentWhosePassesAreNeverComplete(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(harness.WidgetRule("r", guardNeverReady))
	h.AwaitResult("Widget/a", "Reconciled")
	putTenants(h, "tenants", 0, 40)
	children := awaitGuarded(h, "ConfigMap", 40)
	h.AwaitResult("Widget/a", "Waiting")

	// The input is now as it was in the last complete pass.
	h.Delete("ConfigMap/list")
	awaitHeld(engine, "40 objects", "related.list")
	h.ExpectKept(children...)

	putTenants(h, "tenants", 0, 40)
	engine.AwaitState("r", "Running")
	h.ExpectKept(children...)
}

func TestGuardComparesAnInputThatOnlyIncompletePassesHaveRead(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putTenants(h, "tenants", 0, 40)
	h.Widget("a", "spec: {size: 0}")
	spec := strings.Replace(guardNeverReady, "actions:\n", "actions:\n  - wait: object.spec.size > 0\n", 1)
	engine := h.Run(harness.WidgetRule("r", spec))
	h.AwaitResult("Widget/a", "Waiting")
	h.Attempt("a", "size: 1", "Waiting")
	children := awaitGuarded(h, "ConfigMap", 40)

	putTenants(h, "tennants", 0, 40)
	awaitHeld(engine, "40 objects", "related.list")
	h.ExpectKept(children...)
}

func TestGuardLetsDeletedItemsGoThoughAnotherItemKeepsFailing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/taken", "")
	h.Put("Gadget/taken", "")
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(harness.WidgetRule("r", `
deleteLimit: 2
related:
  gadgets: {apiVersion: test.example/v1, kind: Gadget}
actions:
  - name: config
    forEach: related.gadgets
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${item.metadata.name}", labels: {role: guarded}}
`))
	h.AwaitResult("Widget/a", "Conflict")
	for _, name := range numbered(0, 6) {
		h.Put("Gadget/"+name, "")
	}
	awaitGuarded(h, "ConfigMap", 6)
	for _, name := range numbered(0, 5) {
		h.Delete("Gadget/" + name)
	}
	awaitGuarded(h, "ConfigMap", 1)
	engine.AwaitState("r", "Running")
}

func TestAHoldEndsWhenATriggerIgnoresTheMendedLabel(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putWidgets(h, 3, "metadata: {labels: {managed: x}}")
	spec := strings.Replace(guardLabelled, "selector: managed", "triggers: {modified: false}", 1)
	engine := h.Run(harness.Rule("r", spec+"match: object.metadata.labels.managed == 'x'\ndeleteLimit: 0"))
	children := awaitGuarded(h, "ConfigMap", 3)
	h.Patch("Widget/n000", "metadata: {labels: {managed: typo}}")
	awaitHeld(engine, "1 object")
	h.Patch("Widget/n000", "metadata: {labels: {managed: x}}")
	engine.AwaitState("r", "Running")
	h.ExpectKept(children...)
}

func TestAHoldOutlastsARenameOfTheRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putTenants(h, "tenants", 0, 10)
	h.Widget("a", "spec: {size: 1}")
	spec := guardTenants + "deleteLimit: 2\n"
	engine := h.NewEngine()
	engine.WriteFile("rule.yaml", harness.WidgetRule("old", spec))
	engine.Start()
	awaitGuarded(h, "Secret", 10)
	h.Settle()
	putTenants(h, "tenants", 2, 10)
	secrets := awaitGuarded(h, "Secret", 8)
	putTenants(h, "tenants", 3, 10)
	engine.AwaitState("old", "Held")

	engine.WriteFile("rule.yaml", harness.WidgetRule("r", spec+"formerly: old"))
	awaitHeld(engine, "1 object", "n002")
	h.Settle()
	h.ExpectKept(secrets...)
}

func TestGuardJudgesTheDeleteVerbOfARestartTogether(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/settings", `data: {below: "0"}`)
	for i, name := range numbered(0, 30) {
		h.Widget(name, fmt.Sprintf("spec: {size: %d}", i))
	}
	engine := h.Run(harness.WidgetRule("r", `
deleteLimit: 20
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
actions:
  - when: object.spec.size < int(related.settings.data.below)
    delete: object
`))
	h.Settle()
	engine.Stop()
	widgets := h.List("Widget", "")
	h.Put("ConfigMap/settings", `data: {below: "99"}`)
	engine.Start()
	awaitHeld(engine, "30 objects")
	h.ExpectKept(widgets...)
}

func TestGuardJudgesThePrunesTogetherThatARecoveredWatchReveals(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	const count = 300
	putWidgets(h, count, "")
	h.Put("Gadget/plan", "spec: {value: enforced}")
	engine := h.NewEngine(harness.WidgetRule("r", `
related:
  plan: {apiVersion: test.example/v1, kind: Gadget, name: plan}
actions:
  - name: config
    when: related.plan.spec.value == "enforced"
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}", labels: {role: guarded}}}`))
	// With a second core, passes run while the engine still goes through the children of the recovered watch.
	engine.Env = []string{"GOMAXPROCS=4"}
	engine.Start()
	children := awaitGuarded(h, "ConfigMap", count)
	engine.Stop()

	h.Patch("Gadget/plan", "spec: {value: enfroced}")
	proxy.Inject(harness.On(http.MethodGet, "/configmaps?", harness.Refuse(http.StatusInternalServerError)))
	engine.Start()
	h.AwaitAtLeast("passes", count, func() int { return engine.Passes("r") })
	proxy.Heal()
	engine.AwaitState("r", "Held")
	h.Settle()
	h.ExpectKept(children...)
}

// A watch that keeps failing and recovering has the same effect: only some passes of a burst see the change.
func TestGuardWaitsForThePassesThatAFailedWatchHasStopped(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	for i, name := range numbered(0, 4) {
		h.Widget(name, fmt.Sprintf("spec: {size: %d}", i))
	}
	h.Put("Gadget/plan", "spec: {value: enforced}")
	engine := h.NewEngine(harness.WidgetRule("r", `
deleteLimit: 3
related:
  plan: {apiVersion: test.example/v1, kind: Gadget, name: plan}
  services: {apiVersion: v1, kind: Service}
actions:
  - wait: object.spec.size < 2 || len(related.services) == 0
  - name: config
    when: related.plan.spec.value == "enforced"
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}", labels: {role: guarded}}}`))
	engine.Start()
	children := awaitGuarded(h, "ConfigMap", 4)
	engine.Stop()

	h.Patch("Gadget/plan", "spec: {value: enfroced}")
	proxy.Inject(harness.On(http.MethodGet, "/services?", harness.Refuse(http.StatusInternalServerError)))
	engine.Start()
	// Two Widgets need no Service. A third complete pass shows that the burst of the start is over.
	h.AwaitAtLeast("complete passes", 3, func() int {
		return int(engine.Metrics().Sum("windvane_passes_total", "result=Reconciled"))
	})
	proxy.Heal()
	engine.AwaitState("r", "Held")
	h.Settle()
	h.ExpectKept(children...)
}
