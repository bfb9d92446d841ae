package ruletest

import (
	"strings"
	"testing"

	"windvane.dev/windvane/rules"
)

const (
	// breakRule makes the rule of withSteps wait for ever, in a rollout.
	breakRule = `{give: {ConfigMap n/a: {}, ConfigMap n/b: {}}},
 {edit: {Rule r: {spec: {actions: [wait: object.data.a != nil], rollout: {}}}}}, `
	unusedVar = `
---
{apiVersion: windvane.dev/v1alpha1, kind: Library, metadata: {name: lib}, spec: {vars: {a: 1}}}`
)

func TestErrorsInStepsThatChangeRules(t *testing.T) {
	for steps, want := range map[string]string{
		"{edit: {Rule s: {}}}":                             "2:9: the files under test have no Rule s",
		"{edit: {RuleTest t: {}}}":                         "have no RuleTest t",
		"{edit: {Rule r: true}}":                           "Rule r must be a map",
		"{edit: {}}":                                       "changes no rule",
		"{edit: {Library lib: {spec: {vars: {b: 2}}}}}":    "2:2: this edit changes no rule",
		"{edit: {Rule r: {spec: {match: vars.x}}}}":        "2:2: after this edit, Rule r: spec.match: ",
		"{edit: {Rule r: {spec: {match: object.dta}}}}":    "after this edit, Rule r: spec.match: ",
		"{edit: {Rule r: {metadata: {name: s}}}}":          "would remove or rename the rule r",
		"{rules: [testdata/missing]}":                      "testdata/missing",
		"{revert: true}":                                   "no change of the rules to revert",
		breakRule + "{revert: true}, {revert: true}":       "no change of the rules to revert",
		"{rollout: {s: abort}}":                            `there is no rule "s"`,
		"{rollout: {r: stop}}":                             "must be abort, promote or promote --full",
		"{state: {s: Running}}":                            `there is no rule "s"`,
		"{state: {r: running}}":                            "must be Running, RollingOut, Halted",
		"{state: {site: Running}, rules: [testdata/next]}": "",
	} {
		_, errs := Load(rules.File{Name: "<text>", Data: []byte(withSteps(steps) + unusedVar)})
		if want == "" && len(errs) > 0 || want != "" && (len(errs) != 1 || !strings.Contains(errs[0].Error(), want)) {
			t.Errorf("%s: got %v, want %q", steps, errs, want)
		}
	}
}

func TestStepsThatChangeRulesCanFail(t *testing.T) {
	for steps, want := range map[string]string{
		"{state: {r: Halted}}":                             "the rule r is not Halted, but Running",
		"{rollout: {r: abort}}":                            "the rule r has no rollout",
		breakRule + "{state: {r: Running}}":                "is not Running, but RollingOut: revision ",
		breakRule + "{rollout: {r: promote}}":              "there is nothing to promote",
		breakRule + "{advance: 10m}":                       "rule r: Halted: revision ",
		breakRule + "{advance: 9m59s, state: {r: Halted}}": "is not Halted, but RollingOut",
	} {
		if result := loadText(t, withSteps(steps)).Run(t.Context()); !strings.Contains(result.Details(), want) {
			t.Errorf("%s: got %q, want %q", steps, result.Details(), want)
		}
	}
}
