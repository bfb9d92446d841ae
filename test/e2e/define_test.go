package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestDefineKeepsTheCRD(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(properties string) string {
		return harness.Rule("cactus", `
watch: {apiVersion: $GROUP/v1, kind: Cactus}
define:
  plural: cacti
  shortNames: [$NS]
  spec: {type: object, properties: {`+properties+`}}
  status: {type: object, properties: {double: {type: integer}}}
  columns: [{name: Height, jsonPath: .spec.height}]
status:
  double: ${object.spec.height * 2}
`)
	}
	const crd, height = "CustomResourceDefinition/cacti.$GROUP", "height: {type: integer, default: 1}"
	engine := h.Run(rule(height))
	h.Expect(crd, `
spec:
  scope: Namespaced
  names: {kind: Cactus, shortNames: [$NS]}
  versions:
    - subresources: {status: {}}
      additionalPrinterColumns: [{name: Height, type: integer}, {name: Ready}, {name: Reason}, {name: Age}]
`)
	h.Put("Cactus/a", `spec: {}`)
	h.Await("Cactus/a", `status: {double: 2, conditions: [{type: Ready, status: "True", reason: Reconciled}]}`)
	h.Patch("Cactus/a", `{metadata: {annotations: {windvane.dev/paused: "true"}}, spec: {height: 5}}`)
	h.NoWrites(engine.Restart)
	h.Expect("Cactus/a", `status: {double: 2}`)

	engine.Load(rule(height + ", colour: {type: string}"))
	stored := h.Await(crd, `
spec:
  versions: [{schema: {openAPIV3Schema: {properties: {spec: {properties: {colour: {type: string}}}}}}}]`)
	engine.WriteRule(rule(height + ", colour: {type: integer}"))
	engine.AwaitStatus("cactus", func(s harness.RuleStatus) bool {
		return s.State == "Invalid" && strings.Contains(s.Message, "colour")
	})
	h.Patch("Cactus/a", `metadata: {annotations: null}`)
	// The last valid revision keeps running.
	h.Await("Cactus/a", `status: {double: 10}`)

	engine.RemoveFile("cactus.yaml")
	engine.AwaitState("cactus", "Removed")
	h.Settle()
	h.ExpectUntouched(stored)
}

func TestDefineAClusterScopedKind(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.Rule("region", `
watch: {apiVersion: $GROUP/v1, kind: Territory}
define: {scope: Cluster}
status:
  any: ${object.spec.any}
`))
	h.Expect("CustomResourceDefinition/territories.$GROUP", `spec: {scope: Cluster}`)
	h.Put("Territory/a", `spec: {any: {thing: 1}}`)
	h.Await("Territory/a", `status: {any: {thing: 1}, conditions: [{type: Ready, status: "True"}]}`)
}

func TestDefineLeavesAnotherCRDAsItIs(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewKind("Fern")
	theirs := h.Await("CustomResourceDefinition/ferns.$GROUP",
		`status: {conditions: [{status: "True"}, {status: "True"}]}`)
	h.Put("Fern/a", `spec: {size: 1, other: x}`)
	h.Run(harness.Rule("claim", `
watch: {apiVersion: $GROUP/v1, kind: Fern}
define:
  plural: ferns
  spec: {type: object, properties: {size: {type: integer}}}
`))
	h.AwaitResult("Fern/a", "Reconciled")
	h.ExpectUntouched(theirs)
}
