package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// sharedRule gives the Widgets of each spec.group one ConfigMap, unless the ConfigMap "input" turns that off.
const sharedRule = `
related:
  input: {apiVersion: v1, kind: ConfigMap, name: input, optional: true}
actions:
  - wait: "!object.spec.blocked"
  - name: common
    when: related.input.data.disabled == nil
    shared: true
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.spec.group}"}
      data:
        size: ${object.spec.size ?? related.input.data.size ?? "small"}
        release: one
status:
  size: ${actions.common.data.size}
`

func sharedRuleWith(edits ...string) string {
	return harness.WidgetRule("r", strings.NewReplacer(edits...).Replace(sharedRule))
}

// seedSharers makes the Widgets w0, w1 and so on, which take turns at the groups g0, g1 and so on.
func seedSharers(h *harness.Test, widgets, groups int) {
	for i := range widgets {
		h.Widget(fmt.Sprint("w", i), fmt.Sprintf("{metadata: {labels: {id: w%d}}, spec: {group: g%d}}", i, i%groups))
	}
}

func awaitSharers(h *harness.Test, widgets int, size string) {
	for i := range widgets {
		h.Await(fmt.Sprint("Widget/w", i), "status: {size: "+size+", conditions: [{reason: Reconciled}]}")
	}
}

func TestASharedChildCostsOneWriteAndGoesWithItsLastParent(t *testing.T) {
	t.Parallel()
	const widgets = 12
	h := suite.Test(t)
	expectWrites := func(want int) {
		t.Helper()
		h.Settle()
		if writes := h.Requests().Writes().Resource("configmaps").Named("g0"); len(writes) != want {
			t.Fatalf("want %d writes of the shared child, got %v", want, writes)
		}
	}
	seedSharers(h, widgets, 1)
	engine := h.Run(sharedRuleWith())
	awaitSharers(h, widgets, "small")
	child := h.Expect("ConfigMap/g0", "metadata: {ownerReferences: null}")
	expectWrites(1)
	h.NoWrites(engine.Restart)

	h.Put("ConfigMap/input", "data: {size: large}")
	awaitSharers(h, widgets, "large")
	expectWrites(2)
	if lines := engine.LogLines("differently"); lines != nil {
		t.Errorf("a change that reaches all parents is no conflict: %v", lines)
	}

	engine.Kill()
	for i := range widgets - 1 {
		h.Delete(fmt.Sprint("Widget/w", i))
	}
	engine.Start()
	expectWrites(2)
	h.Delete("ConfigMap/g0")
	h.AwaitReplaced(child)

	h.Delete(fmt.Sprint("Widget/w", widgets-1))
	h.AwaitGone("ConfigMap/g0")
}

func TestParentsThatRenderASharedChildDifferentlyConflict(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(sharedRuleWith())
	h.Reconcile("z", "group: g, size: small")
	child := h.Get("ConfigMap/g")
	h.Attempt("a", "group: g, size: large", "Conflict", "shared with Widget $NS/z")
	engine.Windvane("plan", h.WriteFile("same.yaml", sharedRuleWith())).Prints("renders it differently")
	engine.Windvane("explain", "widget/a").OK().Prints("only if no other parent renders it as it is")
	if explained := engine.Windvane("explain", "widget/z").OK(); strings.Contains(explained.Stdout, "no other parent") {
		t.Errorf("a parent that changes nothing needs no caveat: %s", explained)
	}

	engine.Restart()
	h.Settle()
	h.ExpectUntouched(child)

	h.Delete("Widget/z")
	h.AwaitResult("Widget/a", "Reconciled")
	h.Expect("ConfigMap/g", "data: {size: large}")
	h.ExpectKept(child)
}

func TestASharedChildStaysWhileAnyParentIsUnknown(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	engine := h.Run(harness.Rule("r", `
watch:
  - {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
  - {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}`+harness.Ready+sharedRule))
	h.Reconcile("first", "group: g")
	h.Put("Gadget/second", "spec: {group: g}")
	h.AwaitResult("Gadget/second", "Reconciled")
	child := h.Get("ConfigMap/g")

	engine.Kill()
	h.Delete("Widget/first")
	h.Patch("Gadget/second", "spec: {blocked: true, group: other}")
	proxy.Inject(harness.On(http.MethodGet, "/gadgets", harness.Refuse(http.StatusInternalServerError)))
	engine.Launch()
	engine.AwaitState("r", "Waiting")
	h.Settle()
	h.ExpectKept(child)

	proxy.Heal()
	h.AwaitResult("Gadget/second", "Waiting")
	h.Settle()
	h.ExpectKept(child)

	h.Patch("Gadget/second", "spec: {blocked: false}")
	h.AwaitGone("ConfigMap/g")
}

func TestSharedChildrenAreGuardedAgainstInputsAndEdits(t *testing.T) {
	t.Parallel()
	const widgets, groups = 10, 5
	h := suite.Test(t)
	engine := h.NewEngine(sharedRuleWith())
	engine.Flags = []string{"--max-deletes", "2"}
	engine.Start()
	for i := range widgets {
		h.Reconcile(fmt.Sprint("w", i), fmt.Sprint("group: g", i%groups))
	}
	children := h.List("ConfigMap", ours)
	// The parents that the marks name go, and the others keep the children.
	for i := range groups {
		h.Delete(fmt.Sprint("Widget/w", i))
	}
	engine.Load(sharedRuleWith("disabled == nil", "disabled != 'yes'"))

	h.Put("ConfigMap/input", `data: {disabled: "yes"}`)
	engine.AwaitState("r", "Held")
	engine.Restart()
	h.Settle()
	engine.AwaitState("r", "Held")
	h.Delete("ConfigMap/input")
	engine.AwaitState("r", "Running")
	h.ExpectKept(children...)

	renaming := sharedRuleWith(`"${object.spec.group}"`, `"new-${object.spec.group}"`)
	engine.Windvane("plan", h.WriteFile("next.yaml", renaming), "--max-deletes", "2").Prints("Held", "5 objects")
	engine.WriteRule(renaming)
	engine.AwaitState("r", "Held")
	h.ExpectKept(children...)
	engine.Windvane("approve", "r", "--yes").OK()
	h.AwaitNames("ConfigMap", ours, "new-g0 new-g1 new-g2 new-g3 new-g4")

	for i := groups; i < widgets; i++ {
		h.Delete(fmt.Sprint("Widget/w", i))
	}
	h.AwaitNames("ConfigMap", ours)
}

func TestTheStableSharedChildWinsUntilAllItsParentsHaveMoved(t *testing.T) {
	t.Parallel()
	const widgets, steps = 3, "rollout: {steps: [{selector: id=w0, pause: manual}]}\nstatus:"
	h := suite.Test(t)
	seedSharers(h, widgets, 1)
	engine := h.Run(sharedRuleWith("status:", steps))
	awaitSharers(h, widgets, "small")
	child := h.Get("ConfigMap/g0")

	engine.WriteRule(sharedRuleWith("status:", steps, "release: one", "release: two"))
	engine.AwaitRollout("r", "Paused", 1)
	engine.Restart()
	h.Settle()
	awaitSharers(h, widgets, "small")
	h.ExpectUntouched(child)

	engine.Windvane("rollout", "promote", "r").OK()
	h.Await("ConfigMap/g0", "data: {release: two}")
	engine.AwaitState("r", "Running")
	awaitSharers(h, widgets, "small")
	h.ExpectKept(child)
}

func TestTurningSharedOnAndOffKeepsTheChild(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	unshared := sharedRuleWith("shared: true", "shared: false")
	engine := h.Run(unshared)
	h.Reconcile("a", "group: g")
	child := h.Get("ConfigMap/g")

	engine.Load(sharedRuleWith())
	h.Await("ConfigMap/g", "metadata: {ownerReferences: null}")
	h.Reconcile("b", "group: g")
	h.Delete("Widget/a")

	engine.Load(unshared)
	h.Await("ConfigMap/g", "metadata: {ownerReferences: [{name: b}]}")
	h.Settle()
	h.ExpectKept(child)
}
