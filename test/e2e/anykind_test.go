package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAKindThatAnObjectChoseMakesNoRuleForbidden(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.User = h.ServiceAccount("engine")
	h.Grant("engine",
		`{apiGroups: [""], resources: [secrets, events, configmaps], verbs: ["*"]}`,
		`{apiGroups: [test.example], resources: [widgets, widgets/status], verbs: ["*"]}`,
		`{apiGroups: [""], resources: [limitranges], verbs: [get, list, watch]}`)
	h.AwaitRBAC()
	engine := h.Run(harness.WidgetRule("work", `
actions:
  - {name: items, forEach: object.spec.items, apply: "${item}", kinds: any}
`))
	h.Attempt("unlisted", `items: [{apiVersion: test.example/v1, kind: Gadget, metadata: {name: a}}]`, "Waiting",
		"cannot list gadgets")
	h.Attempt("unwritten", `items: [{apiVersion: v1, kind: LimitRange, metadata: {name: a}}]`, "Failed", "forbidden")
	h.Reconcile("good", `items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: good}}]`)
	engine.AwaitStatus("work", func(s harness.RuleStatus) bool { return s.Objects == 3 && s.Failing == 1 })
	if lines := engine.LogLines(logForbidden); len(lines) > 0 {
		t.Errorf("the rule was Forbidden: %v", lines)
	}

	h.Grant("engine", `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
	h.AwaitResult("Widget/unlisted", "Reconciled")
	h.AwaitResult("Widget/unwritten", "Reconciled")
}

func TestAKindThatOnlyAnEarlierRevisionNamedStillMakesARuleForbidden(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.User = h.ServiceAccount("engine")
	h.Grant("engine",
		`{apiGroups: ["", test.example], resources: [secrets, events, widgets, widgets/status], verbs: ["*"]}`,
		`{apiGroups: [""], resources: [limitranges], verbs: [get, list, watch, create, patch]}`)
	h.AwaitRBAC()
	engine := h.Run(harness.WidgetRule("work",
		`actions: [{name: old, apply: {apiVersion: v1, kind: LimitRange, metadata: {name: old}}}]`))
	h.Reconcile("a", "")
	engine.WriteRule(harness.WidgetRule("work", ""))
	if message := engine.AwaitState("work", "Forbidden").Message; !strings.Contains(message, "delete limitranges") {
		t.Errorf("the message is %q", message)
	}
}
