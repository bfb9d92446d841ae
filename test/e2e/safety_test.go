package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/harness"
)

func TestARefusedPatchDoesNotShowItsTarget(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const password = "correct-horse-battery"
	h.Put("Secret/login", `stringData: {password: `+password+`}`)
	// The rule reads none of the data, so it cannot know which texts to take out.
	engine := h.Run(harness.WidgetRule("seal", `
related:
  login: {apiVersion: v1, kind: Secret, name: login}
actions:
  - name: seal
    target: related.login
    patch: {immutable: "${object.spec.immutable}", metadata: "${object.spec.metadata}"}
`))
	shown := fmt.Sprint(h.Attempt("type", `immutable: surely`, "Failed", "immutable"), h.Attempt("field", `metadata: {lables: {a: b}}`, "Failed", "lables"))
	h.Settle()
	shown += fmt.Sprint(h.List("Event", ""), engine.Log())
	if strings.Contains(shown, password) || strings.Contains(shown, base64.StdEncoding.EncodeToString([]byte(password))) {
		t.Errorf("the password shows in %s", shown)
	}
}

func TestOrphansStayThoughTheFinalizerWaits(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(harness.WidgetRule("far", `
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}", namespace: $NS-far}}
finalizer:
  actions:
    - log: saying goodbye
    - {wait: object.status.drained, message: "draining ${object.status.step ?? 0}"}
`))
	for _, name := range []string{"running", "restarted"} {
		h.Reconcile(name, "")
		child := h.Get("ConfigMap/$NS-far/" + name)
		h.DeleteWith("Widget/"+name, metav1.DeletePropagationOrphan)
		h.Await("Widget/"+name, `metadata: {finalizers: [far.$INSTANCE.windvane.dev/finalizer]}`)
		h.SetStatus("Widget/"+name, `step: 1`)
		h.AwaitResult("Widget/"+name, "Finalizing", "draining 1")
		h.Settle()
		if lines := engine.LogLines("saying goodbye", name); len(lines) != 1 {
			t.Errorf("the finalizer's log action gave %q", lines)
		}
		if name == "restarted" {
			engine.Restart()
		}
		h.SetStatus("Widget/"+name, `drained: true`)
		h.AwaitGone("Widget/" + name)
		h.Settle()
		h.ExpectKept(child)
	}
}

func TestANamedFinalizerIsLeftToWhoeverPutItOn(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	rule := func(match string) string {
		return harness.WidgetRule("same", `
match: '`+match+`'
finalizer:
  name: test.example/record
  actions:
    - {name: remove, http: {method: DELETE, url: "`+endpoint.URL+`/${object.metadata.name}"}}
`)
	}
	installed := h.Run(rule("!object.spec.trial"))
	h.Reconcile("deleted", "")
	live := h.Reconcile("live", "")
	installed.Stop()
	h.Delete("Widget/deleted")
	deleted, foreign := h.Get("Widget/deleted"), h.Widget("foreign", `metadata: {finalizers: [test.example/record]}`)

	laptop := h.NewEngine(rule("object.spec.trial == true"))
	laptop.Instance = "$INSTANCE-laptop"
	laptop.Start()
	h.Reconcile("trial", "trial: true")
	h.Delete("Widget/trial")
	h.AwaitGone("Widget/trial")
	h.Settle()
	h.ExpectUntouched(live, deleted, foreign)
	endpoint.ExpectCalls("DELETE /trial")
}

func TestATenantCannotSwitchOffAPolicy(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.Rule("policy", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
match: object.spec.forbidden == true
actions: [{delete: object}]
`))
	sum := sha256.Sum256([]byte(h.Expand("$INSTANCE\x00policy\x00test.example\x00Widget")))
	own := fmt.Sprintf("windvane.dev/receipts-%x", sum[:8])
	for name, metadata := range map[string]string{
		"finalizer": `finalizers: [policy.a.windvane.dev/finalizer]`,
		"claimed":   `annotations: {windvane.dev/receipts-0: 'v1 x {"instance": "a", "rule": "policy", "uid": "UID"}'}`,
		"spoilt":    `annotations: {` + own + `: spoilt}`,
	} {
		uid := h.Widget(name, "").GetUID()
		h.Patch("Widget/"+name, `{spec: {forbidden: true}, metadata: {`+strings.Replace(metadata, "UID", string(uid), 1)+`}}`)
	}
	h.AwaitDeleting("Widget/finalizer")
	h.AwaitGone("Widget/claimed")
	h.AwaitGone("Widget/spoilt")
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

func TestNoChangeIsLostWhileNamespacesAreUnknown(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.NewNamespace("team", "team: $NS")
	engine := h.Run(harness.Rule("sizes", `
watch: {apiVersion: test.example/v1, kind: Widget, namespaceSelector: {team: $NS}}
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}, data: {size: "${object.spec.size}"}}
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

func TestAChildIsMadeOnceAForeignObjectOfItsNameHasGone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/a", `metadata: {finalizers: [test.example/slow]}`)
	h.Delete("ConfigMap/a")
	h.Run(harness.WidgetRule("adopter", `
actions:
  - {name: child, adopt: true, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {by: rule}}}
`))
	h.Attempt("a", "", "Waiting", "is being deleted")
	h.Settle()
	h.Patch("ConfigMap/a", `metadata: {finalizers: null}`)
	h.Await("ConfigMap/a", `data: {by: rule}`)
}

func TestLookUpsAreFollowedAcrossAReloadThatStartsNoPass(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(version string) string {
		return harness.Rule("late", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, triggers: {added: false}}
related:
  settings: {apiVersion: test.example/v1, kind: Gadget, name: settings}
actions:
  - log: looking
  - {name: note, patch: {metadata: {labels: {size: "${related.settings.spec.size}", version: `+version+`}}}}
`)
	}
	engine := h.Run(rule("one"))
	h.Widget("a", "")
	h.Patch("Widget/a", `metadata: {annotations: {windvane.dev/requested-at: now}}`)
	engine.AwaitLog("finds no")
	engine.Load(rule("two"))
	h.Settle()
	h.Put("Gadget/settings", `spec: {size: 3}`)
	h.Await("Widget/a", `metadata: {labels: {size: "3", version: two}}`)
}

func TestAFailedWritePrunesNothingThatThePassHasNotJudged(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusOK, `["a", "b"]`)
	engine := h.Run(harness.WidgetRule("listed", `
actions:
  - {name: children, forEach: actions.names, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}}}
  - {name: names, http: {url: "`+endpoint.URL+`", save: response.json}}
  - {name: last, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.spec.last}"}}}
`))
	h.Reconcile("w", "last: good")
	child := h.Await("ConfigMap/a", "")
	h.Attempt("w", "last: Not_Valid", "Failed")
	engine.Restart()
	endpoint.AwaitCalls(2)
	h.Reconcile("w", "last: good")
	h.ExpectKept(child)
}

func TestACopiedFinalizerCausesNoRequest(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	engine := h.Run(harness.WidgetRule("dns", `
match: object.spec.approved == true
finalizer:
  actions:
    - {name: remove, http: {method: DELETE, url: "`+endpoint.URL+`/${object.metadata.name}"}}
`))
	annotations, err := json.Marshal(h.Reconcile("original", "approved: true").GetAnnotations())
	h.Must(err)
	copied := `metadata: {finalizers: [dns.$INSTANCE.windvane.dev/finalizer], annotations: ` + string(annotations) + `}`
	// A running engine remembers what it has held.
	h.Reconcile("stripped", "approved: true")
	h.Patch("Widget/stripped", `{metadata: {annotations: null}, spec: {approved: false}}`)
	h.Await("Widget/stripped", `metadata: {finalizers: null}`)
	engine.Stop()
	h.Widget("unmatched", copied)
	h.Widget("deleted", copied)
	h.Delete("Widget/deleted")
	// One that still matches needs no proof that it ever did.
	h.Patch("Widget/original", `metadata: {annotations: null}`)
	h.Delete("Widget/original")
	engine.Start()
	h.Await("Widget/unmatched", `metadata: {finalizers: null}`)
	h.AwaitGone("Widget/deleted")
	h.AwaitGone("Widget/original")
	endpoint.ExpectCalls("DELETE /stripped", "DELETE /original")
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
