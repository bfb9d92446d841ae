package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestReadinessFollowsWhatControllersReport(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Service/a", `spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}`)
	h.Put("Gadget/a", `spec: {size: 1}`)
	h.SetStatus("Gadget/a", `{observedGeneration: "1", conditions: [{type: Programmed, status: "False"}]}`)
	h.Put("Pod/a", `spec: {initContainers: [{name: init, image: app}], containers: [{name: main, image: app}]}`)
	h.Run(harness.WidgetRule("health", `
related:
  service: {apiVersion: v1, kind: Service, name: a}
  gadget: {apiVersion: test.example/v1, kind: Gadget, name: a}
  pod: {apiVersion: v1, kind: Pod, name: a}
status:
  health: ${[ready(related.service), ready(related.gadget), failed(related.pod)]}
`))
	h.Reconcile("a", "")
	h.Expect("Widget/a", `status: {health: [false, false, false]}`)

	h.SetStatus("Service/a", `loadBalancer: {ingress: [{hostname: lb.example}]}`)
	h.SetStatus("Gadget/a", `conditions: [{type: Programmed, status: "True"}]`)
	h.SetStatus("Pod/a", `initContainerStatuses: [{name: init, state: {waiting: {reason: CrashLoopBackOff}}}]`)
	h.Await("Widget/a", `status: {health: [true, true, true]}`)
}

func TestARuleThatReadsResourceVersionIsInvalid(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.NewEngine(harness.WidgetRule("version", `status: {seen: "${object.metadata.resourceVersion}"}`))
	h.Windvane("check", engine.Rules).Exits(1).Prints("metadata.resourceVersion", "hash()")
	engine.Start()
	engine.AwaitState("version", "Invalid")
}
