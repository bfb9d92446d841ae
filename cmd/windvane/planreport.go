package main

import (
	"fmt"
	"strings"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/process/console"
)

func (r *report) plan(made *plan.Plan) {
	for _, rule := range made.Rules {
		r.line(console.Bold, "rule ", rule.Name, ": ", describeEdit(rule))
		r.state(rule)
		for _, message := range rule.Unseen {
			r.text(console.Yellow, "  ", "? some children may be missing: "+message)
		}
		for _, change := range rule.Changes {
			r.change("  ", change, true)
		}
		r.stops(rule.Stops)
		r.line(console.Plain)
	}
	r.line(console.Bold, summaryLine(made))
}

func describeEdit(rule plan.RulePlan) string {
	if rule.Edit == plan.Removed || rule.Edit == plan.Absent {
		return rule.Edit
	}
	state := rule.State
	if state == ledger.Running || state == ledger.Held {
		state = "matches " + counted(rule.Objects, "object")
	}
	return fmt.Sprintf("%s, revision %s, %s", rule.Edit, rule.Revision, state)
}

// state prints the message that explains a rule's state, if there is one.
func (r *report) state(rule plan.RulePlan) {
	switch {
	case rule.Message == "":
	case rule.State == ledger.Held && rule.Edit != plan.Absent:
		r.text(console.Red, "  ", "Held: "+rule.Message)
	case rule.NeedsAttention() || rule.Edit == plan.Removed:
		r.text(console.Red, "  ", rule.Message)
	default:
		r.text(console.Plain, "  ", rule.Message)
	}
}

// stops prints the passes that would end early. Parents with the same reason and message share one line.
func (r *report) stops(stops []plan.Stop) {
	var texts []string
	parents := map[string][]plan.Name{}
	for _, stop := range stops {
		text := stop.Reason + ": " + stop.Message
		if len(stop.NotReached) > 0 {
			text += "\nnot reached: " + strings.Join(stop.NotReached, ", ")
		}
		if parents[text] == nil {
			texts = append(texts, text)
		}
		parents[text] = append(parents[text], stop.Parent)
	}
	for _, text := range texts {
		r.line(console.Yellow, "  ? ", someNames(parents[text]))
		r.text(console.Plain, "      ", text)
	}
}

func summaryLine(made *plan.Plan) string {
	s := made.Summary
	line := fmt.Sprintf("Plan: %d to create, %d to change, %d to delete", s.Create, s.Change, s.Delete)
	type part struct {
		count int
		text  string
	}
	for _, objects := range []part{
		{s.Replace, "to replace"}, {s.Finalize, "to finalize"}, {s.Send, "to send"}, {s.AtRisk, "at risk"},
		{s.Waiting, "waiting"}, {s.Failing, "failing"}, {s.Unknown, "unknown"},
	} {
		if objects.count > 0 {
			line += fmt.Sprintf(", %d %s", objects.count, objects.text)
		}
	}
	for _, rules := range []part{
		{s.Held, "would be Held"}, {s.Removed, "would be removed"}, {s.Untried, "could not be tried"},
	} {
		if rules.count > 0 {
			line += ". " + counted(rules.count, "rule") + " " + rules.text
		}
	}
	return line + "."
}
