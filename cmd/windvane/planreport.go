package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/process/console"
)

const keylessNote = "Made without the signing key: the marks of children are not verified, " +
	"and what only the key can tell is unknown."

// section is a part of a plan's text that is kept or left out as a whole, apart from its diff.
type section struct {
	importance importance
	head       func(*report)
	diff       []plan.Field
}

// importance says which sections are left out first if there is no room for all.
type importance int

const (
	aboutChange importance = iota
	aboutStop
	aboutLoss
	aboutRule
	aboutBlockedRule
)

// plan prints a plan as text.
func (r *report) plan(made *plan.Plan, ungrouped bool) {
	for _, s := range sectionsOf(made, ungrouped) {
		s.head(r)
		r.diff(diffIndent, s.diff)
	}
	r.line(console.Plain)
	r.line(console.Bold, summaryLine(made))
}

const diffIndent = "      "

// sectionsOf returns the text of a plan without its summary.
func sectionsOf(made *plan.Plan, ungrouped bool) (sections []section) {
	if made.Keyless || made.With != nil || made.Unused != nil {
		sections = append(sections, section{importance: aboutBlockedRule, head: func(r *report) { r.assumptions(made) }})
	}
	for _, rule := range made.Rules {
		isFirst := len(sections) == 0
		s := section{importance: aboutRule, head: func(r *report) { r.ruleHeading(rule, isFirst) }}
		if rule.NeedsAttention() {
			s.importance = aboutBlockedRule
		}
		sections = append(sections, s)
		for _, group := range groupChanges(rule.Changes, ungrouped) {
			first := group.Changes[0]
			s := section{head: func(r *report) { r.group(group) }, diff: first.Diff}
			if first.Effect.IsLoss() {
				s.importance = aboutLoss
			}
			sections = append(sections, s)
		}
		for _, stops := range groupStops(rule.Stops, ungrouped) {
			sections = append(sections, section{importance: aboutStop, head: func(r *report) { r.stops(stops) }})
		}
	}
	return sections
}

func groupChanges(changes []plan.Change, ungrouped bool) (groups []plan.Group) {
	if !ungrouped {
		return plan.Groups(changes)
	}
	for one := range slices.Chunk(changes, 1) {
		groups = append(groups, plan.Group{Changes: one})
	}
	return groups
}

func groupStops(stops []plan.Stop, ungrouped bool) [][]plan.Stop {
	if ungrouped {
		return slices.Collect(slices.Chunk(stops, 1))
	}
	return plan.StopGroups(stops)
}

// assumptions prints what a plan assumes besides the rules and the cluster, and which manifests it leaves out.
func (r *report) assumptions(made *plan.Plan) {
	if made.Keyless {
		r.line(console.Yellow, keylessNote)
	}
	for _, edit := range []string{plan.New, plan.Changed, plan.Unchanged} {
		var names []plan.Name
		for _, input := range made.With {
			if input.Edit == edit {
				names = append(names, input.Object)
			}
		}
		if names != nil {
			r.line(console.Plain, "With ", counted(len(names), edit+" object"), ": ", someNames(names))
		}
	}
	byReason := map[string][]plan.Unused{}
	for _, unused := range made.Unused {
		byReason[unused.Reason] = append(byReason[unused.Reason], unused)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		r.line(console.Yellow, "Not used, as ", reason, ": ", someNames(byReason[reason]))
	}
}

func (r *report) ruleHeading(rule plan.RulePlan, isFirst bool) {
	if !isFirst {
		r.line(console.Plain)
	}
	r.line(console.Bold, "rule ", rule.Name, ": ", describeEdit(rule))
	r.state(rule)
	for _, message := range rule.Unseen {
		r.text(console.Yellow, "  ", "? some children may be missing: "+message)
	}
	if rule.Rollout != nil {
		r.rolloutSteps(rule.Rollout)
	}
}

func (r *report) rolloutSteps(rollout *plan.Rollout) {
	heading := "rollout"
	if rollout.Uncertain {
		heading += ", unless only settings have changed"
	}
	r.line(console.Plain, fmt.Sprintf("  %s: at most %d unhealthy at once, and %s on failure",
		heading, rollout.MaxUnready, rollout.OnFailure))
	for i, step := range rollout.Steps {
		text := fmt.Sprintf("%d. %s: %s, %d with changes",
			i+1, step.Takes, counted(len(step.Objects), "object"), step.Changing)
		if step.Pause == "manual" {
			text += ", then wait for windvane rollout promote"
		} else if step.Pause != "" {
			text += ", then pause " + step.Pause
		}
		r.line(console.Plain, diffIndent, text)
	}
}

// group prints what comes before the diff of a group's first change.
func (r *report) group(group plan.Group) {
	first := group.Changes[0]
	if len(group.Changes) == 1 {
		first.Diff = nil
		r.change("  ", first, true)
		return
	}
	names := make([]plan.Name, len(group.Changes))
	for i, change := range group.Changes {
		names[i] = change.Object
	}
	r.heading("  ", first, counted(len(names), "object"), first.Action)
	r.line(console.Plain, diffIndent, someNames(names))
	var differences []string
	if len(group.OtherBefore) > 0 {
		differences = append(differences, "the old value of "+someNames(group.OtherBefore))
	}
	if len(group.OtherAfter) > 0 {
		differences = append(differences, "the new value of "+someNames(group.OtherAfter))
	}
	if differences != nil {
		r.line(console.Plain, diffIndent, "This diff is the first one's. Others differ in ",
			strings.Join(differences, ", and in "), ".")
	}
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
	case rule.NeedsAttention(), rule.Edit == plan.Removed:
		r.text(console.Red, "  ", rule.Message)
	default:
		r.text(console.Plain, "  ", rule.Message)
	}
}

// stops prints passes that end early in the same way, with the message of the first.
func (r *report) stops(stops []plan.Stop) {
	parents := make([]plan.Name, len(stops))
	for i, stop := range stops {
		parents[i] = stop.Parent
	}
	first := stops[0]
	r.line(console.Yellow, "  ? ", someNames(parents))
	r.text(console.Plain, diffIndent, first.Reason+": "+first.Message)
	if len(first.NotReached) > 0 {
		r.line(console.Plain, diffIndent, "not reached: ", strings.Join(first.NotReached, ", "))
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
