package e2e

import (
	"net/http"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestFormerlyCarriesEverythingOver(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusOK, `{"id": 7}`)
	h.Put("Gadget/target", `spec: {size: 1}`)
	spec := `
related:
  target: {apiVersion: test.example/v1, kind: Gadget, name: target}
actions:
  - name: record
    http: {method: POST, url: "` + endpoint.URL + `", key: once, save: response.json.id}
  - name: applied
    forEach: object.spec.names
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}}
  - name: created
    create: {apiVersion: v1, kind: ConfigMap, metadata: {name: created}, data: {token: "${random(8)}"}}
  - name: patched
    target: related.target
    revert: true
    patch: {spec: {size: 2}}
status:
  note: ${object.spec.note}
finalizer:
  actions: [{name: remove, http: {method: DELETE, url: "` + endpoint.URL + `/${actions.record}"}}]
`
	engine := h.Run(harness.WidgetRule("first", spec))
	h.Reconcile("a", "names: [kept, dropped], note: x")
	kept, created := h.Get("ConfigMap/kept"), h.Get("ConfigMap/created")

	engine.WriteFile("first.yaml", harness.WidgetRule("second", "formerly: first"+spec))
	h.Await("Widget/a", `metadata: {finalizers: [second.$INSTANCE.windvane.dev/finalizer]}`)

	engine.Kill()
	engine.WriteFile("first.yaml", harness.WidgetRule("third", "formerly: second"+spec))
	h.Patch("Widget/a", `spec: {names: [kept], note: null}`)
	engine.Start()
	h.AwaitResult("Widget/a", "Reconciled")
	h.Expect("Widget/a", `{metadata: {finalizers: [third.$INSTANCE.windvane.dev/finalizer]}, status: {note: null}}`)
	h.AwaitNames("ConfigMap", "", "kept created")
	h.ExpectKept(kept, created)
	h.NoWrites(engine.Restart)

	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	h.ExpectAbsent("ConfigMap/kept", "ConfigMap/created")
	h.Expect("Gadget/target", `{metadata: {annotations: null}, spec: {size: 1}}`)
	endpoint.ExpectCalls("POST /", "DELETE /7")
}
