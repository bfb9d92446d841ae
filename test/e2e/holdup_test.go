package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestEventsHoldUpNoPass(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	proxy.Inject(harness.On(http.MethodPost, "/events", harness.Refuse(http.StatusTooManyRequests)))
	h.Run(harness.WidgetRule("r", `
actions:
  - event: {reason: Seen, message: seen}
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.spec.child}"}}
`))
	h.Attempt("broken", "child: not_valid", "Failed", "not_valid")
	h.Reconcile("healthy", "child: valid")
	h.AwaitNames("Event", "")

	proxy.Heal()
	h.AwaitEvent(`{type: Warning, involvedObject: {name: broken}}`, "not_valid")
	h.AwaitEvent(`{reason: Seen, involvedObject: {name: healthy}}`, "seen")
}

func TestAnEventWaitsForItsPermission(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	grant := func(resources string) {
		h.Grant("engine", `{apiGroups: ["", test.example], resources: [`+resources+`], verbs: ["*"]}`)
	}
	grant("secrets, widgets, widgets/status")
	h.User = h.ServiceAccount("engine")
	proxy := h.UseProxy()
	// An identity that may not ask for access reviews learns of the missing permission all the same.
	proxy.Inject(harness.On(http.MethodPost, "/selfsubjectaccessreviews", harness.Refuse(http.StatusForbidden)))
	engine := h.Run(harness.WidgetRule("r", "actions: [{event: {reason: Seen, message: seen}}]"))
	h.Reconcile("a", "")
	if status := engine.AwaitState("r", "Forbidden"); !strings.Contains(status.Message, "create events") {
		t.Errorf("the message names no permission: %+v", status)
	}
	proxy.Heal()
	grant("secrets, widgets, widgets/status, events")
	h.AwaitEvent(`{reason: Seen}`, "seen")
	engine.AwaitState("r", "Running")
}

func TestARuleThatWaitsForANamespaceStallsNoSharedWatch(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	rule := func(name, filter string) string {
		return harness.Rule(name, fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: Gadget, selector: test=$NS%s}
hooks:
  added: [{log: "%s has seen ${object.metadata.name}"}]`, filter, name))
	}
	engine := h.Run(rule("slow", ", namespaceSelector: {team: $NS}"), rule("quick", ""))
	h.Settle()
	if watches := h.Requests().Open().Resource("gadgets"); len(watches) != 1 {
		t.Fatalf("want one shared watch, got %v", watches)
	}

	proxy.HoldWatches("namespaces")
	answer := make(chan struct{})
	var stalled atomic.Int32
	proxy.Inject(harness.On(http.MethodGet, h.Expand("/api/v1/namespaces/$NS-team"),
		func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			stalled.Add(1)
			select {
			case <-answer:
				forward.ServeHTTP(w, r)
			case <-r.Context().Done():
			}
		}))
	h.NewNamespace("team", "team: $NS")
	h.Put("Gadget/$NS-team/first", "metadata: {labels: {test: $NS}}")
	h.AwaitAtLeast("a read of the Namespace", 1, func() int { return int(stalled.Load()) })
	h.Put("Gadget/second", "metadata: {labels: {test: $NS}}")
	engine.AwaitLog("quick has seen second")

	// Had the read timed out before the other rule got its event, this hook would be lost.
	close(answer)
	proxy.Heal()
	engine.AwaitLog("slow has seen first")
}
