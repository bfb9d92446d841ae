package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestReaderFollowsARolloutThatIsUnderWay(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "{metadata: {labels: {env: dev}}, spec: {size: 1}}")
	h.Widget("b", "spec: {size: 1}")
	const steps = "  rollout: {steps: [{selector: env=dev, pause: manual}]}\n"
	stable := stampRule("r", "1") +
		"    - {name: old, apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: '${object.metadata.name}'}}}\n" +
		steps + "  vars: {revision: stable}\n"
	candidate := stampRule("r", "2") + steps + "  vars: {revision: candidate}\n"
	putRules(h, "rules", "$INSTANCE", h.Expand(stable))
	engine := configMapEngine(h)
	engine.Start()
	awaitChildCount(engine, "r", 4)
	before := engine.Status()["r"].Revision
	putRules(h, "rules", "$INSTANCE", h.Expand(candidate))
	engine.AwaitStatus("r", func(status harness.RuleStatus) bool { return strings.Contains(status.Message, "is paused") })
	h.AwaitGone("ServiceAccount/a")

	// The stable revision needs its permissions until the end.
	crd, err := h.Get("CustomResourceDefinition/widgets.test.example").MarshalJSON()
	h.Must(err)
	h.WriteFile("crd.json", string(crd))
	h.WriteFile("candidate.yaml", candidate)
	rbac := func(flags ...string) harness.Result {
		args := []string{"rbac", "candidate.yaml", "crd.json", "-n", "$NS", "--instance", "$INSTANCE"}
		return h.Windvane(append(args, flags...)...).OK()
	}
	expectNot(t, rbac().Prints("add --live or --stable"), "serviceaccounts")
	expectNot(t, rbac("--live").Prints("serviceaccounts"), "--stable")
	expectNot(t, rbac("--stable", h.WriteFile("stable.yaml", stable)).Prints("serviceaccounts"), "--live")

	becomeReader(h, stable)
	moved := planReadOnly(t, h, "explain", "widget/a").OK().Prints("has moved this object from revision " + before)
	expectNot(t, moved, "old (apply)", "~ update")
	unmoved := planReadOnly(t, h, "explain", "widget/b").OK().Prints("has not moved this object", "old (apply): done")
	expectNot(t, unmoved, "~ update")

	planReadOnly(t, h, "eval", "--rule", "r", "vars.revision", "widget/a").OK().Prints("candidate")
	planReadOnly(t, h, "eval", "--rule", "r", "vars.revision", "widget/b").OK().Prints("stable")

	planReadOnly(t, h, "rollout", "status", "r").Prints("env=dev", "paused")

	report, text := planOf(t, h, 0, candidate)
	report.expect(t, "update ConfigMap/r-b data.stamp:1>2", "delete ServiceAccount/b")
	text.Prints("is paused after step 1", "1. env=dev: 1 object, 0 with changes", "2. the rest: 1 object, 1 with changes")
	report, text = planOf(t, h, 0, stable)
	report.expect(t, "update ConfigMap/r-a data.stamp:2>1", "create ServiceAccount/a")
	expectNot(t, text.Prints("this aborts the rollout"), "the rest")
	_, text = planOf(t, h, 0, stampRule("r", "3")+steps)
	text.Prints("this takes the place of revision", "2 to change")
}
