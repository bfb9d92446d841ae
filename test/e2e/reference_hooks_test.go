package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// eventHooks is examples/event-hooks, watching $NS through a proxy and posting to a local endpoint.
type eventHooks struct {
	*harness.Test
	endpoint *harness.Endpoint
	proxy    *harness.Proxy
	engine   *harness.Engine
}

func newEventHooks(t *testing.T) *eventHooks {
	t.Parallel()
	h := suite.Test(t)
	return &eventHooks{Test: h, endpoint: h.NewEndpoint(), proxy: h.UseProxy()}
}

func (e *eventHooks) start() {
	e.engine = e.Run(referenceFile(e.Test, "event-hooks/rule.yaml",
		"namespace: inventory", "namespace: $NS", "https://hooks.example", e.endpoint.URL))
}

func (e *eventHooks) stock(apples int) {
	e.Put("ConfigMap/stock", fmt.Sprintf(`data: {apples: "%d"}`, apples))
}

// calls returns each call in a short form, such as "added 1" or "modified 1 2".
func (e *eventHooks) calls() []string {
	var calls []string
	for _, call := range e.endpoint.Calls() {
		var body struct{ Data, Previous struct{ Apples string } }
		e.Must(json.Unmarshal([]byte(call.Body), &body))
		calls = append(calls,
			strings.Join(strings.Fields(call.URI[1:]+" "+body.Previous.Apples+" "+body.Data.Apples), " "))
	}
	return calls
}

// await waits until tidy(calls) equals want, and asserts that it still does once the engine has settled.
func (e *eventHooks) await(tidy func([]string) []string, want ...string) {
	check := func() error {
		if got := tidy(e.calls()); !slices.Equal(got, want) {
			return fmt.Errorf("got the calls %q, want %q", got, want)
		}
		return nil
	}
	e.Eventually("the hooks", check)
	e.Settle()
	e.Must(check())
}

// missEvents disconnects the engine during act, and then forces a relist with 410 Gone, as after an etcd compaction.
func (e *eventHooks) missEvents(act func()) {
	lists := func(all controlplane.Requests) controlplane.Requests { return all.Verb("list").Resource("configmaps") }
	e.proxy.Inject(harness.On("", "/configmaps", harness.Drop))
	e.proxy.Disconnect()
	act()
	before := len(lists(e.Requests()))
	e.proxy.Inject(harness.OnWatch("configmaps", harness.Refuse(http.StatusGone)))
	e.AwaitRequests(before+1, lists)
	e.proxy.Heal()
}

func TestEventHooksFireOnceForEachEventInOrder(t *testing.T) {
	e := newEventHooks(t)
	elsewhere := e.NewNamespace("elsewhere")
	e.start()
	e.Put("ConfigMap/other", `data: {apples: "100"}`)
	e.Put("ConfigMap/"+elsewhere+"/stock", `data: {apples: "200"}`)
	e.Put("Secret/stock", `stringData: {apples: "300"}`)

	e.stock(0)
	want := []string{"added 0"}
	for i := range 20 {
		e.stock(i + 1)
		want = append(want, fmt.Sprint("modified ", i, " ", i+1))
	}
	e.Delete("ConfigMap/stock")
	e.stock(50)
	e.await(slices.Clone, append(want, "deleted 20", "added 50")...)
}

func TestEventHooksReportAFailedActionAndKeepTheOrder(t *testing.T) {
	e := newEventHooks(t)
	e.start()
	e.endpoint.Answer(http.StatusServiceUnavailable, "{}")
	e.stock(1)
	e.stock(2)
	e.Delete("ConfigMap/stock")
	e.endpoint.AwaitCalls(3)
	e.engine.AwaitLog("errored: ", "503")

	e.endpoint.Answer(http.StatusOK, "{}")
	e.await(slices.Compact, "added 1", "modified 1 2", "deleted 2")
	if lines := e.engine.LogLines("errored: "); len(lines) != 1 {
		t.Errorf("want errored once for one error, got %q", lines)
	}
}

func TestEventHooksReportAFailedWatch(t *testing.T) {
	e := newEventHooks(t)
	e.start()
	e.proxy.Inject(harness.On("", "/configmaps", harness.Refuse(http.StatusInternalServerError)))
	e.proxy.Disconnect()
	e.engine.AwaitLog("errored: ", "configmaps")

	e.proxy.Heal()
	e.stock(1)
	e.await(slices.Clone, "added 1")
}

func TestEventHooksReplayNothingAndLoseNoDeleteInAGap(t *testing.T) {
	e := newEventHooks(t)
	e.stock(1)
	e.start()
	e.missEvents(func() {})
	e.stock(2)
	e.await(slices.Clone, "modified 1 2")

	e.missEvents(func() {
		e.Delete("ConfigMap/stock")
		e.stock(3)
	})
	e.await(slices.Clone, "modified 1 2", "deleted 2", "added 3")

	e.missEvents(func() { e.Delete("ConfigMap/stock") })
	e.await(slices.Clone, "modified 1 2", "deleted 2", "added 3", "deleted 3")
}

func TestEventHooksEndWithTheirRule(t *testing.T) {
	e := newEventHooks(t)
	e.start()
	watches := func(all controlplane.Requests) controlplane.Requests { return all.Open().Resource("configmaps") }
	e.AwaitRequests(1, watches)
	e.stock(1)
	e.await(slices.Clone, "added 1")

	e.engine.RemoveFile("event-hooks.yaml")
	e.Eventually("the watch to end", func() error {
		if open := watches(e.Requests()); len(open) > 0 {
			return errors.New(open.String())
		}
		return nil
	})
	e.stock(2)
	e.await(slices.Clone, "added 1")
}
