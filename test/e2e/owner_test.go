package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestOwnerOfAnObjectInAnotherNamespace(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	owner := h.Put("ConfigMap/$NS-far/owner", `data: {team: red}`)
	h.Put("Gadget/$NS-far/part", `metadata: {`+harness.OwnedBy(owner)+`}`)
	h.Run(harness.WidgetRule("team", `
related:
  part: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS-far, name: part}
  owner: {apiVersion: v1, kind: ConfigMap, ownerOf: related.part}
actions:
  - {name: team, patch: {metadata: {labels: {team: "${related.owner.data.team}"}}}}
`))
	h.Reconcile("a", "")
	h.Expect("Widget/a", `metadata: {labels: {team: red}}`)

	h.Patch("ConfigMap/$NS-far/owner", `data: {team: blue}`)
	h.Await("Widget/a", `metadata: {labels: {team: blue}}`)
}
