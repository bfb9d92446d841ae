package e2e

import (
	"fmt"
	"regexp"
	"testing"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// flowAwaitClass waits until the server says that it has put a user's GET into this FlowSchema and priority level.
func flowAwaitClass(h *harness.Test, user controlplane.Identity, path, schema, level string) {
	client, err := rest.HTTPClientFor(user.Config)
	h.Must(err)
	want := fmt.Sprint(h.Await("FlowSchema/"+schema, "").GetUID(), " ", h.Await("PriorityLevelConfiguration/"+level, "").GetUID())
	h.Eventually(fmt.Sprintf("%s of %s to go by %s to %s", path, user.Name, schema, level), func() error {
		response, err := client.Get(user.Config.Host + h.Expand(path))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		got := response.Header.Get(flowcontrolv1.ResponseHeaderMatchedFlowSchemaUID) + " " +
			response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID)
		if got != want {
			return fmt.Errorf("their UIDs are %s, want %s", got, want)
		}
		return nil
	})
}

// flowRule is examples/tenant-flowcontrol, for namespaces with a label of the test's own.
func flowRule(h *harness.Test, oldNew ...string) string {
	return referenceFile(h, "tenant-flowcontrol/rule.yaml", append(oldNew, "example.com/api-tier", "$GROUP/api-tier")...)
}

func TestTenantFlowControlClassifiesATenantsRequests(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const path = "/api/v1/namespaces/$NS/configmaps"
	tenant := h.ServiceAccount("default")
	neighbour, err := h.Cluster.ServiceAccount(h.Context(), h.NewNamespace("plain"), "default")
	h.Must(err)
	engine := h.Run(flowRule(h))

	h.Patch("Namespace/$NS", `metadata: {labels: {$GROUP/api-tier: standard}}`)
	flowAwaitClass(h, tenant, path, "tenant-$NS", "tenant-$NS")
	flowAwaitClass(h, neighbour, path, "service-accounts", "workload-low")
	h.Expect("PriorityLevelConfiguration/tenant-$NS", `spec: {limited: {nominalConcurrencyShares: 5, limitResponse: {queuing: {queueLengthLimit: 50}}}}`)
	h.AwaitCondition("FlowSchema/tenant-$NS", "Dangling", "False", "")
	h.NoWrites(engine.Restart)
	if writes := h.Requests().Writes().Resource("flowschemas", "prioritylevelconfigurations"); len(writes) != 2 {
		t.Errorf("want one write for each child, got %v", writes)
	}

	h.Patch("Namespace/$NS", `metadata: {labels: {$GROUP/api-tier: premium}}`)
	h.Await("PriorityLevelConfiguration/tenant-$NS", `spec: {limited: {nominalConcurrencyShares: 20}}`)
	h.Patch("Namespace/$NS", `metadata: {labels: {$GROUP/api-tier: null}}`)
	h.AwaitGone("FlowSchema/tenant-$NS")
	h.AwaitGone("PriorityLevelConfiguration/tenant-$NS")
	flowAwaitClass(h, tenant, path, "service-accounts", "workload-low")
}

func TestTenantFlowControlOnAnUnservedVersionNamesTheServedOne(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.NewEngine(flowRule(h, "flowcontrol.apiserver.k8s.io/v1", "flowcontrol.apiserver.k8s.io/v1alpha1"))
	engine.Launch()
	message := engine.AwaitState("tenant-flowcontrol", "Waiting").Message
	if !regexp.MustCompile(`\bv1\b`).MatchString(message) {
		t.Errorf("want the message to name v1, got %q", message)
	}
}

func TestChartFlowSchemasClassifyTheEnginesRequests(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Apply(h.Helm("template", "windvane", h.Path("charts/windvane"), "--set", "flowControl.enabled=true",
		"--show-only", "templates/flowcontrol.yaml").OK().Stdout)
	engine := h.ServiceAccount("windvane")
	flowAwaitClass(h, engine, "/apis/coordination.k8s.io/v1/namespaces/$NS/leases/any", "windvane.$NS.leases", "leader-election")
	flowAwaitClass(h, engine, "/api/v1/configmaps", "windvane.$NS", "windvane.$NS")
}

// The rate keeps a backlog in the busy namespace, whatever the speed of the machine.
func TestBacklogHoldsUpNoOtherNamespaceOrRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	quiet := h.NewNamespace("quiet")
	rule := func(name, kind, flow string) string {
		return harness.Rule(name, fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: %s, namespace: [$NS, $NS-quiet]}
flow: %s
actions:
  - name: child
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}`, kind, flow))
	}
	engine := h.NewEngine(rule("limited", "Widget", "{rate: 1/s}"), rule("free", "Gadget", "{shares: 1}"))
	engine.Flags = []string{"--workers", "1"}
	engine.Start()
	const backlog = 100
	for i := range backlog {
		h.Widget(fmt.Sprint("busy-", i), "")
	}
	h.Put("Widget.test.example/"+quiet+"/late", "")
	h.Put("Gadget/other", "")
	h.Await("ConfigMap/"+quiet+"/late", "")
	h.Await("ConfigMap/other", "")

	if made := len(h.List("ConfigMap", "")); made > backlog {
		t.Errorf("all %d were served first", backlog)
	}
}
