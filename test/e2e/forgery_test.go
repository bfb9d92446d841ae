package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

func TestAForgedMarkMakesTheEngineReadNothing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	h.Run(stampRule("r", "1"))
	awaitStamp(h, "r", "1")
	mark := h.Get("ConfigMap/r-a").GetAnnotations()["windvane.dev/mark"]
	forged := strings.NewReplacer("test.example/v1", "v1", "Widget", "ServiceAccount").Replace(mark)
	requests := h.During(func() {
		h.Put("ConfigMap/forged",
			"metadata: {labels: {windvane.dev/instance: $INSTANCE}, annotations: {windvane.dev/mark: '"+forged+"'}}")
	})
	if reads := requests.Resource("serviceaccounts"); len(reads) > 0 || forged == mark {
		t.Errorf("the mark %s led to %v", forged, reads)
	}
}

// marksOf returns an object's labels and annotations as YAML metadata, for copying them to another object.
func marksOf(h *harness.Test, object objects.Object) string {
	text, err := json.Marshal(map[string]map[string]string{
		"labels":      object.GetLabels(),
		"annotations": object.GetAnnotations(),
	})
	h.Must(err)
	return "metadata: " + string(text)
}

func TestCopiedOrForgedMarksAuthoriseNothing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("other")
	engine := h.Run(harness.WidgetRule("marked", `
finalizer: {}
actions:
  - name: child
    forEach: object.spec.names
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}, data: {ours: x}}
`))
	h.Reconcile("a", "names: [child]")
	marks := marksOf(h, h.Get("ConfigMap/child"))
	copies := []objects.Object{
		h.Put("ConfigMap/copy", marks),
		h.Put("ConfigMap/$NS-other/child", marks),
		h.Put("Secret/child", marks),
		h.Put("ConfigMap/forged", strings.ReplaceAll(marks, "child", "forged")),
	}
	h.Settle()
	h.Reconcile("a", "names: [second]")
	h.ExpectAbsent("ConfigMap/child")
	engine.Restart()
	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	h.Settle()
	h.ExpectUntouched(copies...)
}

func TestHTTPReceiptsCannotBeEditedOrBorrowed(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusOK, `{"id": "id-victim"}`)
	h.Run(registryRule(endpoint))
	victim := h.Reconcile("victim", "")
	endpoint.Answer(http.StatusOK, `{"id": "id-own"}`)

	h.Widget("borrower", marksOf(h, victim))
	h.Await("Widget/borrower", `status: {id: id-own}`)
	h.Delete("Widget/borrower")
	h.AwaitGone("Widget/borrower")

	receipts := marksOf(h, h.Reconcile("editor", ""))
	h.Patch("Widget/editor", strings.ReplaceAll(receipts, "id-own", "id-victim"))
	h.Attempt("editor", "edited: true", "Failed", "receipts")
	h.Delete("Widget/editor")
	h.Settle()
	h.AwaitDeleting("Widget/editor")
	endpoint.ExpectCalls("POST /victim", "POST /borrower", "DELETE /id-own", "POST /editor")

	h.Patch("Widget/editor", receipts)
	h.AwaitGone("Widget/editor")
}

func TestAReceiptCopiedToAReplicaSetDoesNotCount(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Run(harness.Rule("announce", `
watch:
  - {apiVersion: apps/v1, kind: Deployment, namespace: $NS}
  - {apiVersion: apps/v1, kind: ReplicaSet, namespace: $NS}
actions:
  - name: announce
    http: {method: PUT, url: "`+endpoint.URL+`/${object.metadata.name}"}
`))
	h.Put("Deployment/web", twoContainerDeployment)
	endpoint.AwaitCalls(1)
	h.Settle()
	copied := marksOf(h, h.Get("Deployment/web"))
	h.Put("ReplicaSet/web", strings.Replace(twoContainerDeployment, "metadata: {labels: {app: web}}", copied, 1))
	endpoint.AwaitCalls(2)
	// The Deployment controller copies annotations to its ReplicaSet on each sync.
	h.NoWrites(func() { h.Patch("ReplicaSet/web", copied) })
	endpoint.ExpectCalls("PUT /web", "PUT /web")
}

func TestATenantCannotSwitchOffAPolicy(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.Rule("policy", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
match: object.spec.forbidden == true
actions: [{delete: object}]
`))
	sum := sha256.Sum256([]byte(h.Expand("$INSTANCE\x00policy\x00test.example\x00Widget")))
	own := fmt.Sprintf("windvane.dev/receipts-%x", sum[:8])
	for name, metadata := range map[string]string{
		"finalizer": `finalizers: [policy.a.windvane.dev/finalizer]`,
		"claimed":   `annotations: {windvane.dev/receipts-0: 'v1 x {"instance": "a", "rule": "policy", "uid": "UID"}'}`,
		"spoilt":    `annotations: {` + own + `: spoilt}`,
	} {
		uid := h.Widget(name, "").GetUID()
		h.Patch("Widget/"+name, `
spec: {forbidden: true}
metadata: {`+strings.Replace(metadata, "UID", string(uid), 1)+`}`)
	}
	h.AwaitDeleting("Widget/finalizer")
	h.AwaitGone("Widget/claimed")
	h.AwaitGone("Widget/spoilt")
}

func TestACopiedFinalizerCausesNoRequest(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	engine := h.Run(harness.WidgetRule("dns", `
match: object.spec.approved == true
finalizer:
  actions:
    - {name: remove, http: {method: DELETE, url: "`+endpoint.URL+`/${object.metadata.name}"}}
`))
	annotations, err := json.Marshal(h.Reconcile("original", "approved: true").GetAnnotations())
	h.Must(err)
	copied := `metadata: {finalizers: [dns.$INSTANCE.windvane.dev/finalizer], annotations: ` + string(annotations) + `}`
	// A running engine remembers where it added its finalizer, even if the annotations are removed.
	h.Reconcile("stripped", "approved: true")
	h.Patch("Widget/stripped", `{metadata: {annotations: null}, spec: {approved: false}}`)
	h.Await("Widget/stripped", `metadata: {finalizers: null}`)
	engine.Stop()
	h.Widget("unmatched", copied)
	h.Widget("deleted", copied)
	h.Delete("Widget/deleted")
	// An object that still matches is finalized even without the annotation that proves an earlier match.
	h.Patch("Widget/original", `metadata: {annotations: null}`)
	h.Delete("Widget/original")
	engine.Start()
	h.Await("Widget/unmatched", `metadata: {finalizers: null}`)
	h.AwaitGone("Widget/deleted")
	h.AwaitGone("Widget/original")
	endpoint.ExpectCalls("DELETE /stripped", "DELETE /original")
}
