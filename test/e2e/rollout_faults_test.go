package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// stagedSelected returns the rule r, whose rollout pauses after half of the labelled Widgets. The API server filters
// its watch, so the engine must read a Widget that is missing from it.
func stagedSelected(release, watchOptions string) string {
	return harness.Rule("r", strings.Replace(selectedWidgets, "}", watchOptions+"}", 1)+`
rollout: {steps: [{percent: 50, pause: manual}]}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {release: `+release+`}`)
}

// refuseReads makes some of the GETs of a Widget fail. They are numbered from 1.
func refuseReads(proxy *harness.Proxy, name string, fails func(read int) bool) {
	reads := 0
	proxy.Inject(func(r *http.Request) harness.Fault {
		if r.Method != http.MethodGet || !strings.HasSuffix(r.URL.Path, "/widgets/"+name) {
			return nil
		}
		if reads++; fails(reads) {
			return harness.Refuse(http.StatusInternalServerError)
		}
		return nil
	})
}

func TestARolloutStartsThoughTheLastOneIsStillReadingAnObject(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	putWidgets(h, 3, inSelector)
	engine := h.Run(stagedSelected("one", ""))
	h.AwaitNames("ConfigMap", "", "n000", "n001", "n002")
	engine.WriteRule(stagedSelected("two", ""))
	engine.AwaitRollout("r", "Paused", 2)

	hold, awaitRead, deliver := harness.HoldResponse(h)
	proxy.Inject(harness.Times(1, harness.On(http.MethodGet, "/widgets/n002", hold)))
	h.Delete("Widget/n002")
	awaitRead()
	h.AwaitGone("ConfigMap/n002")
	engine.WriteRule(stagedSelected("three", ""))
	h.AwaitAtLeast("starts of a candidate", 2, func() int { return len(engine.LogLines("started", "candidate")) })
	deliver()
	engine.AwaitRollout("r", "Paused", 1)
}

func TestARolloutStartsThoughOnlyThePassCouldReadAnObject(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	putWidgets(h, 3, inSelector)
	keeping := func(release string) string {
		return strings.Replace(stagedSelected(release, ""), "    apply:", "    reclaim: keep\n      apply:", 1)
	}
	engine := h.Run(keeping("one"))
	h.AwaitNames("ConfigMap", "", "n000", "n001", "n002")
	engine.WriteRule(keeping("two"))
	engine.AwaitRollout("r", "Paused", 2)
	engine.Stop()

	// The Widget's child makes the engine read it as it starts. No object moves until that has succeeded.
	h.Delete("Widget/n002")
	// Each work item reads it three times: for the candidate, for the stable revision, and in the pass.
	refuseReads(proxy, "n002", func(read int) bool { return read%3 == 1 })
	engine.Start()
	h.AwaitRequests(1, func(all controlplane.Requests) controlplane.Requests { return all.Verb("get").Named("n002") })
	h.Settle()
	proxy.Heal()
	engine.Windvane("rollout", "promote", "r").OK()
	engine.AwaitRollout("r", "", 0)
}

// For each pass, a rollout reads the object once to find its revision, and the pass then reads it again.
func TestARolloutDoesNotTakeInAnObjectThatItsPassCannotRead(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.Widget("old", inSelector)
	engine := h.Run(stagedSelected("one", ", existing: false"))
	putWidgets(h, 2, inSelector)
	h.AwaitNames("ConfigMap", "", "n000", "n001")
	engine.WriteRule(stagedSelected("two", ", existing: false"))
	engine.AwaitRollout("r", "Paused", 1)

	refuseReads(proxy, "old", func(read int) bool { return read%2 == 0 })
	h.Patch("Widget/old", outSelector)
	engine.AwaitLog("Failed", "/old")
	h.Consistently("the number of objects in the rollout", 3*time.Second, func() error {
		if objects := engine.AwaitRollout("r", "Paused", 1).Rollout.Objects; objects != 2 {
			return fmt.Errorf("it is %d", objects)
		}
		return nil
	})
}

// After the restart, only the replay of a hook enqueues the Widget, which the rule no longer selects.
func TestARolloutGoesOnAfterAMovedObjectHasOnlyRunAHook(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(release string) string {
		return harness.Rule("r", selectedWidgets+`rollout: {steps: [{selector: env=dev, pause: manual}]}
actions:
  - name: stamp
    patch: {metadata: {annotations: {release: `+release+`}}}
hooks:
  modified:
    - log: ${object.metadata.name} has size ${object.spec.size ?? 0}`)
	}
	h.Widget("dev", "metadata: {labels: {app: x, env: dev}}")
	h.Widget("prod", inSelector)
	engine := h.Run(rule("one"))
	h.Await("Widget/dev", "metadata: {annotations: {release: one}}")
	engine.WriteRule(rule("two"))
	engine.AwaitRollout("r", "Paused", 1)
	engine.Stop()

	h.Patch("Widget/dev", "spec: {size: 7}")
	h.Patch("Widget/dev", outSelector)
	engine.Start()
	engine.AwaitLog("dev has size 7")
	engine.Windvane("rollout", "promote", "r").OK()
	engine.AwaitRollout("r", "", 0)
	h.Await("Widget/prod", "metadata: {annotations: {release: two}}")
}

func TestARolloutNamesAnObjectThatItCannotRead(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	putWidgets(h, 4, inSelector)
	engine := h.Run(stagedSelected("one", ""))
	h.AwaitNames("ConfigMap", "", "n000", "n001", "n002", "n003")

	// The Widget's child keeps it among the rule's objects until it has been read.
	refuseReads(proxy, "n002", func(int) bool { return true })
	h.Patch("Widget/n002", outSelector)
	engine.AwaitLog("Failed", "/n002")
	engine.WriteRule(stagedSelected("two", ""))
	waiting := h.Expand("the rollout waits until Widget $NS/n002 can be read")
	engine.AwaitStatus("r", func(s harness.RuleStatus) bool { return strings.Contains(s.Message, waiting) })

	proxy.Heal()
	if status := engine.AwaitRollout("r", "Paused", 2); strings.Contains(status.Message, waiting) {
		t.Errorf("the status still says: %s", status.Message)
	}
}

// The write that begins the rollout is applied, but its answer is lost. So the engine goes on with the stable revision.
func TestARevertEndsARolloutThatOnlyTheLedgerKnowsOf(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	putWidgets(h, 2, inSelector)
	engine := h.Run(stagedSelected("one", ""))
	engine.AwaitStatus("r", func(s harness.RuleStatus) bool { return s.Children == 2 })

	refuse := harness.Refuse(http.StatusInternalServerError)
	written := false
	proxy.HoldWatches("secrets")
	proxy.Inject(func(r *http.Request) harness.Fault {
		// From its first write on, the engine learns nothing more about the ledger.
		isOfLedger := strings.Contains(r.URL.Path, "/secrets/")
		if written = written || isOfLedger && r.Method != http.MethodGet; written && isOfLedger {
			return harness.AfterWrite(refuse)
		}
		return nil
	})
	engine.WriteRule(stagedSelected("two", ""))
	engine.AwaitLog("cannot start the revision yet")
	hasCandidate := func() bool { return h.Field("Secret/windvane.$INSTANCE.r", "data.candidate") != "" }
	if !hasCandidate() {
		t.Fatal("the ledger has no candidate")
	}
	// The second rule shows when the engine has read the file.
	engine.WriteFile("r.yaml", stagedSelected("one", "")+harness.Rule("marker", "watch: {}"))
	engine.AwaitLog("Invalid", "marker")

	proxy.Heal()
	h.Eventually("the ledger to drop the candidate", func() error {
		if hasCandidate() {
			return fmt.Errorf("the status is %+v", engine.Status()["r"])
		}
		return nil
	})
	engine.AwaitState("r", "Running")
}
