package e2e

import (
	"fmt"

	"windvane.dev/windvane/test/harness"
)

// stampRule keeps a ConfigMap RULE-WIDGET that holds a stamp and the Widget's size.
func stampRule(name, stamp string) string {
	return harness.Rule(name, `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "`+name+`-${object.metadata.name}"}
      data: {stamp: "`+stamp+`", size: "${object.spec.size}"}
`)
}

// awaitStamp waits for the ConfigMap that a stampRule keeps for the Widget a.
func awaitStamp(h *harness.Test, rule, stamp string) {
	h.Await("ConfigMap/"+rule+"-a", fmt.Sprintf("data: {stamp: %q}", stamp))
}

// expectStamping asserts which revision of a stampRule is running, by changing the size of Widget a and waiting for its
// child.
func expectStamping(h *harness.Test, rule, stamp string, size int) {
	h.Widget("a", fmt.Sprintf("spec: {size: %d}", size))
	h.Await("ConfigMap/"+rule+"-a", fmt.Sprintf(`data: {stamp: %q, size: "%d"}`, stamp, size))
}
