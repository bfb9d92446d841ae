package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// witnessRule logs when the engine has seen that a Widget is deleted or paused.
const witnessRule = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
hooks:
  modified:
    - when: object.metadata.deletionTimestamp != nil || object.metadata.labels.paused != nil
      log: witnessed
  deleted: [{log: witnessed}]
`

// reload replaces the rule "bulk", and waits until the new revision has started.
func reload(h *harness.Test, engine *harness.Engine, spec string) {
	engine.WriteRule(harness.WidgetRule("bulk", spec))
	h.AwaitAtLeast("revisions", 2, func() int { return len(engine.LogLines(`"started"`, `"bulk"`)) })
}

func TestAPassStopsWhenItsObjectOrRevisionGoes(t *testing.T) {
	t.Parallel()
	const (
		items   = 80
		targets = "related: {all: {apiVersion: v1, kind: ConfigMap, selector: target}}\n"
		each    = "actions:\n  - name: each\n    forEach: 1..80\n    "
		apply   = each + `apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "item-${item}"}}`
		patch   = targets + `actions: [{name: each, target: related.all, patch: {data: {a: b}}}]`
		remove  = targets + `actions: [{name: each, delete: related.all}]`
		request = each + `http: {method: GET, url: "URL/item-${item}"}`
	)
	deleted := func(h *harness.Test, engine *harness.Engine, _ string) {
		h.Delete("Widget/w")
		engine.AwaitLog("witnessed")
	}
	terminating := func(h *harness.Test, engine *harness.Engine, spec string) {
		h.Patch("Widget/w", "metadata: {finalizers: [test.example/hold]}")
		deleted(h, engine, spec)
	}
	paused := func(h *harness.Test, engine *harness.Engine, _ string) {
		h.Patch("Widget/w", `metadata: {labels: {paused: "true"}, annotations: {windvane.dev/paused: "true"}}`)
		engine.AwaitLog("witnessed")
	}
	suspended := func(h *harness.Test, engine *harness.Engine, spec string) { reload(h, engine, "suspend: true\n"+spec) }
	replaced := func(h *harness.Test, engine *harness.Engine, _ string) { reload(h, engine, "actions: [{log: hello}]") }
	for name, c := range map[string]struct {
		spec string
		stop func(h *harness.Test, engine *harness.Engine, spec string)
	}{
		"ApplyDeleted":      {apply, deleted},
		"ApplyPaused":       {apply, paused},
		"PatchSuspended":    {patch, suspended},
		"PatchReplaced":     {patch, replaced},
		"DeleteTerminating": {remove, terminating},
		"RequestDeleted":    {request, deleted},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			var effects atomic.Int64
			released := make(chan struct{})
			hold := func(_ http.ResponseWriter, r *http.Request) {
				effects.Add(1)
				select {
				case <-released:
				case <-r.Context().Done():
				}
			}
			endpoint := h.NewEndpoint()
			endpoint.Handle(hold)
			h.UseProxy().Inject(func(r *http.Request) harness.Fault {
				if r.Method == http.MethodGet || !strings.Contains(r.URL.Path, "/configmaps") {
					return nil
				}
				return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
					hold(w, r)
					forward.ServeHTTP(w, r)
				}
			})
			spec := "pausable: true\n" + strings.Replace(c.spec, "URL", endpoint.URL, 1)
			engine := h.Run(harness.WidgetRule("bulk", spec), harness.Rule("witness", witnessRule))
			if strings.HasPrefix(c.spec, targets) {
				for i := range items {
					h.Put(fmt.Sprint("ConfigMap/item-", i), `metadata: {labels: {target: "yes"}}`)
				}
				h.Settle()
			}
			h.Widget("w", "spec: {}")
			h.AwaitAtLeast("effects", 1, func() int { return int(effects.Load()) })

			c.stop(h, engine, spec)
			close(released)
			h.AwaitAtLeast("passes", 1, func() int { return engine.Passes("bulk") })
			h.Settle()
			// Those that were in flight have gone through, and the children among them may have been deleted since.
			if count := effects.Load(); count > items/2 {
				t.Errorf("%d of %d items had their effect", count, items)
			}
		})
	}
}

func TestAStoppedPassStoresTheReceiptOfItsRequest(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	release := endpoint.Hold()
	spec := `
actions:
  - name: each
    forEach: 1..3
    http: {method: POST, url: "` + endpoint.URL + `/${item}", key: "${item}", save: response.status}
`
	engine := h.Run(harness.WidgetRule("bulk", spec))
	h.Widget("w", "spec: {}")
	endpoint.AwaitCalls(1)
	reload(h, engine, "suspend: true"+spec)
	release()
	h.AwaitAtLeast("passes", 1, func() int { return engine.Passes("bulk") })
	endpoint.ExpectCalls("POST /1")

	engine.Kill()
	engine.WriteRule(harness.WidgetRule("bulk", spec))
	engine.Start()
	h.AwaitResult("Widget/w", "Reconciled")
	endpoint.ExpectCalls("POST /1", "POST /2", "POST /3")
}

func TestAPassThatDeletesItsOwnObjectGoesOn(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	release := endpoint.Hold()
	engine := h.Run(harness.Rule("witness", witnessRule), harness.WidgetRule("bulk", `
actions:
  - delete: object
  - {name: first, http: {method: GET, url: `+endpoint.URL+`/first}}
  - {name: second, http: {method: GET, url: `+endpoint.URL+`/second}}
`))
	h.Widget("w", "spec: {}")
	engine.AwaitLog("witnessed")
	release()
	endpoint.ExpectCalls("GET /first", "GET /second")
}
