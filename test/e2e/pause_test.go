package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

const finalizedChild = `
finalizer: {}
actions:
  - name: child
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {size: "${object.spec.size}"}
`

func TestPausedCountsOnlyForAPausableRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const pause = `metadata: {annotations: {windvane.dev/paused: "true"}}`
	engine := h.Run(harness.RuleFor("policy", finalizedChild),
		harness.RuleFor("app", "pausable: true\nmatch: object.spec.size > 0"+finalizedChild))
	h.Reconcile("policy", "size: 1")
	h.Patch("Widget/policy", pause)
	h.Reconcile("policy", "size: 2")

	h.Reconcile("app", "size: 1")
	h.Patch("Widget/app", pause)
	h.NoWrites(func() {
		h.Patch("ConfigMap/app", `data: {size: drifted}`)
		h.Patch("Widget/app", `spec: {size: 0}`)
		engine.Restart()
	})
	h.Patch("Widget/app", `spec: {size: 3}`)
	h.Settle()
	h.Patch("Widget/app", `metadata: {annotations: {windvane.dev/paused: null}}`)
	h.Await("ConfigMap/app", `data: {size: "3"}`)

	h.Patch("Widget/app", pause)
	h.Delete("Widget/app")
	h.AwaitGone("Widget/app")
	h.ExpectAbsent("ConfigMap/app")
}

func TestSuspendOnlyFinishesFinalizers(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	spec := "match: object.spec.size > 0\nhooks: {added: [{name: call, http: {url: '" + endpoint.URL + "'}}]}" +
		finalizedChild
	for _, name := range []string{"edited", "retired", "deleted"} {
		h.Widget(name, `spec: {size: 1}`)
	}
	engine := h.Run(harness.WidgetRule("resting", spec))
	h.AwaitNames("ConfigMap", "", "edited retired deleted")
	engine.WriteRule(harness.WidgetRule("resting", "suspend: true\n"+spec))
	engine.AwaitState("resting", "Suspended")

	// The ledger's Secrets store object counts, so they may be written.
	writes := h.During(func() {
		h.Patch("Widget/edited", `spec: {size: 2}`)
		h.Patch("Widget/retired", `spec: {size: 0}`)
		h.Widget("new", `spec: {size: 1}`)
		h.Delete("ConfigMap/edited")
	}).Writes().ExceptOwnState()
	if len(writes) > 0 {
		t.Errorf("want no write, got %v", writes)
	}
	h.Delete("Widget/deleted")
	h.AwaitGone("Widget/deleted")
	h.AwaitNames("ConfigMap", "", "retired")

	engine.WriteRule(harness.WidgetRule("resting", spec))
	h.AwaitNames("ConfigMap", "", "edited new")
	h.Expect("ConfigMap/edited", `data: {size: "2"}`)
	endpoint.ExpectCalls()
}
