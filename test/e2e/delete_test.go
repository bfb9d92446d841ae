package e2e

import (
	"net/http"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestDeleteTakesObjectsListsAndNil(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for _, name := range []string{"one", "two"} {
		h.Put("Gadget/"+name, `spec: {expired: true}`)
	}
	h.Put("Gadget/slow", `{metadata: {finalizers: [test.example/slow]}, spec: {expired: true}}`)
	h.Put("Gadget/fresh", "")
	h.Put("ConfigMap/dependent", "metadata: {"+harness.OwnedBy(h.Get("Gadget/one"))+"}")
	engine := h.Run(harness.WidgetRule("sweep", `
related:
  expired: {apiVersion: test.example/v1, kind: Gadget, where: item.spec.expired}
  nothing: {apiVersion: test.example/v1, kind: Gadget, name: nothing, optional: true}
actions:
  - delete: related.nothing
  - delete: related.expired
  - when: object.spec.done
    delete: object
`))
	h.Reconcile("a", "")
	h.AwaitNames("Gadget", "", "fresh slow")
	h.AwaitDeleting("Gadget/slow")
	h.AwaitGone("ConfigMap/dependent")
	h.NoWrites(engine.Restart)

	h.Patch("Widget/a", `spec: {done: true}`)
	h.AwaitGone("Widget/a")
}

func TestDeleteSparesWhatChangedSinceItWasJudged(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	gadget := h.Put("Gadget/g", `spec: {expired: true}`)
	h.Run(harness.WidgetRule("sweep", `
related:
  expired: {apiVersion: test.example/v1, kind: Gadget, where: item.spec.expired}
actions:
  - delete: related.expired
`))
	proxy.Inject(harness.On(http.MethodDelete, "/gadgets/",
		func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			_, _ = h.Client.Patch(r.Context(), "Gadget/g", `spec: {expired: false}`)
			forward.ServeHTTP(w, r)
		}))
	h.Reconcile("a", "")
	h.Expect("Gadget/g", `spec: {expired: false}`)
	h.ExpectKept(gadget)

	// The latest change is to a field that the rule does not read. The delete must still meet its precondition.
	proxy.Heal()
	h.Delete("Widget/a")
	h.Patch("Gadget/g", `spec: {expired: true}`)
	h.Patch("Gadget/g", `spec: {unread: 1}`)
	h.Reconcile("b", "")
	h.AwaitGone("Gadget/g")
}

func TestEvictWaitsForTheDisruptionBudget(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pod := h.Pod("p", `labels: {app: web}`)
	h.SetStatus("Pod/p", `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	h.Put("PodDisruptionBudget/web", `spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}`)
	h.SetStatus("PodDisruptionBudget/web", `
observedGeneration: 1
disruptionsAllowed: 0
currentHealthy: 1
desiredHealthy: 1
expectedPods: 1`)
	h.Run(harness.WidgetRule("drain", `
related:
  pods: {apiVersion: v1, kind: Pod}
actions:
  - delete: related.pods
    evict: true
`))
	h.Attempt("a", "", "Waiting", "disruption budget")
	h.ExpectKept(pod)
	h.SetStatus("PodDisruptionBudget/web", `{disruptionsAllowed: 1, currentHealthy: 2}`)
	h.AwaitGone("Pod/p")
	h.AwaitResult("Widget/a", "Reconciled")
}
