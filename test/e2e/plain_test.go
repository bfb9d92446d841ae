package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

// The engine creates ConfigMaps with POST and updates them with server-side apply. The API server records those as two
// different field managers.
func TestKeysOfAConfigMapFollowTheRuleWhoeverWroteThem(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("r", `
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: c, labels: "${object.spec.data}"}
      data: ${object.spec.data}
      binaryData: {}
`))
	state := func(data, want string) {
		t.Helper()
		h.Widget("a", "spec: {data: "+data+"}")
		h.Await("ConfigMap/c", "{data: "+want+", metadata: {labels: "+want+"}}")
	}
	if writes := h.During(func() { state("{a: one}", "{a: one}") }).Writes().Resource("configmaps"); len(writes) != 1 {
		t.Errorf("want one write, got %v", writes)
	}
	h.NoWrites(engine.Restart)

	// Another manager takes over the only key, so the engine no longer owns any field of that map.
	h.Patch("ConfigMap/c", "{data: {a: edited, theirs: x}, metadata: {labels: {theirs: x}}}")
	h.Await("ConfigMap/c", "data: {a: one, theirs: x}")

	state("{a: one, b: two}", "{a: one, b: two, theirs: x}")
	state("{c: three}", "{a: null, b: null, c: three, theirs: x}")
	state("{d: four}", "{c: null, d: four, theirs: x}")
	h.NoWrites(engine.Restart)
}

func TestAChildWithAnUnknownFieldIsRefused(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("r", `actions: [{name: child, apply: "${object.spec.manifest}", kinds: any}]`))
	for _, kind := range []string{"ConfigMap", "ServiceAccount"} {
		h.Widget("a", "spec: {manifest: {apiVersion: v1, kind: "+kind+", metadata: {name: c}, dtaa: 1}}")
		engine.AwaitLog("Failed", kind, "dtaa")
		h.ExpectAbsent(kind + "/c")
	}
}
