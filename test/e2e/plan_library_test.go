package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

const planLibraries = `---
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata: {name: settings}
spec:
  vars: {colour: red, shape: round, spare: unused}
---
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata: {name: paint}
spec:
  use: [settings]
  vars: {coat: "two of ${settings.colour}"}
`

func TestPlanOfALibraryCoversEachRuleThatItChanges(t *testing.T) {
	t.Parallel()
	user := func(name, library, expression string) string {
		return stampRule(name, "${"+expression+"}") + "  use: [" + library + "]\n"
	}
	direct := user("direct", "settings", "settings.colour")
	all := planLibraries + direct + user("indirect", "paint", "paint.coat") + user("other", "settings", "settings.shape")
	settings, _, _ := strings.Cut(planLibraries, "\n---")
	for _, source := range []string{"files", "ConfigMaps"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			h.Widget("a", "spec: {size: 1}")
			var engine *harness.Engine
			if source == "files" {
				engine = h.NewEngine()
				engine.WriteFile("all.yaml", all)
			} else {
				engine = configMapEngine(h)
				putRules(h, "rules", "$INSTANCE", h.Expand(all))
			}
			engine.Start()
			for _, rule := range []string{"direct", "indirect", "other"} {
				awaitChildCount(engine, rule, 1)
			}
			engine.Stop()
			plan := func(text string) harness.Result {
				return h.Windvane("plan", h.WriteFile("planned.yaml", text), "-n", "$NS", "--instance", "$INSTANCE")
			}
			blue := strings.Replace(settings, "red", "blue", 1)
			if source == "ConfigMaps" {
				becomeReader(h, all)
				plan(user("direct", "settings", "settings.spare")).OK().Prints(`+ data.stamp: "unused"`)
			}
			plan(blue).OK().Prints("rule direct: changed", `+ data.stamp: "blue"`,
				"rule indirect: changed", `+ data.stamp: "two of blue"`, "rule other: absent", "2 to change")
			plan(direct).OK().Prints("rule direct: unchanged", "0 to change")
			plan(strings.Replace(settings, "shape", "shap", 1)).Exits(1).Prints("shape")
			if source == "files" {
				becomeReader(h, all)
				plan(blue).OK().Prints("whether these libraries change it is unknown")
			}
		})
	}
}

func TestReaderPlansATenantRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := startWithTenants(h)
	rule := tenantRule("$NS-a", "web", "use: [settings]\n"+copySize+"  - {name: account, apply: "+
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: '${settings.name}'}}}\n")
	const library = `---
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata: {name: settings, namespace: $NS-a}
spec: {vars: {name: old}}
`
	h.Apply(library + rule)
	h.Widget("$NS-a/web", "spec: {size: 1}")
	h.AwaitResult("Widget/$NS-a/web", "Reconciled")
	awaitChildCount(engine, h.Expand("$NS-a/web"), 2)
	engine.Stop()
	becomeReader(h, library+rule)

	report, text := planOf(t, h, 0, rule)
	report.expect(t)
	text.Prints(h.Expand("rule $NS-a/web: unchanged"))
	report, _ = planOf(t, h, 0, strings.Replace(library, "old", "new", 1))
	report.expect(t, "create ServiceAccount/new", "delete ServiceAccount/old")
}
