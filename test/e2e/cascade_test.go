package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func TestCascadeOrphanAndForeground(t *testing.T) {
	t.Parallel()
	for name, finalizer := range map[string]string{"plain": "", "finalized": "finalizer: {}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			h.NewNamespace("far")
			engine := h.Run(harness.WidgetRule("cascade", finalizer+`
actions:
  - name: child
    forEach: [$NS, $NS-far]
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}", namespace: "${item}"}}
`))
			for _, name := range []string{"orphan", "missed", "foreground"} {
				h.Reconcile(name, "")
			}
			orphan := h.Get("ConfigMap/orphan")

			h.DeleteWith("Widget/orphan", "Orphan")
			h.DeleteWith("Widget/foreground", "Foreground")
			h.AwaitNames("Widget", "", "missed")
			engine.Kill()
			h.DeleteWith("Widget/missed", "Orphan")
			h.Await("ConfigMap/missed", `metadata: {ownerReferences: null}`)
			engine.Start()
			h.AwaitNames("Widget", "")
			h.NoWrites(engine.Restart)

			h.AwaitNames("ConfigMap", "", "orphan missed")
			h.AwaitNames("ConfigMap/$NS-far", "", "orphan missed")
			h.ExpectKept(orphan)
			h.Expect("ConfigMap/orphan", `metadata: {ownerReferences: null}`)
			writes := h.Requests().Resource("configmaps").Named("foreground").Verb("create", "patch")
			if len(writes) != 2 {
				t.Errorf("want the two children made once, got %v", writes)
			}
		})
	}
}

func TestCascadeThatIsSeenBeforeTheParentsDeletion(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	endpoint := h.NewEndpoint()
	h.Run(harness.WidgetRule("lagging", `
actions:
  - name: slow
    when: object.spec.size > 1
    http: {url: "`+endpoint.URL+`", timeout: 10m}
  - name: child
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {size: "${object.spec.size}"}
`))
	for _, name := range []string{"orphan", "midway", "foreground", "background"} {
		h.Reconcile(name, "size: 1")
	}
	orphan, midway := h.Get("ConfigMap/orphan"), h.Get("ConfigMap/midway")
	release := endpoint.Hold()
	h.Patch("Widget/midway", `spec: {size: 2}`)
	endpoint.AwaitCalls(1)

	requests := h.During(func() {
		proxy.HoldWatches("widgets")
		h.DeleteWith("Widget/orphan", "Orphan")
		h.DeleteWith("Widget/foreground", "Foreground")
		h.Delete("Widget/background")
		h.AwaitNames("Widget", "", "midway")
		h.AwaitNames("ConfigMap", "", "orphan midway")
		h.Settle()

		// The pass for midway is in flight, and receives no watch event for its parent or its child.
		proxy.HoldWatches()
		h.DeleteWith("Widget/midway", "Orphan")
		h.AwaitGone("Widget/midway")
		release()
	})
	proxy.Heal()
	again := requests.Resource("configmaps").Writes().Where(func(r controlplane.Request) bool { return r.Code < 300 })
	if len(again) > 0 {
		t.Errorf("a child was written again: %v", again)
	}
	h.Settle()
	h.ExpectKept(orphan, midway)
}

func TestOrphansStayThoughTheFinalizerWaits(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(harness.WidgetRule("far", `
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}", namespace: $NS-far}}
finalizer:
  actions:
    - log: saying goodbye
    - {wait: object.status.drained, message: "draining ${object.status.step ?? 0}"}
`))
	for _, name := range []string{"running", "restarted"} {
		h.Reconcile(name, "")
		child := h.Get("ConfigMap/$NS-far/" + name)
		h.DeleteWith("Widget/"+name, metav1.DeletePropagationOrphan)
		h.Await("Widget/"+name, `metadata: {finalizers: [far.$INSTANCE.windvane.dev/finalizer]}`)
		h.SetStatus("Widget/"+name, `step: 1`)
		h.AwaitResult("Widget/"+name, "Finalizing", "draining 1")
		h.Settle()
		if lines := engine.LogLines("saying goodbye", name); len(lines) != 1 {
			t.Errorf("the finalizer's log action gave %q", lines)
		}
		if name == "restarted" {
			engine.Restart()
		}
		h.SetStatus("Widget/"+name, `drained: true`)
		h.AwaitGone("Widget/" + name)
		h.Settle()
		h.ExpectKept(child)
	}
}
