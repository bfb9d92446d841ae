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

// storedCallsRule stores the receipts of requests and finalizers that have not finished, and a remote cluster.
const storedCallsRule = `
actions:
  - name: remote
    cluster: spoke
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS-far, name: "${object.metadata.name}"}}
  - name: zones
    forEach: 1..1
    actions:
      - name: seed
        once: true
        key: first
        create:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: "${object.metadata.name}-${object.spec.seed ?? item}"}
      - name: record
        http: {method: POST, url: "http://records.invalid/${object.metadata.name}", key: "${item}"}
  - wait: object.metadata.name != "waiting"
  - wait: object.metadata.name != "stalled"
    timeout: 1s
finalizer:
  actions:
    - name: unrecord
      http: {method: DELETE, url: "http://records.invalid/${object.metadata.name}"}`

// storedSleepRule stores the receipts of a Deployment, and the revert records of a subresource and of an absent field.
const storedSleepRule = `
watch: {apiVersion: apps/v1, kind: Deployment, namespace: $NS, selector: sleep}
actions:
  - {name: scale, revert: true, subresource: scale, patch: {spec: {replicas: 0}}}
  - {name: note, revert: true, patch: {spec: {template: {metadata: {annotations: {asleep: "yes"}}}}}}
  - {name: tell, http: {method: POST, url: "http://records.invalid/asleep"}}`

// storedNestedRule stores the depth of a child of a child, fields that were handed over, and a hook that is behind.
const storedNestedRule = `
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: restored-2}
actions:
  - name: nested
    createOnly: [data.first]
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: nested}, data: {first: a}}
hooks: {generic: [{name: report, http: {method: POST, url: "http://records.invalid/report"}}]}`

// storedStagedRule stores what was wrong before a move, and a rollout that was approved, halted and promoted.
const storedStagedRule = `
watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}
rollout:
  steps: [{selector: env=dev, pause: 876000h}]
  maxUnready: 2
  timeout: 1s
  healthy: object.metadata.name != "sick" && result.ok
vars: {version: one}
actions:
  - name: config
    forEach: 1..2
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-${vars.version}-${item}"}}
  - name: claim
    apply:
      apiVersion: test.example/v1
      kind: Widget
      metadata: {namespace: $NS-far, name: "${object.metadata.name}"}
  - wait: object.metadata.name != "sick"
  - wait: object.metadata.name != "broken" || vars.version == "one"`

// storedDefinedRule stores the annotation of a CRD.
const storedDefinedRule = `
watch: {apiVersion: $GROUP/v1, kind: Site, namespace: $NS}
define: {fields: {size: integer}}
actions: [{log: seen}]`

const (
	storedCRD       = "CustomResourceDefinition/sites.$GROUP"
	storedFinalizer = "watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: list}\nfinalizer: {}"
)

// putUnstored writes what is no part of the fixture: the kubeconfig of the remote cluster, which is the same cluster,
// and the ConfigMap by which the engine knows a Helm release.
func (s storedInstance) putUnstored() {
	spoke, err := s.Cluster.User(s.Namespace+"-spoke", controlplane.Operators)
	s.Must(err)
	s.Put("Secret/spoke", fmt.Sprintf("stringData: {kubeconfig: %q}", s.ReadFile(spoke.Kubeconfig)))
	s.Put("ConfigMap/chart",
		"metadata: {labels: {app.kubernetes.io/name: windvane, helm.sh/chart: windvane, windvane.dev/rules: $INSTANCE}}")
}

func (s storedInstance) putRule(name, spec string) {
	putRules(s.Test, name+"-rules", "$INSTANCE", harness.Rule(name, spec))
}

// interruptRequests leaves a Widget in each state of storedCallsRule, and the hook of storedNestedRule failing.
func (s storedInstance) interruptRequests() {
	s.endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/refused":
			w.WriteHeader(http.StatusBadRequest)
		case r.URL.Path == "/lost", r.URL.Path == "/report", r.Method == http.MethodDelete:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	putRules(s.Test, "calls-rules", "$INSTANCE", harness.WidgetRule("calls", storedCallsRule))
	s.Attempt("lost", "size: 1", "Failed")
	s.Attempt("refused", "size: 1", "Failed")
	s.Attempt("waiting", "size: 1", "Waiting")
	s.Attempt("stalled", "size: 1", "Stalled")
	s.Reconcile("leaving", "size: 1")
	s.Delete("Widget/leaving")

	s.Reconcile("restored", "seed: 1")
	s.Settle()
	s.engine.Stop()
	restored := s.Get("Widget/restored")
	s.Patch("Widget/restored", "metadata: {finalizers: null}")
	s.DeleteWith("Widget/restored", "Orphan")
	s.AwaitGone("Widget/restored")
	s.create(restored)
	s.engine.Start()
	s.Reconcile("restored", "seed: 2")

	s.putRule("nested", storedNestedRule)
	s.Await("ConfigMap/nested", "")
	s.Windvane("trigger", "configmap/restored-2", "-n", "$NS").OK()
}

// interruptRollout leaves the rule staged in a pause, with an unhealthy object that a promotion has accepted.
func (s storedInstance) interruptRollout() {
	s.putRule("staged", storedStagedRule)
	s.Put("Gadget/sick", "metadata: {labels: {env: dev}}")
	s.Put("Gadget/broken", "metadata: {labels: {env: dev}}")
	s.Put("Gadget/prod", "")
	s.AwaitNames("Widget/"+s.far, "", "broken prod sick")
	s.SetStatus("Widget/"+s.far+"/sick", `conditions: [{type: Ready, status: "False"}]`)
	s.Settle()
	s.putRule("staged", strings.Replace(storedStagedRule, "version: one", "version: two", 1))
	s.engine.AwaitState("staged", "Held")
	s.engine.Windvane("approve", "staged", "--yes").OK()
	s.engine.AwaitState("staged", "Halted")
	s.engine.Windvane("rollout", "promote", "staged").OK()
	s.engine.AwaitRollout("staged", "Paused", 2)
}

func (s storedInstance) populateUnfinished() {
	s.putUnstored()
	s.Put("ConfigMap/shared", "")
	s.putRule("defined", storedDefinedRule)
	s.putRule("nap", storedSleepRule)
	s.Put("Deployment/sleeper", "metadata: {labels: {sleep: a}}"+podTemplate+"\n  replicas: 3")
	s.engine.Start()
	s.endpoint.AwaitCalls(1)
	s.interruptRequests()
	s.interruptRollout()
	s.holdDeletesAndAnEdit()
	putRules(s.Test, "nap-rules", "$INSTANCE", harness.Rule("sleep", "formerly: nap"+storedSleepRule))
	s.putRule("paused", storedFinalizer)
	s.putRule("removed", storedFinalizer)
	for _, rule := range []string{"sleep", "paused", "removed"} {
		s.engine.AwaitState(rule, "Running")
	}
	s.Settle()
	s.Delete("ConfigMap/removed-rules")
	s.engine.AwaitState("removed", "Removed")
	s.engine.Stop()

	s.engine.Windvane("approve", "keys", "--yes").OK()
	s.engine.Windvane("approve", "bulk", "--yes").OK()
	s.engine.Windvane("rollout", "promote", "staged").OK()
	s.Put("ConfigMap/next", "")
	s.engine.Windvane("release", "--replace", "paused-rules", "--with", "next", "--pause", "876000h").OK()
	// This uninstall stores its stop, and then lacks the permission to remove any finalizer.
	s.Grant("uninstaller", `{apiGroups: [""], resources: [secrets], verbs: [get, list, patch, update]}`,
		`{apiGroups: [""], resources: [configmaps], verbs: [list]}`)
	s.engine.Windvane("release", "--stop", "--kubeconfig", s.ServiceAccount("uninstaller").Kubeconfig).Exits(1)
	s.Delete("Secret/spoke")
	s.Delete("ConfigMap/chart")
}

func TestStoredFixtureOfAReleaseHasItsWorkFinished(t *testing.T) {
	t.Parallel()
	s := newStoredInstance(t, "unfinished")
	if *recordStored != "" {
		s.populateUnfinished()
		s.record("unfinished", s.Get(storedCRD))
		return
	}
	s.load(storedFixture("0.2.0", "unfinished"))
	s.putUnstored()
	s.AwaitKind("Site")
	untouched := s.List("ConfigMap/"+s.far, "")[1:] // The first belongs to the Widget that is leaving.
	untouched = append(untouched, s.Get(storedCRD), s.Get("ConfigMap/nested"))
	receipts := fmt.Sprint(s.Get("Widget/lost").GetAnnotations())

	t.Log("a new release lifts the stop, keeps the pause, and carries out what was approved meanwhile")
	s.engine.Start()
	s.engine.AwaitState("paused", "Suspended")
	s.awaitApproved()
	s.Await("ConfigMap/prod-two-2", "")
	s.engine.AwaitState("staged", "Running")

	t.Log("only the unfinished requests are sent, and the one in doubt keeps its idempotency key")
	s.AwaitResult("Widget/lost", "Reconciled")
	s.AwaitResult("Widget/refused", "Reconciled")
	s.AwaitGone("Widget/leaving")
	s.ExpectAbsent("ConfigMap/" + s.far + "/leaving")
	s.Settle()
	var sent []string
	for _, call := range s.endpoint.Calls() {
		sent = append(sent, strings.Replace(call.String(), "http://records.invalid", "", 1))
		if strings.HasSuffix(call.URI, "/lost") && !strings.Contains(receipts, fmt.Sprintf(`"pending":%q`, call.Key())) {
			t.Errorf("the idempotency key %q is not that of the receipts %s", call.Key(), receipts)
		}
	}
	if slices.Sort(sent); !slices.Equal(sent, []string{"DELETE /leaving", "POST /lost", "POST /refused"}) {
		t.Errorf("got the requests %q", sent)
	}
	s.ExpectUntouched(untouched...)

	t.Log("the patches of a renamed rule are reverted, and the finalizer of a removed one comes off")
	s.Patch("Deployment/sleeper", "metadata: {labels: {sleep: null}}")
	s.Await("Deployment/sleeper", "spec: {replicas: 3, template: {metadata: {annotations: null}}}")
	s.Await("ConfigMap/list", "metadata: {finalizers: null}")
}
