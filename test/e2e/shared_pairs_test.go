package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// One parent's pass sees a change first, while the events of the others are still on their way.
func TestASharerThatLearnsOfAChangeFirstShowsNoConflict(t *testing.T) {
	t.Parallel()
	const widgets = 4
	h := suite.Test(t)
	seedSharers(h, widgets, 1)
	h.Put("ConfigMap/input", "data: {size: small}")
	engine := h.Run(sharedRuleWith("optional: true", "triggers: {modified: 'false'}"))
	awaitSharers(h, widgets, "small")
	h.Put("ConfigMap/input", "data: {size: large}")
	h.Settle()

	h.Patch("Widget/w2", "spec: {blocked: false}")
	awaitSharers(h, widgets, "large")
	if lines := engine.LogLines("differently"); lines != nil {
		t.Errorf("a change that all parents read is no conflict: %v", lines)
	}
}

func TestAChangedSharedChildIsJudgedAsOneInput(t *testing.T) {
	t.Parallel()
	const widgets = 8
	h := suite.Test(t)
	seedSharers(h, widgets, 1)
	engine := h.NewEngine(harness.WidgetRule("r", `
actions:
  - name: settings
    shared: true
    create: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {copies: wanted}}
  - name: copy
    when: actions.settings.data.copies != nil
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}`))
	engine.Flags = []string{"--max-deletes", "2"}
	engine.Start()
	children := h.AwaitNames("ConfigMap", ours, "settings w0 w1 w2 w3 w4 w5 w6 w7")
	h.Settle()
	h.Patch("ConfigMap/settings", "data: {copies: null, cpoies: wanted}")
	engine.AwaitState("r", "Held")
	h.ExpectKept(children...)
}

func TestARestoredSharedChildGoesToAnyOfItsParents(t *testing.T) {
	t.Parallel()
	for name, tool := range map[string]restorer{"kubectl": kubectlCreate, "velero": velero} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			engine := h.Run(sharedRuleWith())
			h.Reconcile("first", "group: g")
			parent := h.Reconcile("second", "group: g")
			h.Delete("Widget/first")
			child := h.Get("ConfigMap/g")
			engine.Stop()
			lose(h, parent, child)
			engine.Start()

			restored := tool.restore(h, child)
			h.AwaitEvent("{reason: Restored}", "waits for its parent")
			tool.restore(h, parent)
			h.AwaitResult("Widget/second", "Reconciled")
			engine.AwaitStatus("r", func(status harness.RuleStatus) bool { return status.Failing == 0 })
			h.NoWrites(engine.Restart)
			h.ExpectKept(restored...)
			h.Delete("Widget/second")
			h.AwaitGone("ConfigMap/g")
		})
	}
}

func TestAPlanWithoutTheKeyShowsASharedChildOnce(t *testing.T) {
	t.Parallel()
	const widgets = 3
	h := suite.Test(t)
	seedSharers(h, widgets, 1)
	engine := h.Run(sharedRuleWith())
	awaitSharers(h, widgets, "small")
	awaitChildCount(engine, "r", 1)
	becomeReader(h, sharedRuleWith())
	plan := func(edits ...string) harness.Result {
		return engine.Windvane("plan", h.WriteFile("next.yaml", sharedRuleWith(edits...)))
	}
	plan().OK().Prints("0 to create, 0 to change, 0 to delete")
	plan("release: one", "release: two").Prints("0 to create, 1 to change, 0 to delete")
	plan("release: one", "release: ${object.metadata.name}").Prints("renders it differently")
	plan("disabled == nil", "disabled != nil").Prints("1 to delete")
}

func remoteShared(_ *testing.T, p *hubAndSpoke) {
	p.connect("spoke", "$NS")
	engine := p.hub.Run(strings.Replace(sharedRuleWith(), "shared: true", "shared: true\n      cluster: spoke", 1))
	p.hub.Reconcile("first", "group: g")
	p.hub.Reconcile("second", "group: g")
	child := p.spoke.Get("ConfigMap/g")
	p.noWrites(engine.Restart)

	engine.Kill()
	p.hub.Delete("Widget/first")
	p.proxy.Inject(harness.On("", "", harness.Drop))
	engine.Start()
	p.hub.Settle()
	p.proxy.Heal()
	p.hub.Reconcile("second", "size: large")
	p.spoke.Expect("ConfigMap/g", "data: {size: large}")
	p.spoke.ExpectKept(child)

	p.hub.Delete("Widget/second")
	p.spoke.AwaitGone("ConfigMap/g")
}
