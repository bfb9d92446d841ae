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

// flowAwaitClass waits until the API server classifies a user's GET into this FlowSchema and priority level.
func flowAwaitClass(h *harness.Test, user controlplane.Identity, path, schema, level string) {
	client, err := rest.HTTPClientFor(user.Config)
	h.Must(err)
	want := fmt.Sprint(h.Await("FlowSchema/"+schema, "").GetUID(), " ",
		h.Await("PriorityLevelConfiguration/"+level, "").GetUID())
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
	return referenceFile(h, "tenant-flowcontrol/rule.yaml",
		append(oldNew, "example.com/api-tier", "$GROUP/api-tier")...)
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
	h.Expect("PriorityLevelConfiguration/tenant-$NS",
		`spec: {limited: {nominalConcurrencyShares: 5, limitResponse: {queuing: {queueLengthLimit: 50}}}}`)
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
