package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestTriggersDecideWhichEventsStartAPass(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", `spec: {size: 1}`)
	h.Put("Gadget/g", `spec: {size: 1}`)
	engine := h.Run(harness.Rule("picky", `
watch:
  apiVersion: test.example/v1
  kind: Widget
  namespace: $NS
  triggers:
    added: false
    modified: changed("spec.owners") || labelsChanged(["team"]) || object.spec.size > old.spec.size + 10
    generic: '!object.spec.deaf'
related:
  gadget:
    apiVersion: test.example/v1
    kind: Gadget
    name: g
    triggers:
      modified: object.spec.size > old.spec.size
actions:
  - name: child
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {sizes: "${object.spec.size} ${related.gadget.spec.size}"}
`))
	passes := engine.CountPasses("picky")
	passes(0, func() {
		h.Widget("b", `spec: {size: 1, deaf: true}`)
		// A missing list equals an empty one, so spec.owners has not changed.
		h.Patch("Widget/a", `{metadata: {labels: {other: x}}, spec: {size: 2, owners: []}}`)
		h.Windvane("trigger", "widgets.test.example/b", "-n", "$NS").OK()
	})
	h.AwaitNames("ConfigMap", "")

	// When a pass does run, it also sees the changes that triggered none.
	h.Patch("Widget/a", `spec: {owners: [{name: x}]}`)
	h.Await("ConfigMap/a", `data: {sizes: 2 1}`)
	h.Patch("Widget/a", `{metadata: {labels: {team: ""}}, spec: {size: 3}}`)
	h.Await("ConfigMap/a", `data: {sizes: 3 1}`)
	h.Patch("Widget/a", `spec: {size: 20}`)
	h.Await("ConfigMap/a", `data: {sizes: 20 1}`)

	passes = engine.CountPasses("picky")
	passes(0, func() {
		h.Patch("Gadget/g", `spec: {size: 0}`)
		h.Patch("Widget/a", `spec: {size: 21}`)
	})
	passes(1, func() { h.Windvane("trigger", "widgets.test.example/a", "-n", "$NS").OK() })
	h.Expect("ConfigMap/a", `data: {sizes: 21 0}`)
	h.Patch("Gadget/g", `spec: {size: 5}`)
	h.Await("ConfigMap/a", `data: {sizes: 21 5}`)
}

func TestTriggersHoldBackNoRepairRetryOrFinalizer(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(500, "")
	h.Run(harness.Rule("once", `
watch:
  apiVersion: test.example/v1
  kind: Widget
  namespace: $NS
  selector: '!retired'
  triggers: {modified: false, deleted: false, generic: false}
finalizer: {}
actions:
  - name: call
    http: {method: PUT, url: "`+endpoint.URL+`"}
  - wait: elapsed(object.metadata.creationTimestamp, 2)
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}, data: {k: v}}
`))
	h.Widget("a", "")
	endpoint.AwaitCalls(1)
	endpoint.Answer(200, "")
	h.Widget("b", "")
	h.AwaitNames("ConfigMap", "", "a b")

	h.Patch("ConfigMap/a", `data: {k: drifted}`)
	h.Await("ConfigMap/a", `data: {k: v}`)

	h.Delete("Widget/a")
	h.Patch("Widget/b", `metadata: {labels: {retired: "true"}}`)
	h.AwaitGone("Widget/a")
	h.Await("Widget/b", `metadata: {finalizers: null}`)
	h.AwaitNames("ConfigMap", "")
}

func TestTriggerRunsTheGenericHook(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Widget("a", "spec: {}")
	h.Run(harness.WidgetRule("r", `hooks: {generic: [{name: tell, http: {method: POST, url: "`+endpoint.URL+`"}}]}`))
	for i, name := range []string{"widgets.test.example/a", "Widget.v1.test.example/a"} {
		h.Windvane("trigger", name, "-n", "$NS").OK().Prints(h.Expand("Widget $NS/a"))
		endpoint.AwaitCalls(i + 1)
	}
	h.Windvane("trigger", "cm/absent", "nonsense/a", "ns/$NS", "-n", "$NS").Exits(1).
		Prints(`configmaps "absent" not found`, `no kind or resource called "nonsense"`,
			h.Expand("requested a pass for Namespace $NS\n"))
}
