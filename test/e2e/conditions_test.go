package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

func TestStatusIsSharedWithOtherWriters(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", `spec: {size: 2, colour: red}`)
	h.SetStatus("Widget/a", `theirs: x`)
	engine := h.Run(harness.Rule("sizes", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
status:
  double: ${object.spec.size * 2}
  colour: ${object.spec.colour}
`), harness.Rule("shapes", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
status:
  shape: ${object.spec.shape}
`))
	h.Patch("Widget/a", `spec: {shape: round}`)
	h.Await("Widget/a", `status: {double: 4, colour: red, shape: round, theirs: x}`)
	h.NoWrites(func() {
		h.Patch("Widget/a", `spec: {unread: 1}`)
		h.SetStatus("Widget/a", `theirs: changed`)
		engine.Restart()
	})
	if whole := h.Requests().Writes().Resource("widgets"); len(whole) > 0 {
		t.Errorf("want only writes of the subresource, got %v", whole)
	}

	h.SetStatus("Widget/a", `double: 99`)
	h.Await("Widget/a", `status: {double: 4}`)

	// A status field whose expression fails keeps its value. A field that evaluates to nil is removed, even if it is
	// the rule's only one.
	h.Patch("Widget/a", `spec: {size: null, colour: blue, shape: null}`)
	h.Await("Widget/a", `status: {double: 4, colour: blue, shape: null, theirs: changed}`)
	engine.Kill()
	h.Patch("Widget/a", `spec: {size: 3, colour: null}`)
	engine.Start()
	h.Await("Widget/a", `status: {double: 6, colour: null, theirs: changed}`)
}

func TestStatusOfAnObjectWithNoManagers(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", `spec: {colour: red}`)
	// Once managedFields is reset, the API server does not track later updates either. The same happens to an object
	// that was created with no fields.
	h.Patch("Widget/a", `metadata: {managedFields: [{}]}`)
	h.Run(harness.WidgetRule("colours", `
status:
  colour: ${object.spec.colour}
`))
	h.Await("Widget/a", `status: {colour: red}`)
	h.Reconcile("a", "colour: null")
	h.Expect("Widget/a", `status: {colour: null}`)
}

func TestStatusOfAKindWithNoSubresource(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Apply(strings.Replace(objects.CRD(h.Group, "Plain", "Namespaced"), "subresources: {status: {}}", "", 1))
	h.Put("Plain/a", `{spec: {size: 1}, status: {theirs: x}}`)
	engine := h.Run(harness.Rule("plain", `
watch: {apiVersion: $GROUP/v1, kind: Plain}
status:
  size: ${object.spec.size}
`+harness.Ready))
	// Without a status subresource, each status write increments the generation. That must not cause another write.
	h.Await("Plain/a", `{spec: {size: 1}, status: {size: 1, theirs: x, conditions: [{type: Ready, status: "True"}]}}`)
	h.NoWrites(engine.Restart)
}

func TestConditionsFollowTheConventions(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.Rule("large", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
conditions:
  - type: Large
    status: ${object.spec.size > 5}
    reason: Measured
    message: the size is ${object.spec.size}
`))
	h.Widget("a", `spec: {size: 1}`)
	h.Await("Widget/a", `
status:
  conditions: [{type: Large, status: "False", reason: Measured, message: the size is 1, observedGeneration: 1}]`)

	// The CRD's schema makes the conditions list atomic. An old lastTransitionTime reveals any update of it, even one
	// within the same second.
	const theirs, long = `{type: Theirs, status: "True", extra: x}`, `"2020-01-01T00:00:00Z"`
	h.NoWrites(func() {
		h.Patch("Widget/a", `
- {op: replace, path: /status/conditions/0/lastTransitionTime, value: `+long+`}
- {op: add, path: /status/conditions/0, value: `+theirs+`}
`, "status")
		engine.Restart()
	})
	h.Patch("Widget/a", `spec: {size: 2}`)
	h.Await("Widget/a", `
status:
  conditions: [`+theirs+`, {message: the size is 2, observedGeneration: 2, lastTransitionTime: `+long+`}]`)

	h.Patch("Widget/a", `spec: {size: 6}`)
	h.Await("Widget/a", `status: {conditions: [`+theirs+`, {status: "True", observedGeneration: 3}]}`)
	moved := h.Field("Widget/a", "status.conditions[1].lastTransitionTime")
	if moved < h.Field("Widget/a", "metadata.creationTimestamp") {
		t.Errorf("the status flipped, and lastTransitionTime is %q", moved)
	}

	h.SetStatus("Widget/a", `conditions: [`+theirs+`]`)
	h.Await("Widget/a", `status: {conditions: [`+theirs+`, {type: Large, status: "True"}]}`)
}
