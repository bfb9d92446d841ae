package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestUnmatchedObjectsGetAPassOnlyForWhatTheyLeft(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.Rule("large", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
match: object.spec.size > 5
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}
`))
	h.Widget("small", `spec: {size: 1}`)
	h.Widget("shrinks", `spec: {size: 9}`)
	h.Await("ConfigMap/shrinks", "")

	engine.CountPasses("large")(0, func() { h.Widget("small", `spec: {size: 2}`) })

	engine.Kill()
	h.Widget("shrinks", `spec: {size: 1}`)
	engine.Start()
	h.AwaitGone("ConfigMap/shrinks")

	h.Widget("small", `spec: {size: 9}`)
	h.Await("ConfigMap/small", "")
}
