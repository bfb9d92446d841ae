package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestChildrenElsewhereGoWithTheirParent(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(harness.WidgetRule("spread", `
match: '!object.spec.retired'
actions:
  - name: far
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}", namespace: $NS-far}
      data: {k: v}
  - name: global
    apply:
      apiVersion: test.example/v1
      kind: ClusterWidget
      metadata: {name: "$NS-${object.metadata.name}", labels: {test: $NS}}
`))
	for _, name := range []string{"stays", "deleted", "missed", "retired"} {
		h.Reconcile(name, "")
	}
	h.Expect("ConfigMap/$NS-far/stays", `metadata: {ownerReferences: null}`)
	global := h.Expect("ClusterWidget/$NS-stays", `metadata: {ownerReferences: null}`)

	h.Patch("ConfigMap/$NS-far/stays", `data: {k: drifted}`)
	h.Await("ConfigMap/$NS-far/stays", `data: {k: v}`)
	h.Delete("ClusterWidget/$NS-stays")
	h.AwaitReplaced(global)

	h.Delete("Widget/deleted")
	h.AwaitGone("ConfigMap/$NS-far/deleted")
	h.AwaitGone("ClusterWidget/$NS-deleted")

	engine.Kill()
	h.Delete("Widget/missed")
	h.Patch("Widget/retired", `spec: {retired: true}`)
	engine.Start()
	h.AwaitNames("ConfigMap/$NS-far", "", "stays")
	h.AwaitNames("ClusterWidget", "test=$NS", "$NS-stays")
}

func TestChildrenOfClusterScopedParents(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.Rule("tenant", `
watch: {apiVersion: v1, kind: Namespace, selector: tenant=$NS}
related:
  gadgets: {apiVersion: test.example/v1, kind: Gadget}
actions:
  - name: inside
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: inside}, data: {gadgets: "${len(related.gadgets)}"}}
`), harness.Rule("global", `
watch: {apiVersion: test.example/v1, kind: ClusterWidget, name: $NS}
actions:
  - name: placed
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: placed, namespace: "${object.spec.namespace}"}}
  - name: role
    apply: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}
`+harness.Ready))

	h.NewNamespace("tenant", "tenant: $NS")
	h.Put("Gadget/outside", "")
	h.Put("Gadget/$NS-tenant/inside", "")
	h.Await("ConfigMap/$NS-tenant/inside", `{metadata: {ownerReferences: [{kind: Namespace}]}, data: {gadgets: "1"}}`)
	h.Patch("Namespace/$NS-tenant", `metadata: {labels: {tenant: null}}`)
	h.AwaitGone("ConfigMap/$NS-tenant/inside")

	h.Put("ClusterWidget/$NS", "")
	h.AwaitResult("ClusterWidget/$NS", "Failed", "namespace")
	owner := "metadata: {" + harness.OwnedBy(h.Patch("ClusterWidget/$NS", `spec: {namespace: $NS}`)) + "}"
	h.Await("ConfigMap/placed", owner)
	h.Await("ClusterRole/$NS", owner)
	h.Delete("ClusterWidget/$NS")
	h.AwaitGone("ConfigMap/placed")
	h.AwaitGone("ClusterRole/$NS")
}

func TestCreatingInATerminatingNamespaceIsSkipped(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("ending")
	h.Put("Gadget/$NS-ending/slow", `metadata: {finalizers: [test.example/slow]}`)
	h.Delete("Namespace/$NS-ending")
	h.Run(harness.WidgetRule("copies", `
actions:
  - name: copy
    forEach: [$NS-ending, $NS]
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: copy, namespace: "${item}"}}
`))
	h.Reconcile("a", "")
	h.Expect("ConfigMap/copy", "")
	h.ExpectAbsent("ConfigMap/$NS-ending/copy")
	h.Patch("Gadget/$NS-ending/slow", `metadata: {finalizers: null}`)
}
