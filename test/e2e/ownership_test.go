package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestTwoParentsOfOneNameDoNotFight(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("shared", `
actions:
  - name: child
    adopt: true
    when: object.spec.wanted
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {of: "${object.metadata.name}"}}
`))
	h.Reconcile("first", "wanted: true")
	child := h.Get("ConfigMap/shared")
	h.Attempt("second", "wanted: true", "Conflict", "shared")
	engine.Restart()
	h.Reconcile("second", "wanted: false")
	h.Attempt("second", "wanted: true", "Conflict", "shared")
	h.ExpectUntouched(child)

	h.Reconcile("first", "wanted: false")
	h.Await("ConfigMap/shared", `data: {of: second}`)
}

func TestStrippedMarksAreRepaired(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("marked", `
actions:
  - name: child
    when: '!object.spec.disabled'
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {ours: x}}
`))
	h.Reconcile("a", "")
	child := h.Get("ConfigMap/a")
	marks := marksOf(h, child)
	for _, strip := range []string{"labels: null", "annotations: null", "annotations: {windvane.dev/mark: nonsense}"} {
		h.Patch("ConfigMap/a", "metadata: {"+strip+"}")
		h.Await("ConfigMap/a", marks)
	}
	engine.Kill()
	h.Patch("ConfigMap/a", `metadata: {labels: null, annotations: null}`)
	engine.Start()
	h.Await("ConfigMap/a", marks)
	h.ExpectKept(child)

	h.Reconcile("a", "disabled: true")
	h.ExpectAbsent("ConfigMap/a")
}

func TestAParentMadeAgainTakesBackItsChildren(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(harness.WidgetRule("volume", `
actions:
  - name: claim
    apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data, labels: {life: "${object.spec.life}"}}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - name: far
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: far, namespace: $NS-far}
      data: {life: "${object.spec.life}"}
`))
	h.Reconcile("a", "life: 1")
	claim := h.Expect("PersistentVolumeClaim/data", `metadata: {ownerReferences: null}`)
	h.Delete("Widget/a")
	h.AwaitGone("ConfigMap/$NS-far/far")
	h.Reconcile("a", "life: 2")
	h.Expect("PersistentVolumeClaim/data", `metadata: {labels: {life: "2"}}`)
	far := h.Get("ConfigMap/$NS-far/far")

	engine.Kill()
	h.Delete("Widget/a")
	h.Widget("a", `spec: {life: 3}`)
	engine.Start()
	h.AwaitResult("Widget/a", "Reconciled")
	h.Expect("ConfigMap/$NS-far/far", `data: {life: "3"}`)
	h.ExpectKept(claim, far)
}

func TestASecondInstanceLeavesManagedObjectsAlone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(place string) string {
		return harness.WidgetRule("same", `
finalizer: {}
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}, data: {by: `+place+`}}
status: {by: `+place+`}
`)
	}
	installed := h.Run(rule("cluster"))
	parent := h.Reconcile("a", "")
	child := h.Get("ConfigMap/a")
	installed.Stop()

	laptop := h.NewEngine(rule("laptop"))
	laptop.Instance = "$INSTANCE-laptop"
	laptop.Start()
	h.Reconcile("b", "")
	h.Expect("ConfigMap/b", `data: {by: laptop}`)
	h.Settle()
	h.ExpectUntouched(parent, child)
}

func TestANamedFinalizerIsLeftToWhoeverPutItOn(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	rule := func(match string) string {
		return harness.WidgetRule("same", `
match: '`+match+`'
finalizer:
  name: test.example/record
  actions:
    - {name: remove, http: {method: DELETE, url: "`+endpoint.URL+`/${object.metadata.name}"}}
`)
	}
	installed := h.Run(rule("!object.spec.trial"))
	h.Reconcile("deleted", "")
	live := h.Reconcile("live", "")
	installed.Stop()
	h.Delete("Widget/deleted")
	deleted, foreign := h.Get("Widget/deleted"), h.Widget("foreign", `metadata: {finalizers: [test.example/record]}`)

	laptop := h.NewEngine(rule("object.spec.trial == true"))
	laptop.Instance = "$INSTANCE-laptop"
	laptop.Start()
	h.Reconcile("trial", "trial: true")
	h.Delete("Widget/trial")
	h.AwaitGone("Widget/trial")
	h.Settle()
	h.ExpectUntouched(live, deleted, foreign)
	endpoint.ExpectCalls("DELETE /trial")
}

func TestAChildIsMadeOnceAForeignObjectOfItsNameHasGone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/a", `metadata: {finalizers: [test.example/slow]}`)
	h.Delete("ConfigMap/a")
	h.Run(harness.WidgetRule("adopter", `
actions:
  - {name: child, adopt: true, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {by: rule}}}
`))
	h.Attempt("a", "", "Waiting", "is being deleted")
	h.Settle()
	h.Patch("ConfigMap/a", `metadata: {finalizers: null}`)
	h.Await("ConfigMap/a", `data: {by: rule}`)
}
