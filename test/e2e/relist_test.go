package e2e

import (
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func TestAChildThatCameAndWentUnseenIsMadeAgain(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	proxy := h.UseProxy()
	h.Run(harness.WidgetRule("unseen", `
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}
`))
	proxy.HoldWatches("configmaps")
	h.Reconcile("a", "size: 1")
	h.Settle()
	h.Delete("ConfigMap/a")

	// After the compaction the watch cannot replay the create or the delete, and the relist does not contain the child.
	h.Must(h.Cluster.Compact(t.Context()))
	proxy.Disconnect()
	proxy.Heal()
	h.Await("ConfigMap/a", `metadata: {name: a}`)
}
