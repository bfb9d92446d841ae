package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestReclaimPolicies(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	h.Run(harness.WidgetRule("policies", `
actions:
  - name: near
    forEach: object.spec.policies
    reclaim: ${item}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${lower(item)}"}}
  - name: far
    forEach: object.spec.policies
    reclaim: ${item}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${lower(item)}", namespace: $NS-far}}
  - name: namespace
    when: len(object.spec.policies) > 0
    apply: {apiVersion: v1, kind: Namespace, metadata: {name: $NS-made}}
    anyNamespace: true
`))
	h.Reconcile("a", "policies: [delete, withParent, keep]")
	kept := h.Expect("ConfigMap/keep", `metadata: {ownerReferences: null}`)
	keptFar := h.Get("ConfigMap/$NS-far/keep")
	namespace := h.Get("Namespace/$NS-made")
	h.Attempt("a", "policies: [never]", "Failed", "never")

	h.Reconcile("a", "policies: []")
	h.AwaitNames("ConfigMap", "", "withparent keep")
	h.AwaitNames("ConfigMap/$NS-far", "", "withparent keep")

	h.Delete("Widget/a")
	h.AwaitNames("ConfigMap", "", "keep")
	h.AwaitNames("ConfigMap/$NS-far", "", "keep")
	h.Settle()
	h.ExpectKept(kept, keptFar, namespace)
}

func TestReclaimCanChangeOnALiveChild(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const child = `
    reclaim: ${object.spec.reclaim}
    when: object.spec.wanted
`
	h.Run(harness.WidgetRule("switch", `
actions:
  - name: applied
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: applied}}`+child+`
  - name: created
    create: {apiVersion: v1, kind: ConfigMap, metadata: {name: created}, data: {token: "${random(8)}"}}`+child+`
  - name: frozen
    update: false
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}}`+child))
	h.Reconcile("a", "wanted: true, reclaim: delete")
	children := h.AwaitNames("ConfigMap", "", "applied created frozen")
	token := h.Field("ConfigMap/created", "data.token")

	h.Reconcile("a", "reclaim: keep")
	for _, child := range children {
		h.Expect("ConfigMap/"+child.GetName(), `metadata: {ownerReferences: null}`)
	}
	h.Reconcile("a", "wanted: false")
	h.ExpectKept(children...)
	h.Expect("ConfigMap/created", `data: {token: "`+token+`"}`)
}

func TestNothingIsPrunedOnAnError(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewKind("Member")
	h.Put("Member/m", "")
	proxy := h.UseProxy()
	engine := h.Run(harness.WidgetRule("members", `
related:
  members: {apiVersion: $GROUP/v1, kind: Member}
actions:
  - name: seat
    forEach: related.members
    when: object.spec.seats > index
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item.metadata.name}"}}
`))
	h.Reconcile("a", "seats: 1")
	child := h.Get("ConfigMap/m")

	h.Attempt("a", "seats: null", "Failed", "??")
	h.Reconcile("a", "seats: 1")
	h.ExpectUntouched(child)

	for _, outage := range []struct {
		suffix string
		code   int
	}{
		{"/members", http.StatusInternalServerError},
		{"/members", http.StatusForbidden},
		{h.Group + "/v1", http.StatusServiceUnavailable},
	} {
		engine.Kill()
		var refused atomic.Int64
		proxy.Inject(func(r *http.Request) harness.Fault {
			if !strings.HasSuffix(r.URL.Path, outage.suffix) {
				return nil
			}
			refused.Add(1)
			return harness.Refuse(outage.code)
		})
		engine.Launch()
		h.AwaitAtLeast("refused requests", 2, func() int { return int(refused.Load()) })
		h.Settle()
		h.ExpectUntouched(child)
	}

	proxy.Heal()
	h.Delete("Member/m")
	h.AwaitGone("ConfigMap/m")
}

func TestRuleEditsMoveOrPruneChildren(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	scaler := func(action, version string) string {
		return `
  - name: ` + action + `
    apply:
      apiVersion: autoscaling/` + version + `
      kind: HorizontalPodAutoscaler
      metadata: {name: a, labels: {by: ` + action + `}}
      spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
`
	}
	const config = `
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
`
	engine := h.Run(harness.WidgetRule("edited", "actions:"+scaler("first", "v1")+config))
	h.Reconcile("a", "")
	child := h.Get("HorizontalPodAutoscaler/a")

	engine.Load(harness.WidgetRule("edited", "actions:"+scaler("renamed", "v2")+config))
	h.Await("HorizontalPodAutoscaler/a", `metadata: {labels: {by: renamed}}`)
	h.NoWrites(engine.Restart)
	h.ExpectKept(child)

	// The new revision does not mention ConfigMaps, so only the ledger records that there are children of that kind.
	engine.Kill()
	engine.WriteRule(harness.WidgetRule("edited", "actions:"+scaler("renamed", "v2")))
	engine.Start()
	h.AwaitGone("ConfigMap/a")
	h.ExpectKept(child)
}

func TestPruningAJobTakesItsPods(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("job", `
actions:
  - name: job
    when: object.spec.run
    create:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}}
`))
	h.Reconcile("a", "run: true")
	h.Pod("a-1", harness.OwnedBy(h.Get("Job/a")))
	h.Reconcile("a", "run: false")
	h.AwaitGone("Job/a")
	h.AwaitGone("Pod/a-1")
}

func TestAFailedWritePrunesNothingThatThePassHasNotJudged(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusOK, `["a", "b"]`)
	engine := h.Run(harness.WidgetRule("listed", `
actions:
  - {name: children, forEach: actions.names, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}}}
  - {name: names, http: {url: "`+endpoint.URL+`", save: response.json}}
  - {name: last, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.spec.last}"}}}
`))
	h.Reconcile("w", "last: good")
	child := h.Await("ConfigMap/a", "")
	h.Attempt("w", "last: Not_Valid", "Failed")
	engine.Restart()
	endpoint.AwaitCalls(2)
	h.Reconcile("w", "last: good")
	h.ExpectKept(child)
}
