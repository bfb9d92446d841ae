package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// reportingRule reports each event of Widgets and Gadgets in some namespaces. Its added hook also sends the time, so
// that a repeat has another body.
func reportingRule(endpoint *harness.Endpoint, namespaces string) string {
	return harness.Rule("reports", fmt.Sprintf(`
watch:
  - {apiVersion: test.example/v1, kind: Widget, namespace: %[2]s}
  - {apiVersion: test.example/v1, kind: Gadget, namespace: %[2]s}
hooks:
  added:
    - name: added
      http: {method: POST, url: "%[1]s/${object.metadata.name}/added", body: "${now()}"}
  modified:
    - name: modified
      http: {method: POST, url: "%[1]s/${object.metadata.name}/${old.spec.size}-${object.spec.size}"}
  deleted:
    - name: deleted
      http: {method: POST, url: "%[1]s/${object.metadata.name}/deleted"}
`, endpoint.URL, namespaces))
}

// expectReports waits until the calls after the first skip hold these events, in the given order for each object. It
// allows a repeat only under the same Idempotency-Key.
func expectReports(h *harness.Test, endpoint *harness.Endpoint, skip int, want ...string) {
	byObject := func(a, b string) int { return strings.Compare(strings.Split(a, "/")[1], strings.Split(b, "/")[1]) }
	slices.SortStableFunc(want, byObject)
	check := func() error {
		var got []string
		keys := map[string]bool{}
		for _, call := range endpoint.Calls()[skip:] {
			if !keys[call.Key()] {
				got = append(got, call.URI)
			}
			keys[call.Key()] = true
		}
		if slices.SortStableFunc(got, byObject); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	}
	h.Eventually("the hooks", check)
	h.Settle()
	h.Must(check())
}

func droppedHooks(engine *harness.Engine) int {
	return int(engine.Metrics().Sum("windvane_hooks_dropped_total"))
}

// The API server forgets old resourceVersions, so a checkpoint must move on even if no event comes and no process lives
// for long.
func TestACheckpointMovesOnThoughTheEngineKeepsRestarting(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(reportingRule(h.NewEndpoint(), "$NS"))
	storedVersion := func() string {
		text := h.Get("Lease/windvane.$INSTANCE").GetAnnotations()["windvane.dev/checkpoint"]
		return regexp.MustCompile(`"Widget[^{]*{"version":"\d+"`).FindString(text)
	}
	first := storedVersion()
	if first == "" {
		t.Fatal("the Lease has no checkpoint of Widgets")
	}
	h.Widget(h.NewNamespace("unwatched")+"/a", "spec: {size: 1}")
	h.Eventually("the checkpoint to move", func() error {
		engine.Restart()
		h.Settle()
		h.Settle()
		if storedVersion() == first {
			return fmt.Errorf("it is still %s", first)
		}
		return nil
	})
}

func TestHooksReplayWhatHappenedDuringDowntime(t *testing.T) {
	t.Parallel()
	for name, elect := range map[string]bool{"elected": true, "unelected": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			endpoint, other := h.NewEndpoint(), h.NewNamespace("other")
			h.Widget("early", "spec: {size: 1}")
			h.Widget("untouched", "spec: {size: 1}")
			engine := h.NewEngine(reportingRule(endpoint, "[$NS, "+other+"]"))
			engine.LeaderElect = elect
			engine.Start()
			engine.AwaitState("reports", "Running")
			h.Widget("before", "spec: {size: 1}")
			expectReports(h, endpoint, 0, "/before/added")

			engine.Stop()
			h.Patch("Widget/early", "spec: {size: 2}")
			h.Patch("Widget/early", "spec: {size: 3}")
			h.Widget("brief", "spec: {size: 1}")
			h.Patch("Widget/brief", "spec: {size: 2}")
			h.Delete("Widget/brief")
			h.Delete("Widget/before")
			h.Put("Gadget/"+other+"/far", "spec: {size: 1}")
			engine.Start()
			h.Patch("Widget/early", "spec: {size: 4}")
			expectReports(h, endpoint, 1, "/early/1-2", "/early/2-3", "/early/3-4",
				"/brief/added", "/brief/1-2", "/brief/deleted", "/before/deleted", "/far/added")

			h.NoWrites(func() {
				engine.Stop()
				engine.Start()
			})
			h.Widget("last", "")
			expectReports(h, endpoint, 9, "/last/added")
			if calls := endpoint.Calls(); len(calls) != 10 || droppedHooks(engine) != 0 {
				t.Errorf("%d hooks were dropped, and the calls are %v", droppedHooks(engine), calls)
			}
		})
	}
}

// An API server that has just started refuses every request until it has loaded its roles.
func TestHooksAreReplayedThoughTheCheckpointIsRefusedAtFirst(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy, endpoint := h.UseProxy(), h.NewEndpoint()
	engine := h.Run(reportingRule(endpoint, "$NS"))
	engine.Stop()
	h.Widget("missed", "")
	proxy.Inject(harness.Times(2, harness.On(http.MethodGet, "/leases/", harness.Refuse(http.StatusForbidden))))
	engine.Start()
	expectReports(h, endpoint, 0, "/missed/added")
}

func TestHooksRunThoughTheCheckpointIsRefusedForGood(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy, endpoint := h.UseProxy(), h.NewEndpoint()
	proxy.Inject(harness.On("", "/leases", harness.Refuse(http.StatusForbidden)))
	engine := h.Run(reportingRule(endpoint, "$NS"))
	engine.AwaitLog("cannot read the checkpoint")
	h.Widget("new", "")
	expectReports(h, endpoint, 0, "/new/added")
}

func TestHooksSurviveAKillRightAfterTheFirstStart(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	engine := h.Run(reportingRule(endpoint, "[$NS]"))
	engine.Kill()
	h.Widget("a", "")
	engine.Start()
	expectReports(h, endpoint, 0, "/a/added")
}

func TestAWaitingHookGoesToTheNextLeaderUnderItsKey(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Engine){
		"SIGTERM": (*harness.Engine).Stop,
		"kill":    (*harness.Engine).Kill,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			endpoint := h.NewEndpoint()
			endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasPrefix(r.URL.Path, "/stuck/") {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			})
			leader, standby := h.NewEngine(reportingRule(endpoint, "[$NS]")), h.NewEngine()
			leader.LeaderElect, standby.LeaderElect, standby.Rules = true, true, leader.Rules
			leader.Start()
			leader.AwaitState("reports", "Running")
			standby.Start()
			h.Widget("stuck", "spec: {size: 1}")
			h.Patch("Widget/stuck", "spec: {size: 2}")
			h.Widget("done", "")
			expectReports(h, endpoint, 0, "/stuck/added", "/done/added")
			// The second renewal from now is certain to have been prepared after the hook of "done" had finished.
			for range 2 {
				renewed := h.Field(leaseRef, "spec.renewTime")
				h.Eventually("a renewal", func() error {
					if h.Field(leaseRef, "spec.renewTime") == renewed {
						return fmt.Errorf("the last was at %s", renewed)
					}
					return nil
				})
			}

			end(leader)
			endpoint.Answer(http.StatusOK, "")
			h.Widget("between", "")
			expectReports(h, endpoint, 0, "/stuck/added", "/stuck/1-2", "/done/added", "/between/added")
			calls := endpoint.Calls()
			if done := slices.DeleteFunc(calls, func(c harness.Call) bool { return c.URI != "/done/added" }); len(done) != 1 {
				t.Errorf("a hook that had finished ran %d times", len(done))
			}
		})
	}
}

func TestAStandbyThatLagsRepeatsNoHook(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint, proxy := h.NewEndpoint(), h.NewProxy()
	leader, standby := h.NewEngine(reportingRule(endpoint, "[$NS]")), h.NewEngine()
	leader.LeaderElect, standby.LeaderElect, standby.Rules, standby.User = true, true, leader.Rules, proxy.User
	leader.Start()
	leader.AwaitState("reports", "Running")
	standby.Start()
	proxy.HoldWatches("widgets")
	h.Widget("first", "")
	endpoint.AwaitCalls(1)
	leader.Stop()
	standby.AwaitLog("started")
	h.Widget("second", "")
	proxy.Heal()
	expectReports(h, endpoint, 1, "/second/added")
}

func TestEventsThatTheServerHasForgottenAreReported(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	endpoint := h.NewEndpoint()
	h.Widget("early", "spec: {size: 1}")
	h.Widget("doomed", "")
	engine := h.Run(reportingRule(endpoint, "[$NS]"))

	// A restart of the API server forgets the events, but etcd still has the state before them.
	engine.Stop()
	h.Patch("Widget/early", "spec: {size: 2}")
	h.Patch("Widget/early", "spec: {size: 3}")
	h.Delete("Widget/doomed")
	h.Widget("new", "")
	h.Must(h.Cluster.RestartAPIServer(h.Context()))
	engine.Start()
	expectReports(h, endpoint, 0, "/early/1-3", "/doomed/deleted", "/new/added")
	engine.AwaitLog("cannot be replayed", "net change")

	// After a compaction, only an object's creationTimestamp tells that it is new.
	engine.Stop()
	h.Patch("Widget/early", "spec: {size: 4}")
	h.Must(h.Cluster.Compact(h.Context()))
	h.Widget("newer", "")
	h.Must(h.Cluster.Compact(h.Context()))
	engine.Start()
	engine.AwaitLog("cannot be replayed", "objects that are new")
	h.Patch("Widget/early", "spec: {size: 5}")
	expectReports(h, endpoint, 3, "/newer/added", "/early/4-5")
	if droppedHooks(engine) == 0 {
		t.Error("the gap is not counted")
	}

	// A running engine whose watch expires may have missed an object that came and went.
	h.Must(h.Cluster.Compact(h.Context()))
	engine.AwaitLog("had to list again")
}

func TestWhatDoesNotFitTheBacklogIsReplayedInOrder(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/large" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	h.Put("ConfigMap/large", fmt.Sprintf(`data: {"n": "0", text: %s}`, strings.Repeat("x", 900_000)))
	h.Put("ConfigMap/small", `data: {"n": "0"}`)
	engine := h.Run(harness.Rule("flooded", `
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS}
hooks:
  modified:
    - name: call
      http: {method: POST, url: "`+endpoint.URL+`/${object.metadata.name}", body: "${old.data.n}>${object.data.n}"}
`))
	var want []string
	for n := 1; n <= 20; n++ {
		h.Patch("ConfigMap/large", fmt.Sprintf(`data: {"n": "%d"}`, n))
		want = append(want, fmt.Sprint(n-1, ">", n))
	}
	bodies := func(uri string) (all []string) {
		for _, call := range endpoint.Calls() {
			if call.URI == uri {
				all = append(all, call.Body)
			}
		}
		return slices.Compact(all)
	}
	h.Patch("ConfigMap/small", `data: {"n": "1"}`)
	h.AwaitAtLeast("the hook of another object", 1, func() int { return len(bodies("/small")) })

	watches := len(h.Requests().Verb("watch").Resource("configmaps"))
	endpoint.Answer(http.StatusOK, "")
	h.AwaitAtLeast("the hooks", len(want), func() int { return len(bodies("/large")) })
	h.Settle()
	if got := bodies("/large"); !slices.Equal(got, want) || len(bodies("/small")) != 1 || droppedHooks(engine) != 0 {
		t.Errorf("%d hooks were dropped, and these were sent: %v", droppedHooks(engine), got)
	}
	if len(h.Requests().Verb("watch").Resource("configmaps")) == watches {
		t.Error("nothing was replayed, so the backlog held every event")
	}
}

// Each process lives for less than the period, so only a rhythm that outlasts it can give a tick.
func TestEveryKeepsItsRhythmAcrossRestarts(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Widget("a", "")
	engine := h.Run(harness.Rule("poll", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
every: 5s
hooks:
  generic: [{name: tick, http: {method: POST, url: "`+endpoint.URL+`"}}]
`))
	h.Eventually("two ticks", func() error {
		h.Settle()
		engine.Stop()
		engine.Start()
		if calls := endpoint.Calls(); len(calls) < 2 {
			return fmt.Errorf("got %v", calls)
		}
		return nil
	})
	if calls := endpoint.Calls(); calls[0].Key() == calls[1].Key() {
		t.Error("a restart has repeated a tick")
	}
}

func TestAReplaySelectsByTheLabelsOfANamespaceThatIsGone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	chosen, other := h.NewNamespace("chosen", "replay: "+h.Namespace), h.NewNamespace("other")
	h.Put("Secret/"+chosen+"/chosen", "")
	h.Put("Secret/"+other+"/other", "")
	engine := h.Run(harness.Rule("reports", `
watch: {apiVersion: v1, kind: Secret, namespaceSelector: replay=$NS}
hooks:
  deleted: [{name: deleted, http: {method: POST, url: "`+endpoint.URL+`/${object.metadata.name}/deleted"}}]
`))
	engine.Stop()
	h.Delete("Namespace/" + other)
	h.Delete("Namespace/" + chosen)
	h.AwaitGone("Namespace/" + other)
	h.AwaitGone("Namespace/" + chosen)
	engine.Start()
	expectReports(h, endpoint, 0, "/chosen/deleted")
}
