package main

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/plan"
)

func TestMarkdownKeepsLossesAndBlockedRulesWhenHeadingsDoNotFit(t *testing.T) {
	busy := plan.RulePlan{Name: "busy", Edit: plan.Changed, State: ledger.Running}
	for i := range 5000 {
		name := plan.Name{Kind: "ConfigMap", Name: fmt.Sprint("config-", i)}
		diff := []plan.Field{{Path: fmt.Sprint("data.key", i), After: "x"}}
		busy.Changes = append(busy.Changes, plan.Change{Effect: plan.Update, Object: name, Diff: diff})
	}
	busy.Changes = append(busy.Changes, plan.Change{Effect: plan.Delete, Object: plan.Name{Kind: "Pod", Name: "last"}})
	held := plan.RulePlan{Name: "held", Edit: plan.Changed, State: ledger.Held, Message: "too many"}
	comment := markdownOf(&plan.Plan{Rules: []plan.RulePlan{busy, held}}, false)
	if len(comment) > maxComment || len(comment) < maxComment-2*frameSize {
		t.Errorf("the comment has %d bytes", len(comment))
	}
	leftOut := 5000 - strings.Count(comment, "update ConfigMap")
	for _, want := range []string{"delete Pod last", "Held: too many", fmt.Sprint(leftOut, " items of the plan")} {
		if !strings.Contains(comment, want) {
			t.Errorf("the comment lacks %q, and ends with %s", want, comment[len(comment)-500:])
		}
	}
}
