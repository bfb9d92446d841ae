package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestForEachOverListsAndMaps(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("each", `
actions:
  - name: list
    forEach: object.spec.list
    when: item != object.spec.skip
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "list-${item}"}, data: {index: "${index}"}}
  - name: entries
    forEach: object.spec.entries
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "entry-${item.key}"}, data: {value: "${item.value}"}}
  - name: literal
    forEach: [fixed, "${object.metadata.name}"]
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "literal-${item}"}}
status:
  made: ${map(actions.list, .metadata.name)}
`))
	h.Reconcile("a", "list: [r, p, q], skip: p, entries: {k: 1, l: 2}")
	h.AwaitNames("ConfigMap", "", "list-q list-r entry-k entry-l literal-fixed literal-a")
	h.Expect("Widget/a", `status: {made: [list-r, list-q]}`)
	h.Expect("ConfigMap/entry-l", `data: {value: "2"}`)
	moved := h.Expect("ConfigMap/list-q", `data: {index: "2"}`)

	h.Reconcile("a", "list: [q, p, r], skip: r, entries: null")
	h.AwaitNames("ConfigMap", "", "list-p list-q literal-fixed literal-a")
	h.Expect("ConfigMap/list-q", `data: {index: "0"}`)
	h.ExpectKept(moved)

	h.Attempt("a", "list: text", "Failed", "forEach")
	h.Attempt("a", "list: [q, q]", "Failed", "list-q")
	h.ExpectKept(moved)
}

func TestForEachGoesOnPastAFailingItem(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for _, suffix := range []string{"one", "two", "three"} {
		h.NewNamespace(suffix)
	}
	h.Run(harness.WidgetRule("grants", `
actions:
  - name: grant
    forEach: object.spec.grants
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: grant, namespace: "$NS-${item.to}"}}
  - name: after
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: after}, data: {count: "${len(object.spec.grants)}"}}
`))
	h.Reconcile("a", "grants: [{to: one}]")
	revoked, after := h.Get("ConfigMap/$NS-one/grant"), h.Get("ConfigMap/after")

	// The item that fails to render might be the existing child, so that child is not pruned.
	h.Attempt("a", "grants: [{}, {to: two}]", "Failed", "item.to")
	h.Expect("ConfigMap/$NS-two/grant", "")
	h.ExpectKept(revoked)

	// A failed write does not prevent pruning the grant that is no longer wanted.
	h.Attempt("a", "grants: [{to: late}, {to: two}, {to: three}]", "Failed", "$NS-late")
	h.Expect("ConfigMap/$NS-three/grant", "")
	h.ExpectAbsent("ConfigMap/$NS-one/grant")
	h.ExpectUntouched(after)

	h.NewNamespace("late")
	h.AwaitResult("Widget/a", "Reconciled")
	h.Expect("ConfigMap/$NS-late/grant", "")
}
