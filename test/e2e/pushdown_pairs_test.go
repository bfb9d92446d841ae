package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// ownConfig is an item of actions that gives each object a ConfigMap of its name.
const ownConfig = `
  - {name: own, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}}`

// withAndWithoutPushdown runs a test twice. start runs a rule that selects Widgets by the filter, which the server
// applies only in the first run.
func withAndWithoutPushdown(
	t *testing.T, filter string, test func(h *harness.Test, start func(string) *harness.Engine),
) {
	t.Parallel()
	for name, watched := range map[string]string{"Filtered": filter, "Whole": "|"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			test(h, func(rule string) *harness.Engine {
				engine := h.NewEngine(rule)
				if watched != filter {
					engine.WriteRule(harness.Rule("all", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions: [{log: "${toJSON(object.spec)}"}]`))
				}
				engine.Start()
				awaitWatches(h, "widgets", watched)
				return engine
			})
		})
	}
}

// startReplica starts another replica of an engine that elects a leader.
func startReplica(h *harness.Test, of *harness.Engine) *harness.Engine {
	replica := h.NewEngine()
	replica.Rules, replica.Flags, replica.LeaderElect = of.Rules, of.Flags, true
	replica.Start()
	return replica
}

// The objects have nothing but the finalizer, so no child leads the next leader to them.
func TestGuardHoldsTheObjectsThatLeftTheSelectorBeforeAFailover(t *testing.T) {
	t.Parallel()
	const widgets = 4
	h := suite.Test(t)
	proxy, endpoint := h.UseProxy(), h.NewEndpoint()
	putWidgets(h, widgets, inSelector)
	leader := h.NewEngine(finalizing(selectedWidgets, endpoint))
	leader.Flags, leader.LeaderElect = []string{"--max-deletes=2"}, true
	leader.Start()
	for _, name := range numbered(0, widgets) {
		h.AwaitFinalizers("Widget/"+name, 1)
	}
	awaitWatches(h, "widgets", "app=x|")
	leader.Stop()
	putWidgets(h, widgets, outSelector)
	leader.Start()
	awaitHeld(leader, "4 objects")

	standby := startReplica(h, leader)
	h.Settle()
	leader.Stop()
	h.AwaitAtLeast("the passes of the new leader", widgets, func() int { return standby.Passes("r") })
	h.Settle()
	awaitHeld(standby, "4 objects")

	// The held objects are outside the watch, and yet their deletion and their return are seen, also after a break.
	proxy.Disconnect()
	h.Delete("Widget/n003")
	h.AwaitGone("Widget/n003")
	putWidgets(h, widgets-1, inSelector)
	standby.AwaitState("r", "Running")
	endpoint.ExpectCalls("POST /n003")
	awaitWatches(h, "widgets", "app=x|")
}

func TestRolloutMovesObjectsFromOneSelectorToAnother(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(selector string) string {
		return harness.Rule("r", strings.Replace(selectedWidgets, "app=x", selector, 1)+`
rollout: {steps: [{selector: env=dev, pause: manual}]}
finalizer: {}
actions:`+ownConfig)
	}
	for _, name := range []string{"x-dev", "x-prod", "z-dev", "z-prod", "other-dev"} {
		app, env, _ := strings.Cut(name, "-")
		h.Widget(name, fmt.Sprintf("metadata: {labels: {app: %s, env: %s}}", app, env))
	}
	expectManaged := func(names string) {
		t.Helper()
		h.AwaitNames("ConfigMap", ours, names)
		for _, widget := range h.List("Widget", "") {
			h.AwaitFinalizers(refTo(widget), strings.Count(names, widget.GetName()))
		}
	}
	engine := h.Run(rule("app=x"))
	expectManaged("x-dev x-prod")
	unmoved := h.Get("ConfigMap/x-prod")

	engine.WriteRule(rule("app=z"))
	engine.AwaitRollout("r", "Paused", 2)
	expectManaged("x-prod z-dev")
	h.Settle()
	h.NoWrites(engine.Restart)

	// The stable revision's watch has never shown the object that it must now take its finalizer off.
	engine.Stop()
	engine.WriteRule(rule("app=x"))
	engine.Start()
	expectManaged("x-dev x-prod")
	h.ExpectUntouched(unmoved)

	engine.WriteRule(rule("app=z"))
	engine.AwaitRollout("r", "Paused", 2)
	engine.Windvane("rollout", "promote", "r", "--full").OK()
	expectManaged("z-dev z-prod")
	awaitWatches(h, "widgets", "app=z|")
}

// A tenant's stable revision keeps its filter beside the candidate's whole watch, and says nothing of what that has
// seen.
func TestAFailoverReplaysTheHooksOfACandidateBesideAFilteredRevision(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	team := h.NewTenant("a")
	h.AwaitRBAC()
	name := team + "/r"
	rule := func(spec string) {
		const staged = "serviceAccount: default\nrollout: {steps: [{percent: 100, pause: manual}]}\n"
		h.Apply(harness.RuleIn(team, "r", staged+spec))
	}
	h.Widget(team+"/a", outSelector)
	leader := h.NewEngine().ServeObjects()
	leader.LeaderElect = true
	leader.Start()
	rule("watch: {apiVersion: test.example/v1, kind: Widget, selector: app=x}")
	leader.AwaitState(name, "Running")
	rule(`watch: {apiVersion: test.example/v1, kind: Widget}
hooks: {deleted: [{log: "farewell ${object.metadata.name}"}]}`)
	leader.AwaitRollout(name, "Paused", 1)
	standby := startReplica(h, leader)
	h.Settle()

	leader.Kill()
	h.Delete("Widget/" + team + "/a")
	standby.AwaitLog("farewell a")
}

// The rule skips the pass that the object gets as it leaves, and no later event of it is for a selected object.
func TestAnObjectThatLeavesTheSelectorWhileItIsSkippedLetsGoOfItsChildren(t *testing.T) {
	const spec = selectedWidgets + "pausable: true\nactions:\n" +
		`  - {name: common, shared: true, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: common}}}`
	pause := func(h *harness.Test, value string) {
		h.Patch("Widget/second", "metadata: {annotations: {windvane.dev/paused: "+value+"}}")
	}
	paused := func(end func(h *harness.Test)) func(*harness.Test, *harness.Engine, func()) {
		return func(h *harness.Test, _ *harness.Engine, leave func()) {
			pause(h, `"true"`)
			leave()
			h.Delete("Widget/first")
			h.Settle()
			h.Get("ConfigMap/common")
			end(h)
		}
	}
	t.Parallel()
	for name, skip := range map[string]func(h *harness.Test, engine *harness.Engine, leave func()){
		"PausedAndResumed": paused(func(h *harness.Test) { pause(h, "null") }),
		"PausedAndDeleted": paused(func(h *harness.Test) { h.Delete("Widget/second") }),
		"Suspended": func(h *harness.Test, engine *harness.Engine, leave func()) {
			engine.WriteRule(harness.Rule("r", "suspend: true\n"+spec))
			engine.AwaitState("r", "Suspended")
			leave()
			h.Settle()
			engine.Load(harness.Rule("r", spec))
			h.Delete("Widget/first")
		},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutPushdown(t, "app=x|", func(h *harness.Test, start func(string) *harness.Engine) {
				h.Widget("first", inSelector)
				engine := start(harness.Rule("r", spec))
				h.Await("ConfigMap/common", "")
				h.Widget("second", inSelector)
				engine.AwaitStatus("r", func(status harness.RuleStatus) bool { return status.Objects == 2 })
				skip(h, engine, func() { h.Patch("Widget/second", outSelector) })
				h.AwaitGone("ConfigMap/common")
			})
		})
	}
	t.Run("OwnChild", func(t *testing.T) {
		withAndWithoutPushdown(t, "app=x|", func(h *harness.Test, start func(string) *harness.Engine) {
			h.Widget("second", inSelector)
			start(harness.Rule("r", selectedWidgets+"pausable: true\nactions:"+ownConfig))
			child := h.Await("ConfigMap/second", "")
			pause(h, `"true"`)
			h.Patch("Widget/second", outSelector)
			h.Settle()
			h.ExpectKept(child)
			pause(h, "null")
			h.AwaitGone("ConfigMap/second")
		})
	})
}

func TestAOnceChildIsNotMadeAgainForAnObjectThatReturnsToTheSelector(t *testing.T) {
	withAndWithoutPushdown(t, "app=x|", func(h *harness.Test, start func(string) *harness.Engine) {
		h.Widget("seen", inSelector)
		h.Widget("unseen", inSelector)
		engine := start(harness.Rule("r", selectedWidgets+"actions:"+ownConfig+`
  - name: seed
    once: true
    create: {apiVersion: v1, kind: ConfigMap, metadata: {name: "seed-${object.metadata.name}"}}`))
		h.AwaitNames("ConfigMap", ours, "seen unseen seed-seen seed-unseen")
		engine.Stop()
		h.Patch("Widget/unseen", outSelector)
		engine.Start()
		h.AwaitNames("ConfigMap", ours, "seen seed-seen")
		h.Patch("Widget/seen", outSelector)
		h.AwaitNames("ConfigMap", ours)

		// The engine remembers the receipt of an object that loses it outside the watch, as by kubectl replace.
		h.Patch("Widget/seen", "metadata: {annotations: null}")
		h.Patch("Widget/seen", inSelector)
		h.Patch("Widget/unseen", inSelector)
		h.AwaitNames("ConfigMap", ours, "seen unseen")
		h.Settle()
		h.AwaitNames("ConfigMap", ours, "seen unseen")
	})
}

// A filtered watch reports an object that enters it as created.
func TestExistingFalseLeavesAloneAnOldObjectThatEntersTheSelector(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ spec, selector, outside, inside string }{
		"NewValue": {selectedWidgets + "actions:" + ownConfig, "app=x", outSelector, inSelector},
		"NewLabel": {guardLabelled, "managed", "", "metadata: {labels: {managed: 'true'}}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			h.Widget("old", c.outside)
			selector := "selector: " + c.selector
			h.Run(harness.Rule("r", strings.Replace(c.spec, selector, selector+", existing: false", 1)))
			awaitWatches(h, "widgets", c.selector+"|")
			h.Widget("new", c.outside)
			h.Patch("Widget/old", c.inside)
			h.Patch("Widget/new", c.inside)
			h.Await("ConfigMap/new", "")
			h.Settle()
			h.ExpectAbsent("ConfigMap/old")
		})
	}
}

// A restore drops the status, so the parent is outside a watch that selects by it until its controller has caught up.
func TestARestoredChildFindsAParentThatDoesNotMatchYet(t *testing.T) {
	withAndWithoutPushdown(t, "app=x|", func(h *harness.Test, start func(string) *harness.Engine) {
		h.Widget("a", inSelector)
		engine := start(harness.Rule("r", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
match: object.metadata.labels.app == "x"
actions:`+ownConfig))
		child, parent := h.Await("ConfigMap/a", ""), h.Get("Widget/a")
		lose(h, parent)
		h.AwaitGone("ConfigMap/a")
		awaitFailing := func(count int) {
			engine.AwaitStatus("r", func(status harness.RuleStatus) bool { return status.Failing == count })
		}

		restored := kubectlCreate.restore(h, child)
		awaitFailing(1)
		parent.SetLabels(nil)
		kubectlCreate.restore(h, parent)
		awaitFailing(0)
		h.Patch("Widget/a", inSelector)
		h.Await("ConfigMap/a", "metadata: {ownerReferences: [{name: a}]}")
		h.ExpectKept(restored...)
	})
}

func TestATenantsRoleIsEnoughToFollowObjectsOutsideItsSelector(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	team := h.NewTenant("a")
	rule := harness.RuleIn(team, "r", `
serviceAccount: rules
watch: {apiVersion: test.example/v1, kind: Widget, selector: app=x}
finalizer: {actions: [{wait: object.spec.drained == true}]}`)
	h.Apply(h.Windvane("rbac", "--tenant", h.WriteFile("r.yaml", rule),
		h.WriteFile("crd.yaml", objects.CRD("test.example", "Widget", "Namespaced"))).OK().Stdout)
	h.AwaitRBAC()
	engine := h.NewEngine().ServeObjects()
	engine.Start()
	h.Apply(rule)
	widget := "Widget/" + team + "/a"
	h.Put(widget, inSelector)
	h.AwaitFinalizers(widget, 1)

	engine.Stop()
	h.Patch(widget, outSelector)
	engine.Start()
	awaitWatches(h, "widgets", "app=x|", "|metadata.name=a")
	h.Patch(widget, "spec: {drained: true}")
	h.AwaitFinalizers(widget, 0)
	h.AwaitObjectState("Rule/"+team+"/r", "Running")
	if others := h.Requests().Resource("widgets").Where(func(r controlplane.Request) bool {
		return r.Namespace != team || r.As != "system:serviceaccount:"+team+":rules"
	}); len(others) > 0 {
		t.Errorf("these were not made as the tenant's account in its namespace: %v", others)
	}
}

// The filters must cover whatever a library's vars and functions can select.
func TestAnEditOfALibraryChangesWhatAFilteredRuleFinds(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	library := func(tier string) string {
		return libraryOf("env", "vars: {tier: "+tier+`}
functions: {isOurs: {args: [o], value: "${o.metadata.labels.tier == vars.tier}"}}`)
	}
	for _, tier := range []string{"gold", "silver"} {
		h.Widget(tier, "metadata: {labels: {app: x, tier: "+tier+"}}")
		h.Put("Gadget/"+tier, "metadata: {labels: {app: x, tier: "+tier+"}}")
	}
	engine := h.NewEngine(harness.Rule("r", selectedWidgets+`
use: [env]
match: object.metadata.labels.tier == "bronze" || env.isOurs(object)
related: {parts: {apiVersion: test.example/v1, kind: Gadget, selector: {app: x, tier: "${env.tier}"}}}
actions:
  - name: each
    forEach: related.parts
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-${item.metadata.name}"}}`))
	engine.WriteFile("env.yaml", library("gold"))
	engine.Start()
	h.AwaitNames("ConfigMap", ours, "gold-gold")
	engine.WriteFile("env.yaml", library("silver"))
	h.AwaitNames("ConfigMap", ours, "silver-silver")
	awaitWatches(h, "widgets", "app=x|")
	awaitWatches(h, "gadgets", "app=x,tier|")
}

func TestGuardTellsTheItemOfAGroupThatLeftTheSelectorFromADeletedOne(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for _, name := range numbered(0, 4) {
		h.Put("Gadget/"+name, inSelector)
	}
	h.Widget("a", "")
	engine := h.Run(harness.WidgetRule("r", `
deleteLimit: 1
related: {items: {apiVersion: test.example/v1, kind: Gadget, selector: app=x}}
actions:
  - name: each
    forEach: related.items
    actions:
      - {name: a, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "a-${item.metadata.name}"}}}
      - {name: b, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "b-${item.metadata.name}"}}}`))
	h.AwaitResult("Widget/a", "Reconciled")
	awaitWatches(h, "gadgets", "app=x|")
	h.Delete("Gadget/n000")
	h.Delete("Gadget/n001")
	h.AwaitNames("ConfigMap", ours, "a-n002 b-n002 a-n003 b-n003")
	h.Patch("Gadget/n002", outSelector)
	last := h.AwaitNames("ConfigMap", ours, "a-n003 b-n003")
	h.Patch("Gadget/n003", outSelector)
	awaitHeld(engine, "related.items")
	h.ExpectKept(last...)
}

func TestChartUpgradeToAMistypedSelectorIsHeld(t *testing.T) {
	t.Parallel()
	const widgets = 3
	h := suite.Test(t)
	r, endpoint := newChartRelease(t, h, "$INSTANCE", "$NS"), h.NewEndpoint()
	h.WriteFile("crd.yaml", objects.CRD("test.example", "Widget", "Namespaced"))
	upgrade := func(selector string) {
		h.WriteFile("r.yaml", finalizing(strings.Replace(selectedWidgets, "app=x", selector, 1), endpoint))
		r.helm(`helm upgrade --install $INSTANCE charts/windvane -n $NS --set maxDeletes=2 \
			-f <(windvane rbac r.yaml crd.yaml -o values) --set-file rules.r=r.yaml`)
		h.AwaitRBAC()
	}
	awaitFinalizers := func(count int) {
		for _, name := range numbered(0, widgets) {
			h.AwaitFinalizers("Widget/"+name, count)
		}
	}
	upgrade("app=x")
	putWidgets(h, widgets, inSelector)
	old := r.startPod()
	h.User = old.User
	awaitFinalizers(1)
	awaitWatches(h, "widgets", "app=x|")

	old.Stop()
	upgrade("app=typo")
	engine := r.startPod()
	awaitHeld(engine, "3 objects")
	awaitFinalizers(1)

	// An uninstall finds the finalizers of objects that no revision selects.
	engine.Stop()
	putWidgets(h, widgets, outSelector)
	r.helm("helm uninstall $INSTANCE -n $NS")
	awaitFinalizers(0)
	endpoint.ExpectCalls()
}
