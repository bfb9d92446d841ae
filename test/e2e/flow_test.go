package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

func flowWidgets(h *harness.Test, namespace string, count int) {
	for i := range count {
		h.Widget(fmt.Sprint(namespace, "/w", i), "spec: {size: 1}")
	}
}

func flowAwaitChildren(h *harness.Test, count int) {
	h.AwaitAtLeast("children", count, func() int { return len(h.List("ConfigMap", "windvane.dev/instance")) })
}

func TestFlowRateSpacesThePassesThatWrite(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(stampRule("r", "1") + "  flow: {rate: 1/s}\n")
	start := time.Now()
	flowWidgets(h, "$NS", 6)
	flowAwaitChildren(h, 6)
	h.Settle()
	writes := h.Requests().Writes().Resource("configmaps")
	if len(writes) != 6 || writes[5].Time.Sub(start) < 5*time.Second {
		t.Errorf("want six writes a second apart, got %v", writes)
	}

	// Passes that write nothing do not count against the rate limit, and each rule has its own limit.
	engine.Load(stampRule("r", "1") + "  flow: {rate: 1/h}\n")
	h.NoWrites(engine.Restart)
	expectStamping(h, "r", "1", 1)
	h.Widget("b", "spec: {size: 1}")
	engine.Load(stampRule("other", "1"))
	h.Await("ConfigMap/other-b", "")
	h.Settle()
	h.ExpectAbsent("ConfigMap/r-b")
}

func TestFlowHonoursRetryAfter(t *testing.T) {
	t.Parallel()
	// The engine creates a ConfigMap with POST, and a LimitRange with server-side apply.
	for _, kind := range []string{"ConfigMap", "LimitRange"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			testRetryAfter(t, kind)
		})
	}
}

func testRetryAfter(t *testing.T, kind string) {
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.Run(harness.WidgetRule("r",
		"actions: [{name: child, apply: {apiVersion: v1, kind: "+kind+", metadata: {name: a}}}]"))
	var tries []time.Time
	proxy.Inject(func(r *http.Request) harness.Fault {
		if r.Method == http.MethodGet || !strings.Contains(r.URL.Path, "/"+strings.ToLower(kind)+"s") {
			return nil
		}
		tries = append(tries, time.Now())
		if len(tries) > 3 {
			return nil
		}
		return harness.Refuse(http.StatusTooManyRequests)
	})
	h.Reconcile("a", "")
	proxy.Heal()
	h.Settle()
	if events := h.List("Event", ""); len(tries) != 4 || len(events) > 0 {
		t.Fatalf("want 3 refused tries, 1 more and no Event; got %d and %v", len(tries), events)
	}
	for i := range 3 {
		if pause := tries[i+1].Sub(tries[i]); pause < time.Second {
			t.Errorf("it came back after %s, though the server said 1s", pause)
		}
	}
}

func TestFlowAStuckNamespaceOrRuleHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	endpoint := h.NewEndpoint()
	endpoint.Stall()
	noisy := h.NewNamespace("noisy")
	flowWidgets(h, noisy, 50)
	proxy.Inject(harness.On(http.MethodPost, "/namespaces/"+noisy+"/configmaps", harness.Stall))
	engine := h.NewEngine(
		strings.Replace(stampRule("r", "1"), "namespace: $NS", "namespace: [$NS, "+noisy+"]", 1),
		harness.Rule("slow", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: `+noisy+`}
actions: [{name: call, http: {method: GET, url: "`+endpoint.URL+`/${object.metadata.name}", timeout: 5m}}]`))
	engine.Flags = []string{"--workers=2"}
	engine.Start()
	endpoint.AwaitCalls(1)
	h.AwaitAtLeast("a backlog", 40, func() int { return int(engine.Metrics().Sum("windvane_queue_depth", "rule=r")) })
	expectStamping(h, "r", "1", 1)
	if depth := engine.Metrics().Sum("windvane_queue_depth", "rule=r"); depth < 40 {
		t.Errorf("it waited until the backlog was %v", depth)
	}
}

// manyChildrenRule gives each Widget a number of ConfigMaps.
func manyChildrenRule(count int) string {
	return harness.WidgetRule("r", fmt.Sprintf(`
actions:
  - name: config
    forEach: 1..%d
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-${item}"}}
`, count))
}

func TestFlowLosesNeitherLeaseNorWorkToATightPriorityLevel(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	h.Throttle("{type: Queue, queuing: {queues: 1, handSize: 1, queueLengthLimit: 50}}")
	flowWidgets(h, "$NS", 100)
	engine := h.NewEngine(manyChildrenRule(20))
	engine.LeaderElect = true
	engine.Start()
	holder := h.Await(leaseRef, "")
	// The throttled API server is slow, so each batch of children gets its own timeout.
	for count := 200; count <= 2000; count += 200 {
		h.AwaitAtLeast("children", count, func() int {
			return int(engine.Metrics().Sum("windvane_writes_total", "verb=created"))
		})
	}
	for i := range 100 {
		h.AwaitResult(fmt.Sprint("Widget/w", i), "Reconciled")
	}
	flowAwaitChildren(h, 2000)
	h.Expect(leaseRef, fmt.Sprintf("spec: {acquireTime: %q}", objects.Field(holder, "spec.acquireTime")))
	refused := h.Requests().Where(func(r controlplane.Request) bool { return r.Code == http.StatusTooManyRequests })
	if len(refused) == 0 || !engine.Running() {
		t.Errorf("%d requests were refused, and running is %v", len(refused), engine.Running())
	}
}

// The rate limit keeps a backlog in the busy namespace, however fast the machine is.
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
