package e2e

import (
	"fmt"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestRevertOutlivesTheLossOfItsLabel(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("override", `
related:
  targets: {apiVersion: v1, kind: ConfigMap, selector: {of: "${object.metadata.name}"}}
actions:
  - {name: override, target: related.targets, revert: true, patch: {data: {value: ours}}}
`))
	names := []string{"up", "down", "deleted"}
	for _, name := range names {
		h.Put("ConfigMap/"+name, `{metadata: {labels: {of: `+name+`}}, data: {value: theirs}}`)
		h.Reconcile(name, "")
		h.Await("ConfigMap/"+name, `data: {value: ours}`)
	}
	const strip, reverted = `metadata: {labels: null}`, `{metadata: {annotations: null}, data: {value: theirs}}`
	h.Patch("ConfigMap/up", strip)
	h.Await("ConfigMap/up", reverted)

	engine.Kill()
	h.Patch("ConfigMap/down", strip)
	h.Patch("ConfigMap/deleted", strip)
	h.Delete("Widget/deleted")
	engine.Start()
	for _, name := range names {
		h.Await("ConfigMap/"+name, reverted)
	}
}

func TestAChildThatIsAlsoRevertedStaysAChild(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("both", `
actions:
  - name: children
    forEach: object.spec.names
    create: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}, data: {value: first, other: kept}}
  - {name: override, target: actions.children, revert: true, patch: {data: {value: ours}}}
status:
  others: ${map(actions.children, .data.other)}
`))
	h.Reconcile("a", "names: [p, q]")
	h.Await("ConfigMap/q", `data: {value: ours}`)
	for range 3 {
		h.NoWrites(engine.Restart)
	}
	h.Expect("Widget/a", `status: {others: [kept, kept]}`)
	h.Reconcile("a", "names: [p]")
	h.AwaitNames("ConfigMap", "", "p")
}

func TestRevertOfAnEmptyMapLeavesWhatOthersPutThere(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Gadget/g", `spec: {size: 1}`)
	h.Run(harness.WidgetRule("override", `
related:
  gadget: {apiVersion: test.example/v1, kind: Gadget, name: g}
actions:
  - name: override
    when: object.spec.active
    target: related.gadget
    revert: true
    patch: {spec: {size: 2, extra: {}}}
`))
	h.Reconcile("a", "active: true")
	h.Patch("Gadget/g", `spec: {extra: {theirs: 1}}`)
	h.Reconcile("a", "active: false")
	h.Await("Gadget/g", `spec: {size: 1, extra: {theirs: 1}}`)
}

// runOverride starts a rule that patches ConfigMap/target for Widget/a, with revert enabled.
func runOverride(h *harness.Test) *harness.Engine {
	h.Put("ConfigMap/target", `data: {value: theirs}`)
	engine := h.Run(harness.WidgetRule("override", `
related:
  target: {apiVersion: v1, kind: ConfigMap, name: target}
actions:
  - {name: override, target: related.target, revert: true, patch: {data: {value: ours}}}
`))
	h.Reconcile("a", "")
	return engine
}

func TestATargetThatLosesOnlyItsLabelIsSettled(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := runOverride(h)
	h.Patch("ConfigMap/target", `metadata: {labels: null}`)
	h.Settle()
	h.NoWrites(engine.Restart)
	h.Delete("Widget/a")
	h.Await("ConfigMap/target", `data: {value: theirs}`)
}

func TestHeldSeesAllOfAChildThatIsAlsoReverted(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(version, more string) string {
		return harness.WidgetRule("both", `
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}, data: {version: `+version+`}}
  - {name: override, target: actions.child, revert: true, patch: {data: {value: ours}}}
`+more)
	}
	engine := h.Run(rule("first", ""))
	for i := range 26 {
		name := fmt.Sprint("w", i)
		h.Reconcile(name, "")
		h.Patch("ConfigMap/"+name, `data: {state: done}`)
	}
	h.Settle()
	engine.WriteRule(rule("second",
		`  - {name: drop, when: "actions.child.data.state == 'done'", delete: actions.child}`))
	engine.AwaitState("both", "Held")
}

func TestARuleThatComesBackRevertsWhatItHadPatched(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := runOverride(h)
	engine.Stop()
	// The engine deletes a removed rule's ledger entry after 30 seconds. Delete it now instead of waiting.
	h.Delete("Secret/windvane.$INSTANCE.override")
	engine.Start()
	h.Reconcile("a", "edit: 1")
	h.Delete("Widget/a")
	h.Await("ConfigMap/target", `data: {value: theirs}`)
}
