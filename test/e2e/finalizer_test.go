package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

func TestFinalizerRunsItsActionsThenReclaimsInReverse(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("doomed", `metadata: {finalizers: [test.example/slow]}`)
	h.Delete("Widget/doomed")
	doomed := h.Get("Widget/doomed")
	endpoint := h.NewEndpoint()
	release := endpoint.Hold()
	engine := h.Run(harness.WidgetRule("tidy", `
actions:
  - name: announce
    http: {method: PUT, url: "`+endpoint.URL+`", timeout: 10m}
  - name: first
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {double: "${object.spec.size * 2}"}}
  - name: second
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: second}}
finalizer:
  actions:
    - name: backup
      create: {apiVersion: test.example/v1, kind: Gadget, metadata: {name: backup}}
    - wait: actions.backup.status.done
      message: the backup is running
    - name: goodbye
      http: {method: DELETE, url: "`+endpoint.URL+`"}
`))
	h.Widget("a", `spec: {size: 1}`)
	endpoint.AwaitCalls(1)
	h.Expect("Widget/a", `metadata: {finalizers: [tidy.$INSTANCE.windvane.dev/finalizer]}`)
	release()
	h.AwaitResult("Widget/a", "Reconciled")
	first := h.Get("ConfigMap/first")
	second := h.Patch("ConfigMap/second", `metadata: {finalizers: [test.example/slow]}`)

	// The actions now fail to render. Deleting the children must not depend on rendering them.
	h.Attempt("a", "size: null", "Failed")
	h.Delete("Widget/a")
	h.AwaitResult("Widget/a", "Finalizing", "the backup is running")
	backup := h.Get("Gadget/backup")
	h.NoWrites(engine.Restart)
	h.ExpectKept(first, second, backup)

	h.SetStatus("Gadget/backup", `done: true`)
	h.AwaitDeleting("ConfigMap/second")
	h.NoWrites(engine.Restart)
	h.ExpectKept(first)
	h.ExpectAbsent("Gadget/backup")
	h.AwaitDeleting("Widget/a")

	h.Patch("ConfigMap/second", `metadata: {finalizers: null}`)
	h.AwaitGone("Widget/a")
	h.ExpectAbsent("ConfigMap/first", "Gadget/backup")
	endpoint.ExpectCalls("PUT /", "DELETE /")
	h.ExpectUntouched(doomed)
}

func TestFinalizerRunsWhenAnObjectStopsMatching(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.NewNamespace("team", "team: $NS")
	engine := h.Run(harness.Rule("member", `
watch:
  - {apiVersion: test.example/v1, kind: Widget, namespace: $NS, selector: member}
  - {apiVersion: test.example/v1, kind: Gadget, namespaceSelector: {team: $NS}}
match: '!object.spec.retired'
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}", namespace: $NS}}
finalizer:
  name: test.example/member
  actions:
    - name: leave
      http: {method: DELETE, url: "`+endpoint.URL+`/${object.metadata.name}"}
`))
	const held = `metadata: {finalizers: [test.example/member]}`
	const free = `metadata: {finalizers: null, annotations: null}`
	exits := []struct{ name, ref, edited, patch string }{
		{"a", "Widget/a", "Widget/a", `spec: {retired: true}`},
		{"b", "Widget/b", "Widget/b", `metadata: {labels: null}`},
		{"c", "Gadget/$NS-team/c", "Namespace/$NS-team", `metadata: {labels: {team: null}}`},
	}
	var left []string
	for _, down := range []bool{false, true} {
		for _, exit := range exits {
			h.Patch("Namespace/$NS-team", `metadata: {labels: {team: $NS}}`)
			h.Put(exit.ref, `{metadata: {labels: {member: "true"}}, spec: {retired: false}}`)
			h.Await("ConfigMap/"+exit.name, "")
			h.Expect(exit.ref, held)
			if down {
				engine.Kill()
			}
			h.Patch(exit.edited, exit.patch)
			if down {
				engine.Start()
			}
			h.Await(exit.ref, free)
			h.ExpectAbsent("ConfigMap/" + exit.name)
			left = append(left, "DELETE /"+exit.name)
			endpoint.ExpectCalls(left...)
		}
		h.Delete("Gadget/$NS-team/c")
	}
}

func TestFinalizerTimesOut(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("stuck", `
match: '!object.spec.retired'
finalizer:
  timeout: 3s
  actions: [{wait: object.spec.never}]
`))
	h.Reconcile("deleted", "")
	h.Reconcile("retired", "")
	// The API server's timestamps have a resolution of one second.
	start := time.Now().Truncate(time.Second)
	h.Delete("Widget/deleted")
	h.Patch("Widget/retired", `spec: {retired: true}`)
	h.AwaitGone("Widget/deleted")
	if after := time.Since(start); after < 3*time.Second {
		t.Errorf("the finalizer came off after %s", after)
	}
	h.Await("Widget/retired", `metadata: {finalizers: null}`)
	for _, name := range []string{"deleted", "retired"} {
		h.AwaitEvent(`{type: Warning, involvedObject: {name: `+name+`}}`, "3s")
	}
}

func TestFinalizerTimesOutInANamespaceThatIsBeingDeleted(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	// Only a RuleTest can move the engine's clock.
	h.WriteFile("stuck.yaml", harness.Rule("stuck", `
watch: {apiVersion: v1, kind: ConfigMap, name: held}
finalizer:
  actions: [{wait: object.data.never != nil}]
`)+`---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: stuck}
spec:
  steps:
    - give: {ConfigMap $NS-stays/held: {}, ConfigMap $NS-goes/held: {}}
    - delete: [ConfigMap $NS-stays/held, Namespace $NS-goes]
      expect:
        ConfigMap $NS-goes/held: {metadata: {deletionTimestamp: (present)}}
    - advance: 2m
      expect: {ConfigMap $NS-goes/held: (present)}
    - advance: 4m
      errors: [gave up finalizing after 5m]
      expect: {ConfigMap $NS-goes/held: (absent), ConfigMap $NS-stays/held: (present)}
`)
	h.Windvane("test", "stuck.yaml", "--live", "-n", "$NS").OK()
}

func TestFinalizingIsCalledOffWhenAnObjectMatchesAgain(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Run(harness.WidgetRule("wavering", `
match: '!object.spec.retired'
actions:
  - name: join
    http: {method: PUT, url: "`+endpoint.URL+`"}
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: child}}
finalizer:
  actions:
    - name: leave
      http: {method: DELETE, url: "`+endpoint.URL+`"}
    - name: backup
      create: {apiVersion: v1, kind: ConfigMap, metadata: {name: backup}}
    - wait: object.spec.done
`))
	h.Reconcile("a", "")
	child := h.Get("ConfigMap/child")
	h.Attempt("a", "retired: true", "Finalizing")
	h.Reconcile("a", "retired: false")
	h.ExpectKept(child)
	h.ExpectAbsent("ConfigMap/backup")

	h.Patch("Widget/a", `spec: {done: true}`)
	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	endpoint.ExpectCalls("PUT /", "DELETE /", "PUT /", "DELETE /")
}

func TestFinalizerStaysWhileADeleteIsDenied(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	engine := h.Run(harness.WidgetRule("denied", `
finalizer: {}
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: child}}
`))
	h.Reconcile("a", "")
	child := h.Get("ConfigMap/child")
	proxy.Inject(harness.On(http.MethodDelete, "/configmaps/", harness.Refuse(http.StatusForbidden)))
	h.Delete("Widget/a")
	h.Await("Widget/a", `status: {conditions: [{status: "False"}]}`)
	engine.AwaitLog("injected fault")
	h.Settle()
	h.AwaitDeleting("Widget/a")
	h.ExpectKept(child)

	proxy.Heal()
	h.AwaitGone("Widget/a")
	h.ExpectAbsent("ConfigMap/child")
}

func TestFinalizerEndsWithoutItsLookUpsOrNamespace(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.NewNamespace("team")
	h.Run(harness.Rule("dependent", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: [$NS, $NS-team]}
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
actions:
  - name: near
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: near}, data: "${related.settings.data}"}
  - name: far
    apply: {apiVersion: test.example/v1, kind: ClusterWidget, metadata: {name: "${object.metadata.namespace}"}}
finalizer:
  actions:
    - name: backup
      create: {apiVersion: v1, kind: ConfigMap, metadata: {name: backup}}
    - event: {reason: Leaving, message: goodbye}
    - name: leave
      http: {method: DELETE, url: "`+endpoint.URL+`/${object.metadata.name}/${related.settings.data.zone ?? 'none'}"}
`))
	for _, place := range []string{"$NS", "$NS-team"} {
		h.Put("ConfigMap/"+place+"/settings", `data: {zone: east}`)
		h.Put("Widget/"+place+"/a", "")
		h.Await("ClusterWidget/"+place, "")
	}
	h.Delete("ConfigMap/settings")
	h.Settle()
	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	endpoint.ExpectCalls("DELETE /a/none")

	h.Delete("Namespace/$NS-team")
	h.AwaitGone("Namespace/$NS-team")
	h.ExpectAbsent("ClusterWidget/$NS", "ClusterWidget/$NS-team")
	endpoint.AwaitCalls(2)
}

func TestFinalizerRemovedAlongsideAnotherPutsNoneBack(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.Run(harness.WidgetRule("polite", "match: '!object.spec.retired'\nfinalizer: {}"))
	h.Widget("a", `metadata: {finalizers: [test.example/other, test.example/last]}`)
	h.AwaitResult("Widget/a", "Reconciled")

	// Another controller removes its finalizer just before the engine's patch arrives.
	proxy.Inject(harness.On(http.MethodPatch, "/widgets/a?",
		func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if body, err := io.ReadAll(r.Body); err == nil {
				if bytes.Contains(body, []byte(`"finalizers"`)) {
					_, _ = h.Client.Patch(r.Context(), "Widget/a", `
- {op: test, path: /metadata/finalizers/0, value: test.example/other}
- {op: remove, path: /metadata/finalizers/0}`)
				}
				r.Body = io.NopCloser(bytes.NewReader(body))
				forward.ServeHTTP(w, r)
			}
		}))
	h.Patch("Widget/a", `spec: {retired: true}`)
	h.Await("Widget/a", `metadata: {finalizers: [test.example/last]}`)
}

func TestFinalizersOfARemovedRuleAreReleased(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	rule := func(name string) string {
		return harness.RuleFor(name, fmt.Sprintf(`
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}
finalizer:
  actions: [{name: leave, http: {method: DELETE, url: %q}}]
`, name, endpoint.URL))
	}
	engine := h.Run(rule("down"), rule("up"), rule("back"))
	for _, name := range []string{"down", "up", "back"} {
		h.Reconcile(name, "")
	}
	children := h.List("ConfigMap", "")

	engine.Kill()
	engine.RemoveFile("down.yaml")
	engine.RemoveFile("back.yaml")
	engine.Start()
	// The ledger may store the time in whole seconds.
	removed := time.Now().Truncate(time.Second)
	engine.RemoveFile("up.yaml")
	engine.AwaitState("back", "Removed")
	engine.WriteRule(rule("back"))
	h.Await("Widget/up", `metadata: {finalizers: null}`)
	if after := time.Since(removed); after < 30*time.Second {
		t.Errorf("the rule had only %s to come back", after)
	}
	h.Await("Widget/down", `metadata: {finalizers: null}`)
	h.Expect("Widget/back", `metadata: {finalizers: [back.$INSTANCE.windvane.dev/finalizer]}`)
	h.ExpectKept(children...)
	endpoint.ExpectCalls()
}

func TestFinalizerThatARuleRenamesOrDropsComesOff(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const child = "\nactions: [{name: child, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: child}}}]"
	engine := h.Run(harness.WidgetRule("edited", "finalizer: {}"+child))
	h.Reconcile("a", "")
	kept := h.Get("ConfigMap/child")
	engine.Load(harness.WidgetRule("edited", "finalizer: {name: test.example/named}"+child))
	h.Await("Widget/a", `metadata: {finalizers: [test.example/named]}`)
	engine.Kill()
	engine.WriteRule(harness.WidgetRule("edited", child))
	engine.Start()
	h.Await("Widget/a", `metadata: {finalizers: null}`)
	h.ExpectKept(kept)
}

func TestAKindThatWasNeverWrittenHoldsUpNoFinalizer(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	proxy.Inject(harness.On("GET", "/gadgets", harness.Refuse(http.StatusServiceUnavailable)))
	h.Run(harness.WidgetRule("work", `
finalizer: {}
actions:
  - {name: items, forEach: object.spec.items, apply: "${item}", kinds: any}
`))
	h.Reconcile("good", `items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: good}}]`)
	h.Attempt("bad", `items: [{apiVersion: test.example/v1, kind: Gadget, metadata: {name: bad}}]`, "Waiting")
	h.Delete("Widget/good")
	h.Delete("Widget/bad")
	h.AwaitGone("Widget/good")
	h.AwaitGone("Widget/bad")
}

func TestAFinalizerCanPoll(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusOK, `{"gone": false}`)
	h.Run(harness.WidgetRule("poll", `
every: 1s
finalizer:
  actions:
    - {name: record, http: {url: "`+endpoint.URL+`", save: response.json}}
    - wait: actions.record.gone
`))
	h.Reconcile("a", "")
	h.Delete("Widget/a")
	h.AwaitResult("Widget/a", "Finalizing")
	h.Settle()
	endpoint.Answer(http.StatusOK, `{"gone": true}`)
	h.AwaitGone("Widget/a")
}

// The response with the record's ID was lost. Repeating the request needs a related object from a cluster that is
// temporarily unreachable.
func TestFinalizerWaitsUntilItCanRepeatAPendingRequest(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint, proxy := h.NewEndpoint(), h.NewProxy()
	pair := &hubAndSpoke{hub: h, spoke: h, proxy: proxy}
	pair.connect("spoke", "")
	h.Put("ConfigMap/account", `data: {name: a}`)
	endpoint.Stall()
	engine := h.Run(harness.WidgetRule("register", `
related:
  account: {apiVersion: v1, kind: ConfigMap, name: account, cluster: spoke}
actions:
  - name: record
    http:
      method: POST
      url: `+endpoint.URL+`/records
      headers: {Account: "${related.account.data.name}"}
      key: ${object.metadata.uid}
      save: response.json.id
finalizer:
  actions:
    - name: unregister
      when: actions.record != nil
      http: {method: DELETE, url: "`+endpoint.URL+`/records/${actions.record}"}`))
	h.Widget("w", "")
	endpoint.AwaitCalls(1)
	engine.Kill()
	h.Delete("Widget/w")
	endpoint.Answer(http.StatusOK, `{"id": "r1"}`)
	proxy.Inject(harness.On("", "", harness.Drop))
	engine.Launch()
	h.AwaitCondition("Widget/w", "Ready", "False", "Finalizing")

	proxy.Heal()
	h.AwaitGone("Widget/w")
	endpoint.ExpectCalls("POST /records", "POST /records", "DELETE /records/r1")
}
