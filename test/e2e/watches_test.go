package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func TestWatchMakesUpForAGap(t *testing.T) {
	t.Parallel()
	pass := func(w http.ResponseWriter, r *http.Request, forward http.Handler) { forward.ServeHTTP(w, r) }
	for name, next := range map[string]harness.Fault{"resumed": pass, "expired": harness.Refuse(http.StatusGone)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			proxy, endpoint, far := h.UseProxy(), h.NewEndpoint(), h.NewNamespace("far")
			h.Widget("kept", "spec: {}")
			gone, old := h.Widget("gone", "spec: {}"), h.Widget("reborn", "spec: {}")
			// The children are in another namespace, so only the engine can remove them.
			h.Run(harness.WidgetRule("r", fmt.Sprintf(`
actions:
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: "${object.metadata.uid}"}}
hooks:
  added: [{name: added, http: {method: POST, url: "%s/added/${object.metadata.uid}"}}]
  deleted: [{name: deleted, http: {method: POST, url: "%[2]s/deleted/${object.metadata.uid}"}}]
`, far, endpoint.URL)))
			h.AwaitAtLeast("children", 3, func() int { return len(h.List("ConfigMap/"+far, "")) })
			h.Settle()

			proxy.HoldWatches()
			h.Delete("Widget/gone")
			h.Delete("Widget/reborn")
			reborn := h.Widget("reborn", "spec: {}")
			proxy.Inject(harness.Times(1, harness.On(http.MethodGet, "/widgets?",
				func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
					proxy.Heal()
					next(w, r, forward)
				})))
			proxy.Disconnect()

			h.AwaitNames("ConfigMap/"+far, "windvane.dev/instance", string(h.Get("Widget/kept").GetUID()),
				string(reborn.GetUID()))
			endpoint.AwaitCalls(3)
			h.Settle()
			var told []string
			for _, call := range endpoint.Calls() {
				told = append(told, call.URI)
			}
			want := []string{"/deleted/" + string(old.GetUID()), "/added/" + string(reborn.GetUID())}
			others := slices.DeleteFunc(slices.Clone(told), func(uri string) bool {
				return uri == "/deleted/"+string(gone.GetUID())
			})
			if len(told) != 3 || !slices.Equal(others, want) {
				t.Errorf("got %q, want one deletion and %q", told, want)
			}
		})
	}
}

func TestWatchOutlivesTheServerAndABrokenAggregatedAPI(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	h.Put("APIService/v1.broken.example", `
spec:
  group: broken.example
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: $NS, name: absent}`)
	h.AwaitCondition("APIService/v1.broken.example", "Available", "False", "")
	engine := h.Run(stampRule("r", "1"))
	expectStamping(h, "r", "1", 1)
	h.Windvane("trigger", "widget/a", "-n", "$NS").OK()
	h.Settle()
	child := h.Get("ConfigMap/r-a")

	h.Must(h.Cluster.Compact(h.Context()))
	h.Widget("b", "spec: {size: 1}")
	h.Await("ConfigMap/r-b", "")
	h.Settle()
	h.ExpectUntouched(child)
	engine.AwaitState("r", "Running")
}

func TestWatchWaitsForAKindThatComesAndGoes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.NewEngine(harness.Rule("late", `
watch: {apiVersion: $GROUP/v1, kind: Comet}
actions: [{name: config, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}}]`))
	engine.Start()
	for _, name := range []string{"first", "second"} {
		if status := engine.AwaitState("late", "Waiting"); !strings.Contains(status.Message, "Comet") {
			t.Errorf("the message names no kind: %+v", status)
		}
		// The engine logs nothing while it keeps polling discovery for the kind.
		looks := func() int {
			return len(h.Requests().Where(func(r controlplane.Request) bool {
				return strings.Contains(r.URI, h.Group+"/v1")
			}))
		}
		h.AwaitAtLeast("a look for the kind", looks()+1, looks)
		logged := engine.Log()
		h.AwaitAtLeast("more looks for the kind", looks()+2, looks)
		if more := strings.TrimPrefix(engine.Log(), logged); more != "" {
			t.Errorf("it logs while it waits:\n%s", more)
		}
		h.NewKind("Comet")
		engine.AwaitState("late", "Running")
		h.Put("Comet/"+name, "spec: {}")
		h.Await("ConfigMap/"+name, "")
		h.Delete("CustomResourceDefinition/comets.$GROUP")
		h.AwaitGone("CustomResourceDefinition/comets.$GROUP")
	}
}

func TestWatchThatIsDeniedHoldsUpOnlyItsRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	grant := func(kinds string) {
		h.Grant("engine", `{apiGroups: [""], resources: [secrets, configmaps, events], verbs: ["*"]}`,
			`{apiGroups: [test.example], resources: [`+kinds+`], verbs: [get, list, watch]}`)
	}
	grant("widgets")
	h.User = h.ServiceAccount("engine")
	h.Put("Gadget/a", "spec: {size: 1}")
	engine := h.NewEngine(stampRule("allowed", "1"), strings.Replace(stampRule("denied", "1"), "Widget", "Gadget", 1))
	engine.Start()
	message := engine.AwaitState("denied", "Forbidden").Message
	namesVerb := strings.Contains(message, "list") || strings.Contains(message, "watch")
	if !namesVerb || !strings.Contains(message, "gadgets") {
		t.Errorf("the message names no permission: %s", message)
	}
	engine.AwaitLog(logForbidden)
	expectStamping(h, "allowed", "1", 1)

	grant("widgets, gadgets")
	engine.AwaitState("denied", "Running")
	awaitStamp(h, "denied", "1")
}

func TestNoChangeIsLostWhileNamespacesAreUnknown(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.NewNamespace("team", "team: $NS")
	engine := h.Run(harness.Rule("sizes", `
watch: {apiVersion: test.example/v1, kind: Widget, namespaceSelector: {team: $NS}}
actions:
  - name: child
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {size: "${object.spec.size}"}
hooks:
  added: [{log: "hello ${object.metadata.name}"}]
`))
	h.Put("Widget/$NS-team/old", `spec: {size: 1}`)
	h.Await("ConfigMap/$NS-team/old", "")
	proxy.Inject(func(r *http.Request) harness.Fault {
		if strings.HasSuffix(r.URL.Path, "/namespaces") {
			return harness.Refuse(http.StatusServiceUnavailable)
		}
		return nil
	})
	proxy.Disconnect()
	engine.AwaitState("sizes", "Waiting")
	h.Patch("Widget/$NS-team/old", `spec: {size: 2}`)
	h.Put("Widget/$NS-team/new", `spec: {size: 3}`)
	h.Settle()
	proxy.Heal()
	h.Await("ConfigMap/$NS-team/old", `data: {size: "2"}`)
	h.Await("ConfigMap/$NS-team/new", `data: {size: "3"}`)
	engine.AwaitLog("hello new")
}
