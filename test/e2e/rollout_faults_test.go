package e2e

import (
	"net/http"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// stagedSelected returns the rule r, whose rollout pauses after half of the labelled Widgets. The API server filters
// its watch, so the engine must read a Widget that is missing from it.
func stagedSelected(release, watchOptions string) string {
	return harness.Rule("r", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, selector: app=x`+watchOptions+`}
rollout: {steps: [{percent: 50, pause: manual}]}
actions:
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}, data: {release: `+release+`}}`)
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

	reading, release := make(chan struct{}, 1), make(chan struct{})
	hold := func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		reading <- struct{}{}
		select {
		case <-release:
			forward.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
	proxy.Inject(harness.Times(1, harness.On(http.MethodGet, "/widgets/n002", hold)))
	h.Delete("Widget/n002")
	h.AwaitAtLeast("reads of the deleted Widget", 1, func() int { return len(reading) })
	h.AwaitGone("ConfigMap/n002")
	engine.WriteRule(stagedSelected("three", ""))
	h.AwaitAtLeast("starts of a candidate", 2, func() int { return len(engine.LogLines("started", "candidate")) })
	close(release)
	engine.AwaitRollout("r", "Paused", 1)
}

func TestARolloutStartsThoughItsFirstReadOfAnObjectFails(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	putWidgets(h, 3, inSelector)
	engine := h.Run(stagedSelected("one", ""))
	h.AwaitNames("ConfigMap", "", "n000", "n001", "n002")
	engine.WriteRule(stagedSelected("two", ""))
	engine.AwaitRollout("r", "Paused", 2)
	engine.Stop()

	// The Widget's child makes the engine read it as it starts. No object moves until that has succeeded.
	h.Patch("Widget/n002", outSelector)
	proxy.Inject(harness.Times(1, harness.On(http.MethodGet, "/widgets/n002", harness.Refuse(http.StatusBadGateway))))
	engine.Start()
	h.AwaitGone("ConfigMap/n002")
	engine.Windvane("rollout", "promote", "r").OK()
	engine.AwaitRollout("r", "", 0)
}

// For each pass, a rollout reads the object once to find its revision, and the pass then reads it again.
func TestARolloutDoesNotMoveAnObjectThatItsPassCannotRead(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.Widget("old", inSelector)
	engine := h.Run(stagedSelected("one", ", existing: false"))
	putWidgets(h, 2, inSelector)
	h.AwaitNames("ConfigMap", "", "n000", "n001")
	engine.WriteRule(stagedSelected("two", ", existing: false"))
	engine.AwaitRollout("r", "Paused", 1)

	reads := 0
	proxy.Inject(func(r *http.Request) harness.Fault {
		if !strings.HasSuffix(r.URL.Path, "/widgets/old") || r.Method != http.MethodGet {
			return nil
		}
		if reads++; reads%2 == 1 {
			return nil
		}
		return harness.Refuse(http.StatusInternalServerError)
	})
	old := h.Patch("Widget/old", outSelector)
	engine.AwaitLog("Failed", "/old")
	engine.Windvane("rollout", "promote", "r").OK()
	engine.AwaitRollout("r", "", 0)
	proxy.Heal()
	h.Settle()
	h.ExpectUntouched(old)
}
