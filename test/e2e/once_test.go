package e2e

import (
	"net/http"
	"testing"

	"windvane.dev/windvane/test/harness"
)

const onceJobRule = `
actions:
  - name: migrate
    once: true
    key: ${object.spec.version}
    create:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: "${object.metadata.name}"}
      spec:
        ttlSecondsAfterFinished: 3600
        template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
  - when: failed(actions.migrate)
    fail: ${actions.migrate.metadata.name} has failed
  - wait: ready(actions.migrate)
`

const (
	jobCompleted = `{startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T00:00:01Z", conditions: [
  {type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`
	jobHasFailed = `{startTime: "2020-01-01T00:00:00Z", conditions: [
  {type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]}`
)

func TestOnceKeepsTheOutcomeOfAJobThatIsGone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	engine := h.Run(harness.WidgetRule("r", onceJobRule))
	h.Attempt("good", "version: 1", "Waiting")
	h.Attempt("bad", "version: 1", "Waiting")

	// The engine hears of the end of each Job together with its deletion, as with a TTL of zero.
	proxy.HoldWatches("jobs")
	h.SetStatus("Job/good", jobCompleted)
	h.SetStatus("Job/bad", jobHasFailed)
	h.Delete("Job/good")
	h.Delete("Job/bad")
	proxy.Heal()
	h.AwaitResult("Widget/good", "Reconciled")
	h.AwaitResult("Widget/bad", "Failed", "bad has failed")

	h.NoWrites(engine.Restart)
	h.Reconcile("good", "unrelated: true")
	h.ExpectAbsent("Job/good", "Job/bad")
	engine.Windvane("explain", "widget/good").OK().Prints("not made again")

	h.Attempt("good", "version: 2", "Waiting")
	second := h.Get("Job/good")
	h.Attempt("good", "version: 3", "Waiting")
	h.AwaitReplaced(second)
}

func TestOnceIsTriedAgainAfterARefusal(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	engine := h.Run(harness.WidgetRule("r", onceJobRule))
	proxy.Inject(harness.On(http.MethodPatch, "/jobs/", harness.Refuse(http.StatusUnprocessableEntity)))
	h.Attempt("a", "version: 1", "Failed")
	engine.Stop()
	proxy.Heal()
	engine.Start()
	h.Await("Job/a", "")
}

func TestOnceNeverCreatesTwiceAcrossACrash(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	engine := h.Run(harness.WidgetRule("r", onceJobRule))
	proxy.Inject(harness.On(http.MethodPatch, "/jobs/", harness.AfterWrite(harness.Stall)))
	h.Widget("kept", "spec: {version: 1}")
	h.Widget("gone", "spec: {version: 1}")
	kept := h.Await("Job/kept", "")
	h.Await("Job/gone", "")
	engine.Kill()
	proxy.Heal()
	h.Delete("Job/gone")

	engine.Start()
	h.AwaitResult("Widget/kept", "Waiting")
	h.AwaitResult("Widget/gone", "Failed", "may have run", "requested-at")
	h.ExpectKept(kept)
	h.ExpectAbsent("Job/gone")

	h.Patch("Widget/gone", `metadata: {annotations: {windvane.dev/requested-at: now}}`)
	h.Await("Job/gone", "")
}

func TestOnceAndSharedInMemory(t *testing.T) {
	t.Parallel()
	root, _ := exampleFolders(t)
	suite.Offline(t, root, "test", "engine/ruletest/testdata/lifetime").OK().Prints("ok    once-in-a-group ")
}
