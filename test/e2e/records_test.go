package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAnnotationsCanBeCopiedFromAnObjectThatHoldsRecords(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("copy", `
actions:
  - name: copy
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}
        annotations: ${object.metadata.annotations}
      data:
        keys: ${join(keys(object.metadata.annotations), ",")}
        size: ${object.spec.size}
finalizer:
  actions:
    - log: gone
`))
	h.Widget("a", `{metadata: {annotations: {example.com/team: red}}, spec: {size: 1}}`)
	h.Await("ConfigMap/a", `data: {size: "1"}`)
	h.Patch("Widget/a", `spec: {size: 2}`)
	h.Await("ConfigMap/a", `data: {size: "2", keys: example.com/team}`)
}
