package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// stuckObject is an item of `windvane status RULE -o json`.
type stuckObject struct {
	Name, Reason, Action, Message string
	Since                         time.Time
}

// awaitStuck waits until `windvane status r` lists exactly these objects in this order, each as NAME=REASON.
func awaitStuck(h *harness.Test, want ...string) []stuckObject {
	var details struct{ Unreconciled []stuckObject }
	h.Eventually("the list of unreconciled objects", func() error {
		details.Unreconciled = nil
		statusOf(h, "r", "-o", "json").OK().JSON(&details)
		var got []string
		for _, o := range details.Unreconciled {
			got = append(got, o.Name+"="+o.Reason)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return nil
	})
	return details.Unreconciled
}

func TestStatusListsReconciledObjectsThatAreNotReady(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.Rule("r", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions:
  - {wait: object.spec.gate != "shut"}
conditions:
  - {type: Ready, status: "${result.ok && object.spec.up}", reason: "${result.reason}"}
`))
	awaitNotReady := func(want ...string) []stuckObject {
		var details struct {
			NotReady        int
			NotReadyObjects []stuckObject
		}
		h.Eventually("the list of objects that are not ready", func() error {
			details.NotReadyObjects = nil
			statusOf(h, "r", "-o", "json").OK().JSON(&details)
			sameName := func(o stuckObject, name string) bool { return o.Name == name }
			if details.NotReady != len(want) || !slices.EqualFunc(details.NotReadyObjects, want, sameName) {
				return fmt.Errorf("got %+v, want %v", details, want)
			}
			if got := engine.Metrics().Sum("windvane_not_ready_objects", "rule=r"); int(got) != len(want) {
				return fmt.Errorf("the metric is %v, want %d", got, len(want))
			}
			return nil
		})
		return details.NotReadyObjects
	}
	h.Reconcile("fine", "up: true")
	h.Reconcile("a", "up: false")
	h.Reconcile("b", "up: false")
	h.Attempt("c", "up: false, gate: shut", "Waiting")
	awaitStuck(h, "c=Waiting")
	before := awaitNotReady("a", "b")
	since := h.Field("Widget/a", "status.conditions[0].lastTransitionTime")
	if got := before[0].Since.Format(time.RFC3339); got != since {
		t.Errorf("a is listed since %s, and its condition is from %s", got, since)
	}
	statusOf(h).OK().Prints("2 objects reconciled but not ready")
	statusOf(h, "r").OK().Prints(h.Expand("Widget $NS/a"), "NotReady", "windvane tree")

	h.NoWrites(engine.Restart)
	if after := awaitNotReady("a", "b"); !slices.Equal(before, after) {
		t.Errorf("a restart has changed %+v to %+v", before, after)
	}

	t.Log("they do not hold up status --wait")
	h.Delete("Widget/c")
	statusOf(h, "r", "--wait").OK()

	h.Reconcile("a", "up: true")
	awaitNotReady("b")
	h.Delete("Widget/b")
	awaitNotReady()
}

// gatedRule stalls at once for a Widget with spec.gate: quick, waits an hour for slow, and fails for broken.
const gatedRule = `
actions:
  - {name: broken, when: object.spec.gate == "broken", fail: it is broken}
  - {name: quick, wait: object.spec.gate != "quick", timeout: 1s, message: the quick gate is shut}
  - {name: slow, wait: object.spec.gate != "slow", timeout: 1h, message: the slow gate is shut}
`

func TestAWaitPastItsTimeoutIsStalledAndListed(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("r", gatedRule))
	h.Reconcile("fine", "gate: open")
	h.Attempt("a", "gate: slow", "Waiting")
	h.Attempt("b", "gate: quick", "Stalled", "the quick gate is shut")
	h.Attempt("c", "gate: broken", "Failed")
	before := awaitStuck(h, "c=Failed", "b=Stalled", "a=Waiting")
	if b := before[1]; b.Action != "quick" || b.Since.Before(h.Get("Widget/b").GetCreationTimestamp().Add(-time.Second)) {
		t.Errorf("got %+v", b)
	}
	statusOf(h, "r").OK().Prints(h.Expand("Widget $NS/b"), "Stalled", "the quick gate is shut", "it is broken")
	statusOf(h).OK().Prints("stalled for 1 object")
	statusOf(h, "rr").Exits(1).Prints(`did you mean "r"`)
	h.Windvane("explain", "widget/b", "-n", "$NS", "--instance", "$INSTANCE").OK().Prints("result: Stalled")
	engine.AwaitLog("WARN", "Stalled: the quick gate is shut", "$NS/b")
	for _, name := range []string{"waiting", "stalled", "failing"} {
		if got := engine.Metrics().Sum("windvane_"+name+"_objects", "rule=r"); got != 1 {
			t.Errorf("%v objects are %s, want 1", got, name)
		}
	}

	// The object's status tells the next process that the wait is overdue, and the published list since when.
	h.NoWrites(engine.Restart)
	if after := awaitStuck(h, "c=Failed", "b=Stalled", "a=Waiting"); !slices.Equal(before, after) {
		t.Errorf("a restart has changed %+v to %+v", before, after)
	}

	// An edit of the spec gets the whole timeout again: one write says Waiting, and the next Stalled.
	writes := h.During(func() { h.Attempt("b", "other: 1", "Stalled") }).Writes().Resource("widgets/status")
	if len(writes) != 2 {
		t.Errorf("want two writes, got %v", writes)
	}
	h.Reconcile("b", "gate: open")
	h.Delete("Widget/c")
	awaitStuck(h, "a=Waiting")
}

func TestTheTimeoutOfAWaitRunsOnWhileNoEngineDoes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const timeout = 4 * time.Second
	rule := func(timeout time.Duration) string {
		return harness.WidgetRule("r", fmt.Sprintf("actions: [{wait: object.status.open, timeout: %s}]", timeout))
	}
	h.Widget("fine", "")
	h.SetStatus("Widget/fine", "open: true")
	engine := h.Run(rule(time.Hour))
	h.AwaitResult("Widget/fine", "Reconciled")
	h.Attempt("stuck", "", "Waiting")
	engine.AwaitLog(`"Waiting: `, "$NS/stuck")
	due := time.Now().Add(timeout)
	engine.Kill()
	engine.WriteRule(rule(timeout))
	h.SetStatus("Widget/fine", "open: false")
	h.Eventually("the timeout to pass", func() error {
		if time.Now().Before(due) {
			return fmt.Errorf("it ends at %s", due)
		}
		return nil
	})

	engine.Start()
	h.AwaitResult("Widget/stuck", "Stalled")
	h.AwaitResult("Widget/fine", "Stalled")
	// Only the earlier process saw the first one wait. The status of the other was as old, but told of no wait.
	for _, name := range []string{"stuck", "fine"} {
		if lines := engine.LogLines(`"Waiting: `, "$NS/"+name); len(lines) != 1 {
			t.Errorf("want one line that %s waits, got %q", name, lines)
		}
	}
}

func TestAStalledObjectWithNoStatusSubresourceComesToRest(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: plains.$GROUP}
spec:
  group: $GROUP
  scope: Namespaced
  names: {kind: Plain, plural: plains}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`)
	h.AwaitKind("Plain")
	h.Put("Plain/a", "spec: {open: false}")
	engine := h.Run(harness.Rule("r", `
watch: {apiVersion: $GROUP/v1, kind: Plain, namespace: $NS}
actions: [{wait: object.spec.open, timeout: 1s}]
status: {phase: "${result.reason}"}`))
	h.Await("Plain/a", "status: {phase: Stalled}")
	h.NoWrites(engine.Restart)
	if writes := h.Requests().Writes().Resource("plains"); len(writes) != 2 {
		t.Errorf("want one write for Waiting and one for Stalled, got %v", writes)
	}
}

func TestTheListOfStuckObjectsHoldsNoSecretValue(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const value = "hunter2-very-secret"
	h.Put("Secret/key", "stringData: {value: "+value+"}")
	h.Run(harness.WidgetRule("r", `
related: {key: {apiVersion: v1, kind: Secret, name: key}}
actions:
  - name: child
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: child, labels: {key: "${secret(related.key, 'value')}!"}}`))
	h.Attempt("a", "", "Failed")
	message := awaitStuck(h, "a=Failed")[0].Message
	if !strings.Contains(message, "(redacted)") || strings.Contains(publishedText(h), value) {
		t.Errorf("got the message %q, and %s", message, publishedText(h))
	}
}

func TestStatusWaitsUntilTheRulesHaveSettled(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("r", gatedRule))
	h.Attempt("a", "gate: slow", "Waiting")
	awaitStuck(h, "a=Waiting")
	statusOf(h, "--wait", "--timeout", "3s").Exits(1).Prints("not settled after 3s", "rule r is waiting for 1")
	h.Patch("Widget/a", "spec: {gate: open}")
	statusOf(h, "--wait").OK().Prints("Running")

	// The status still says that all is well when each of these commands begins.
	h.Patch("Widget/a", "spec: {gate: quick}")
	statusOf(h, "r", "--wait").Exits(1).Prints("not settled: rule r is stalled for 1", "the quick gate is shut")
	h.Delete("Widget/a")
	awaitStuck(h)
	engine.WriteFile("new.yaml", "kind: [")
	statusOf(h, "--wait").Exits(1).Prints("not settled: ", "new.yaml")
	engine.RemoveFile("new.yaml")

	// An engine that has stopped leaves a status that is settled, but not for these rules.
	engine.Stop()
	engine.WriteRule(harness.WidgetRule("r", ""))
	statusOf(h, "--wait", "--rules", engine.Rules, "--timeout", "4s").Exits(1).Prints("does not have revision")
	engine.Start()
	statusOf(h, "--wait", "--rules", engine.Rules).OK()
}

func TestStatusDoesNotWaitOnAStaleStatus(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	direct := []string{"--kubeconfig", h.Cluster.Admin.Kubeconfig, "--wait"}
	putRules(h, "rules", "$INSTANCE", harness.WidgetRule("r", ""))
	engine := configMapEngine(h)
	engine.LeaderElect = true
	engine.Start()
	statusOf(h, direct...).OK()

	proxy.HoldWatches("configmaps")
	putRules(h, "rules", "$INSTANCE", harness.WidgetRule("r", "actions: 3"))
	statusOf(h, append(direct, "--timeout", "4s")...).Exits(1).Prints("has not read the last edit")
	proxy.Heal()
	statusOf(h, direct...).Exits(1).Prints("not settled: rule r is Invalid")

	putRules(h, "rules", "$INSTANCE", harness.WidgetRule("r", "every: 1h"))
	statusOf(h, direct...).OK()
	engine.Kill()
	statusOf(h, append(direct, "--timeout", "8s")...).Exits(1).Prints("no engine has renewed the lease")
}

func TestStatusWaitsWhileARestartedEngineSyncs(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.NewProxy()
	engine := h.NewEngine(harness.WidgetRule("r", gatedRule))
	engine.LeaderElect, engine.User = true, proxy.User
	engine.Start()
	h.Reconcile("a", "gate: open")
	statusOf(h, "--wait").OK()
	restartWithoutWidgets := func() {
		proxy.Inject(harness.On("GET", "/widgets", harness.Stall))
		engine.Launch()
	}
	heal := func() {
		proxy.Heal()
		proxy.Disconnect()
	}

	engine.Stop()
	h.Patch("Widget/a", "spec: {gate: quick}")
	restartWithoutWidgets()
	h.AwaitAtLeast("terms", 2, func() int { return len(engine.LogLines(`"leading"`)) })
	statusOf(h, "--wait", "--timeout", "6s").Exits(1).Prints("has not been through all objects")
	heal()
	statusOf(h, "--wait").Exits(1).Prints("rule r is stalled for 1")

	t.Log("the same holds if there is only a ledger, as after an upgrade from 0.1.0")
	engine.Stop()
	h.Delete("ConfigMap/windvane-status.$INSTANCE.r")
	h.Patch("Widget/a", "spec: {gate: open}")
	restartWithoutWidgets()
	h.Await("ConfigMap/windvane-status.$INSTANCE.r", "")
	statusOf(h, "--wait", "--timeout", "6s").Exits(1).Prints("rule r has objects queued")
	heal()
	statusOf(h, "--wait").OK()
}

func TestStatusWaitsForAPassInFlight(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Run(harness.WidgetRule("r", `
actions: [{name: call, http: {method: POST, url: "`+endpoint.URL+`", json: "${object.spec}", timeout: 5m}}]`))
	h.Reconcile("a", "size: 1")
	h.Settle()
	release := endpoint.Hold()
	h.Patch("Widget/a", "spec: {size: 2}")
	statusOf(h, "--wait", "--timeout", "5s").Exits(1).Prints("rule r has objects queued")
	release()
	statusOf(h, "--wait").OK()
}

func TestTimersCauseNoWriteOfTheStatus(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("r", "every: 1s\n"+gatedRule))
	h.Attempt("a", "gate: slow", "Waiting")
	h.Reconcile("b", "gate: open")
	awaitStuck(h, "a=Waiting")
	engine.AwaitStatus("r", func(s harness.RuleStatus) bool { return s.Objects == 2 })
	published := func() controlplane.Requests { return h.Requests().Writes().Resource(controlplane.StatusConfigMaps) }
	awaitTicks := func() {
		h.AwaitAtLeast("passes", engine.Passes("r")+4, func() int { return engine.Passes("r") })
	}
	awaitTicks()
	before := len(published())
	awaitTicks()
	if after := published(); len(after) != before {
		t.Errorf("%d writes have become %v", before, after)
	}
}

func TestEachItemOfAGroupHasItsOwnTimeout(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Gadget/first", "")
	h.Run(harness.WidgetRule("r", `
related: {gadgets: {apiVersion: test.example/v1, kind: Gadget}}
actions:
  - name: each
    forEach: related.gadgets
    actions: [{wait: item.spec.open, timeout: 3s}]
status: {reasons: "${map(actions.each, .result.reason)}"}`))
	h.Attempt("a", "", "Stalled")
	writes := h.During(func() {
		h.Put("Gadget/second", "")
		h.Await("Widget/a", "status: {reasons: [Stalled, Stalled]}")
	}).Writes().Resource("widgets/status")
	if len(writes) != 2 {
		t.Errorf("want one write in which the second item waits and one in which it has stalled, got %v", writes)
	}
}

func TestStatusWaitsForTheEndOfARollout(t *testing.T) {
	const steps = "{steps: [{selector: env=dev, pause: manual}]}"
	s := startStaged(t, stagedRule("one", steps, ""))
	s.edit(stagedRule("two", steps, ""))
	s.engine.AwaitRollout("app", "Paused", 2)
	statusOf(s.Test, "--wait", "--timeout", "4s").Exits(1).Prints("rule app is RollingOut", "2 of 8 objects moved")
	s.engine.Windvane("rollout", "promote", "app").OK()
	statusOf(s.Test, "--wait").OK()
	s.expectReached("two/web", stagedWidgets)
}

func TestARuleTestSeesAWaitStall(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.WriteFile("wait/rule.yaml", harness.Rule("r", `
watch: {apiVersion: v1, kind: Service}
actions: [{wait: object.spec.type == "NodePort", timeout: 1h}]
conditions: [{type: Ready, status: "${result.ok}", reason: "${result.reason}"}]`))
	h.WriteFile("wait/test.yaml", `
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: stalls}
spec:
  steps:
    - give: {Namespace shop: {}, Service shop/a: {spec: {ports: [{port: 80}]}}}
      advance: 59m
      expect: {Service shop/a: {status: {conditions: [{reason: Waiting}]}}}
    - restart: true
    - advance: 2m
      expect: {Service shop/a: {status: {conditions: [{reason: Stalled}]}}}
`)
	h.Windvane("test", "wait").OK()
}
