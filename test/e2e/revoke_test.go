package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAFailedWritePrunesNoChildThatALaterActionWants(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const first = `
  - name: first
    forEach: object.spec.first
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}-${item}", namespace: "$NS${item == 'bad' ? '-late' : ''}"}
`
	const later = `
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}-${item}"}
      data: {first: "${len(actions.first)}"}
`
	h.Run(
		harness.RuleFor("known", "actions:"+first+"  - name: later\n    forEach: object.spec.later"+later),
		harness.RuleFor("unknown", "actions:"+first+`  - name: later
    forEach: object.spec.later
    when: len(actions.first) == len(object.spec.first)`+later),
	)
	for _, name := range []string{"known", "unknown"} {
		h.Reconcile(name, "first: [moved, revoked]")
	}
	known, unknown := h.Get("ConfigMap/known-moved"), h.Get("ConfigMap/unknown-moved")
	revoked := h.Get("ConfigMap/known-revoked")

	// The later action has an item that fails to render. It might be any of the children, so none is pruned.
	h.Attempt("known", "first: [bad], later: [{}]", "Failed", "$NS-late")
	h.ExpectKept(known, revoked)

	h.Attempt("known", "later: [moved]", "Failed", "$NS-late")
	h.ExpectAbsent("ConfigMap/known-revoked")
	h.Attempt("unknown", "first: [bad], later: [moved]", "Failed", "$NS-late")
	h.ExpectKept(known, unknown)

	h.NewNamespace("late")
	h.AwaitResult("Widget/known", "Reconciled")
	h.AwaitResult("Widget/unknown", "Reconciled")
	h.AwaitNames("ConfigMap", "", "known-moved unknown-moved")
	h.ExpectKept(known, unknown)
}
