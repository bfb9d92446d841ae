package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func TestAGroupsWhenDecidesAllItsActions(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("r", `
actions:
  - name: net
    when: object.spec.exposed
    with:
      prefix: ${object.metadata.name}-net
    actions:
      - name: first
        apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${prefix}-1"}}
      - name: inner
        actions:
          - name: second
            apply:
              apiVersion: v1
              kind: ConfigMap
              metadata: {name: "${prefix}-2"}
              data: {after: "${actions.first.metadata.name}"}
status:
  after: ${actions.net.inner.second.data.after}`))
	h.Reconcile("a", "exposed: true")
	h.Expect("Widget/a", "status: {after: a-net-1}")
	h.Reconcile("a", "exposed: false")
	h.ExpectAbsent("ConfigMap/a-net-1", "ConfigMap/a-net-2")
	h.Windvane("explain", "widget/a", "--instance", "$INSTANCE", "-n", "$NS").
		Prints("net.inner.second (apply): skipped: net.when: object.spec.exposed")
}

// regionsRule takes each region through a first child, a wait, and a second child whose name has a version.
const regionsRule = `
actions:
  - name: regions
    forEach: object.spec.regions
    actions:
      - name: first
        apply:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: "${item.KEY}", labels: {of: r}}
          data: {"${item.key ?? 'k'}": v}
      - wait: "!item.blocked"
        message: ${item.KEY} is blocked
      - name: second
        apply:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: "${item.KEY}-${item.version}", labels: {of: r}}
          data: {first: "${actions.first.metadata.name}"}
status:
  regions: >-
    ${join(map(actions.regions, .item.KEY + ":" + .result.reason + ":" + (.second.metadata.name ?? "")), " ")}
  seconds: ${len(actions.regions.second)}`

func TestEachItemGoesThroughAGroupAlone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("r", strings.ReplaceAll(regionsRule, "KEY", "name")))
	h.Reconcile("w", `regions: [{name: a, version: 1}, {name: b, version: 1}, {name: c, version: 1},
		{name: d, version: 1}]`)
	children := h.AwaitNames("ConfigMap", "of", "a a-1 b b-1 c c-1 d d-1")
	h.Expect("ConfigMap/c-1", "data: {first: c}")

	// a waits, the server refuses the first child of b, c goes on, and d is gone.
	h.Attempt("w", `regions: [{name: a, version: 2, blocked: true}, {name: b, version: 2, key: "not valid"},
		{name: c, version: 2}]`, "Failed", "regions.first: item 1")
	h.AwaitNames("ConfigMap", "of", "a a-1 b b-1 c c-2")
	h.Await("Widget/w", `status: {regions: "a:Waiting:a-1 b:Failed:b-1 c:Reconciled:c-2", seconds: 3}`)

	h.Attempt("w", `regions: [{name: c, version: 2}, {name: b, version: 2}, {name: a, version: 2, blocked: true}]`,
		"Waiting", "a is blocked")
	h.AwaitNames("ConfigMap", "of", "a a-1 b b-2 c c-2")
	h.NoWrites(engine.Restart)
	h.ExpectKept(children[:3]...)

	h.Reconcile("w", "regions: [{name: a, version: 2}]")
	h.AwaitNames("ConfigMap", "of", "a a-2")
}

func TestAnItemWithoutANameKeepsItsChildrenThroughAnEdit(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("r", strings.ReplaceAll(regionsRule, "KEY", "zone")))
	h.Reconcile("w", "regions: [{zone: a, version: 1}, {zone: b, version: 1}]")
	children := h.AwaitNames("ConfigMap", "of", "a a-1 b b-1")
	h.Attempt("w", "regions: [{zone: a, version: 2, blocked: true}, {zone: b, version: 1}]", "Waiting")
	h.Settle()
	h.ExpectKept(children...)
	h.Reconcile("w", "regions: [{zone: a, version: 2}, {zone: b, version: 1}]")
	h.AwaitNames("ConfigMap", "of", "a a-2 b b-1")
}

func TestAnArgumentCannotWidenASelector(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("r", `
actions:
  - name: each
    forEach: object.spec.apps
    with:
      app: ${item.name}
      labels: {app: "${item.name}", tier: "${item.tier}"}
    actions:
      - name: policies
        forEach: [in, out]
        apply:
          apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: "${app}-${item}"}
          spec: {podSelector: {matchLabels: "${labels}"}}`))
	h.Attempt("w", "apps: [{name: a}, {name: b, tier: web}]", "Failed", "item.tier", "widen")
	h.AwaitNames("NetworkPolicy", "", "b-in b-out")
	h.Expect("NetworkPolicy/b-out", "spec: {podSelector: {matchLabels: {app: b, tier: web}}}")
}

func TestRequestsInAGroupAreSentOnceForEachItem(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	var refusesB atomic.Bool
	refusesB.Store(true)
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/b" && refusesB.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, `{"id": "id-%s"}`, r.URL.Path[1:])
	})
	engine := h.NewEngine(harness.WidgetRule("r", `
use: [lib]
actions:
  - {name: each, forEach: object.spec.names, include: lib.record, with: {name: "${item}"}}
finalizer:
  actions:
    - name: cleanUp
      forEach: actions.each.register
      actions:
        - {name: remove, http: {method: DELETE, url: "`+endpoint.URL+`/${item}"}}`))
	engine.WriteFile("lib.yaml", libraryOf("lib", `
actions:
  record:
    args: [name]
    actions:
      - {wait: 'name != object.spec.blocked'}
      - {name: token, http: {url: "`+endpoint.URL+`/token", save: response.json.id}}
      - {name: register, http: {method: POST, url: "`+endpoint.URL+`/${name}", key: "${name}", save: response.json.id}}
      - name: config
        apply:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: "${name}"}
          data: {id: "${actions.register}", token: "${actions.token}"}`))
	engine.Start()

	h.Attempt("w", "names: [a, b, c]", "Failed", "503")
	h.Await("ConfigMap/c", "data: {id: id-c, token: id-token}")
	h.ExpectAbsent("ConfigMap/b")
	refusesB.Store(false)
	h.Await("ConfigMap/b", "data: {id: id-b, token: id-token}")

	// An item that waits before its request keeps the receipt.
	h.Attempt("w", "blocked: a", "Waiting")
	engine.Restart()
	h.Reconcile("w", "blocked: null, names: [a, b]")
	h.Expect("ConfigMap/a", "data: {id: id-a}")
	h.Delete("Widget/w")
	h.AwaitGone("Widget/w")

	counts := map[string]int{}
	for _, call := range endpoint.Calls() {
		counts[call.String()]++
	}
	for _, call := range []string{"POST /a", "POST /c", "DELETE /id-a", "DELETE /id-b", "DELETE /id-c"} {
		if counts[call] != 1 {
			t.Errorf("want %s once, in %v", call, counts)
		}
	}
}

func TestAGroupInAHookIsTriedAgainForItsFailedItems(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	var failed atomic.Bool
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/open/a" && !failed.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	h.Run(harness.WidgetRule("r", `
hooks:
  added:
    - name: tell
      forEach: [a, b]
      actions:
        - {name: open, http: {method: POST, url: "`+endpoint.URL+`/open/${item}"}}
        - {name: close, http: {method: POST, url: "`+endpoint.URL+`/close/${item}"}}`))
	h.Widget("w", "spec: {}")
	endpoint.ExpectCalls("POST /open/a", "POST /open/b", "POST /close/b", "POST /open/a", "POST /close/a")
}

func TestADeleteBehindTheWaitOfAnItemIsHeld(t *testing.T) {
	t.Parallel()
	rule := func(last string) string {
		return harness.WidgetRule("r", `
actions:
  - name: each
    forEach: [a, b]
    actions:
      - wait: item == "a"
      - {when: 'item == "b"', `+last+`}`)
	}
	h, engine := heldSetUp(t, rule("log: hello"))
	h.AwaitResult("Widget/d", "Waiting")
	engine.WriteRule(rule("delete: object"))
	engine.AwaitState("r", "Held")
}

func TestAClusterThatIsDownHoldsUpNoOtherItem(t *testing.T) {
	p := newHubAndSpoke(t, suite.Isolated(t, controlplane.Options{NoControllers: true}))
	p.connect("far", "$NS")
	p.store("near", "kubeconfig", p.hub.ReadFile(p.hub.User.Kubeconfig), "$NS")
	engine := p.hub.Run(harness.WidgetRule("r", `
actions:
  - name: edge
    forEach: [far, near]
    actions:
      - name: first
        when: actions.second.data.stop == nil
        cluster: ${item}
        apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "v${object.spec.version}", labels: {of: r}}}
      - name: second
        cluster: ${item}
        apply:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: current, labels: {of: r}}
          data: {name: "${actions.first.metadata.name}"}
status:
  ok: ${map(actions.edge, .result.ok)}`))
	p.hub.Reconcile("w", "version: 1")
	p.spoke.AwaitNames("ConfigMap", "of", "current v1")

	p.proxy.Inject(harness.On("", "", harness.Drop))
	p.proxy.Disconnect()
	engine.Restart()
	p.hub.Widget("w", "spec: {version: 2}")
	p.hub.AwaitNames("ConfigMap", "of", "current v2")
	p.hub.Await("ConfigMap/current", "data: {name: v2}")
	p.hub.Await("Widget/w", "status: {ok: [false, true]}")

	p.proxy.Heal()
	p.spoke.AwaitNames("ConfigMap", "of", "current v2")
	p.hub.Await("Widget/w", "status: {ok: [true, true]}")
}
