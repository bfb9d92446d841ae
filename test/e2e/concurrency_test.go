package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// distantRoundTrip is long, so that the time which a busy test machine adds to a request is small beside it.
const distantRoundTrip = 400 * time.Millisecond

const requestLimit = "windvane_request_limit"

// mostWorkersUntil samples an engine until it has created count children. It returns the most workers that were active,
// and the highest limit of a cluster.
func mostWorkersUntil(h *harness.Test, engine *harness.Engine, count int, cluster string) (workers, limit float64) {
	h.AwaitAtLeast("children", count, func() int {
		metrics := engine.Metrics()
		workers = max(workers, metrics.Sum("windvane_active_workers"))
		limit = max(limit, metrics.Sum(requestLimit, "cluster="+cluster))
		return int(metrics.Sum("windvane_writes_total", "verb=created"))
	})
	return workers, limit
}

func TestADistantServerGetsMoreWorkers(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.UseLink(distantRoundTrip)
	flowWidgets(h, "$NS", 300)
	engine := h.NewEngine(stampRule("r", "1"))
	engine.Start()
	if workers, limit := mostWorkersUntil(h, engine, 300, ""); workers <= 32 || workers > 128 || limit <= 16 {
		t.Errorf("there were %v workers, and the limit was %v", workers, limit)
	}
}

func TestADistantRemoteClusterHasARequestLimitOfItsOwn(t *testing.T) {
	p := newHubAndSpoke(t, suite.Test(t))
	p.store("far", "kubeconfig", p.hub.ReadFile(p.spoke.NewLink(distantRoundTrip).User.Kubeconfig), "$NS")
	flowWidgets(p.hub, "$NS", 300)
	engine := p.hub.NewEngine(strings.Replace(stampRule("r", "1"), "apply:", "cluster: far\n      apply:", 1))
	engine.Start()
	workers, limit := mostWorkersUntil(p.hub, engine, 300, "far")
	if local := engine.Metrics().Sum(requestLimit, "cluster="); workers <= 32 || limit <= 16 || local != 16 {
		t.Errorf("there were %v workers; the limit was %v, and the local one is %v", workers, limit, local)
	}
}

func TestADistantServerGetsNoMoreWorkersThanStated(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.UseLink(distantRoundTrip)
	flowWidgets(h, "$NS", 100)
	engine := h.NewEngine(stampRule("r", "1"))
	engine.Flags = []string{"--workers=16"}
	engine.Start()
	if workers, _ := mostWorkersUntil(h, engine, 100, ""); workers != 16 {
		t.Errorf("there were %v workers", workers)
	}
}

func TestADistantServerGetsNoMoreWorkersForARuleThatCallsAnEndpoint(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.UseLink(distantRoundTrip)
	endpoint := h.NewEndpoint()
	flowWidgets(h, "$NS", 100)
	engine := h.NewEngine(stampRule("r", "1") + `    - {name: call, http: {method: GET, url: "` + endpoint.URL + `"}}`)
	engine.Start()
	if workers, _ := mostWorkersUntil(h, engine, 100, ""); workers != 16 {
		t.Errorf("there were %v workers", workers)
	}
	endpoint.AwaitCalls(100)
}

func TestASlowServerThatIsNearGetsNoHigherLimit(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.UseProxy().Inject(harness.On(http.MethodPost, "/configmaps",
		func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			time.Sleep(distantRoundTrip)
			forward.ServeHTTP(w, r)
		}))
	flowWidgets(h, "$NS", 80)
	if _, limit := mostWorkersUntil(h, h.Run(stampRule("r", "1")), 80, ""); limit != 16 {
		t.Errorf("the limit is %v", limit)
	}
}

func TestATightPriorityLevelRefusesFewRequestsTwice(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	h.Throttle("{type: Reject}")
	flowWidgets(h, "$NS", 16)
	h.Run(manyChildrenRule(16))
	// All the children are sent at once, so most are refused. Their retries then take turns.
	const children = 16 * 16
	flowAwaitChildren(h, children)
	refused := h.Requests().Where(func(r controlplane.Request) bool { return r.Code == http.StatusTooManyRequests })
	if len(refused) == 0 || len(refused) > children+children/8 {
		t.Errorf("%d requests were refused for %d children", len(refused), children)
	}
}

func TestListsFromADistantServerAreCompressedUnlessTheKubeconfigSaysNo(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const widgets, size = 20, 50_000
	for i := range widgets {
		h.Widget(fmt.Sprint("w", i), "spec: {size: 1, text: "+strings.Repeat("x", size)+"}")
	}
	received := func(rule string) int64 {
		link := h.NewLink(harness.Far)
		engine := h.NewEngine(stampRule(rule, "1"))
		engine.User, engine.Instance = link.User, h.Instance+"-"+rule
		engine.Start()
		defer engine.Stop()
		for i := range widgets {
			h.Await(fmt.Sprint("ConfigMap/", rule, "-w", i), `data: {size: "1"}`)
		}
		return link.BytesToClient()
	}
	compressed := received("a")
	h.DisableCompression()
	if plain := received("b"); plain < widgets*size || compressed > plain/2 {
		t.Errorf("the engine received %d bytes, and %d with disable-compression", compressed, plain)
	}
}
