package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestWaitHoldsBackLaterActionsAndPruning(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("staged", `
actions:
  - name: database
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: database}
      spec:
        selector: {matchLabels: {app: database}}
        template:
          metadata: {labels: {app: database}}
          spec: {containers: [{name: main, image: "db:${object.spec.version}"}]}
  - wait: ready(actions.database)
    message: version ${object.spec.version} is rolling out
  - name: app
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "app-${object.spec.version}"}}
`))
	h.Attempt("a", "version: 1", "Waiting", "version 1 is rolling out")
	h.ExpectAbsent("ConfigMap/app-1")
	h.RollOut("Deployment/database")
	h.AwaitResult("Widget/a", "Reconciled")
	first := h.Get("ConfigMap/app-1")

	// The Deployment's status is still that of version 1.
	h.Attempt("a", "version: 2", "Waiting", "version 2 is rolling out")
	h.ExpectAbsent("ConfigMap/app-2")
	h.ExpectKept(first)
	h.RollOut("Deployment/database")
	h.AwaitNames("ConfigMap", "", "app-2")
}

func TestReadyIsFalseForAChildWithNoStatusYet(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("nested", `
actions:
  - name: gadget
    apply: {apiVersion: test.example/v1, kind: Gadget, metadata: {name: a}}
  - wait: ready(actions.gadget)
`))
	h.Attempt("a", "", "Waiting")
	h.SetStatus("Gadget/a", `conditions: [{type: Ready, status: "True"}]`)
	h.AwaitResult("Widget/a", "Reconciled")
	h.SetStatus("Gadget/a", `conditions: [{type: Ready, status: Unknown}]`)
	h.AwaitResult("Widget/a", "Waiting")
}

func TestFailIsNotRetriedUntilItsInputsChange(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("limit", `
actions:
  - when: object.spec.size > 5
    fail: ${object.spec.size} is too large
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "size-${object.spec.size}"}}
`))
	h.Reconcile("a", "size: 1")
	passes := engine.CountPasses("limit")
	passes(1, func() { h.Attempt("a", "size: 6", "Failed", "6 is too large") })
	passes(0, func() {})
	h.AwaitNames("ConfigMap", "", "size-1")
	h.Reconcile("a", "size: 2")
	h.AwaitNames("ConfigMap", "", "size-2")
}

func TestLogAndEventSpeakOnlyWhenTheTextIsNew(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("speak", `
actions:
  - log: painted ${object.spec.colour}
  - event: {type: Warning, reason: Painted, message: "now ${object.spec.colour}"}
  - when: object.spec.done
    event: {reason: Done, message: it is dry}
`))
	parent := h.Reconcile("a", "colour: red")
	h.AwaitEvent(
		`{type: Warning, reason: Painted, involvedObject: {kind: Widget, name: a, uid: `+string(parent.GetUID())+`}}`,
		"now red")
	h.Reconcile("a", "size: 2")
	h.Reconcile("b", "colour: red")
	h.Reconcile("a", "colour: blue, done: true")
	h.AwaitEvent(`{type: Normal, reason: Done}`, "it is dry")
	h.Settle()
	if events := h.Requests().Writes().Resource("events"); len(events) != 4 {
		t.Errorf("want red twice, blue and dry, got %v", events)
	}
	if red, blue := engine.LogLines("painted red"), engine.LogLines("painted blue"); len(red) != 2 || len(blue) != 1 {
		t.Errorf("want red twice and blue once, got %q and %q", red, blue)
	}
}
