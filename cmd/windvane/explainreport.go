package main

import (
	"fmt"
	"strings"
	"time"

	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/rules"
)

// maxFact is how many characters of a value explain shows in its text output.
const maxFact = 200

func (r *report) explanation(x *plan.Explanation, now time.Time) {
	r.line(console.Bold, x.Object.String())
	for _, claim := range x.Claims {
		r.line(console.Plain, "  is marked by rule ", claim.Rule, " of instance ", claim.Instance,
			", for ", claim.Parent.String())
	}
	for _, rule := range x.Rules {
		r.line(console.Plain)
		r.line(console.Bold, "rule ", rule.Name, ", revision ", rule.Revision)
		for _, text := range rule.Notes {
			r.text(console.Yellow, "  ", text)
		}
		r.matching(rule)
		r.lookups(rule)
		r.actions(rule)
		r.line(outcomeColour(rule.Reason), "  result: ", strings.TrimSuffix(rule.Reason+": "+rule.Message, ": "))
		if len(rule.Changes) > 0 {
			r.line(console.Plain, "  The server has not been asked whether it would accept these changes.")
		}
		r.line(console.Plain, "  next pass: ", describeNextPass(rule, now))
		r.hooks(rule)
		r.watches(rule)
	}
	r.line(console.Plain)
	if x.Keyless {
		r.text(console.Yellow, "", keylessNote)
	}
	if len(x.UnknownRules) > 0 {
		r.line(console.Yellow, "What these rules do is unknown, as their text is not published: ",
			strings.Join(x.UnknownRules, ", "), ". Give their files with --rules.")
	}
	if len(x.Rules)+len(x.UnknownRules) == 0 {
		r.line(console.Plain, "No rule watches ", x.Object.Kind, " in the instance ", x.Instance, ".")
	} else if len(x.OtherRules) > 0 {
		r.line(console.Plain, "These rules do not watch ", x.Object.Kind, ": ", strings.Join(x.OtherRules, ", "), ".")
	}
}

// matching prints whether the rule's watch selects the object, and the result of its match expression.
func (r *report) matching(rule plan.RuleExplanation) {
	if rule.Selected == nil {
		return
	}
	if !*rule.Selected {
		r.line(console.Red, "  watch: does not select it: ", rule.Selector)
		return
	}
	r.line(console.Green, "  watch: selects it: ", rule.Selector)
	if rule.Match == "" {
		return
	}
	verdict, colour := "undecided", console.Yellow
	switch {
	case rule.Matched == nil:
	case *rule.Matched:
		verdict, colour = "true", console.Green
	default:
		verdict, colour = "false", console.Red
	}
	r.line(colour, "  match: ", verdict, ": ", oneLine(rule.Match))
	r.facts(rule.Facts)
}

func (r *report) lookups(rule plan.RuleExplanation) {
	for _, lookup := range rule.Lookups {
		text := "not read"
		switch {
		case len(lookup.Found) > 0:
			text = lookup.Query + ": finds " + someNames(lookup.Found)
		case lookup.Query != "":
			text = lookup.Query + ": finds nothing"
		case lookup.Read:
			text = "finds nothing, as a filter is nil or empty"
		}
		r.line(console.Plain, "  related.", lookup.Name, ": ", text)
	}
}

// actions prints the outcome and the changes of each action, and then the changes that belong to no action.
func (r *report) actions(rule plan.RuleExplanation) {
	shown := map[string]bool{}
	for _, step := range rule.Actions {
		text := step.Outcome
		switch {
		case strings.HasPrefix(step.Message, step.Outcome):
			text = step.Message
		case step.Message != "":
			text += ": " + step.Message
		case step.When != "" && step.Outcome == "skipped":
			text += ": when: " + oneLine(step.When)
		}
		r.line(outcomeColour(step.Outcome), "  ", step.Name, " (", string(step.Verb), "): ", text)
		r.facts(step.Facts)
		shown[step.Name] = true
		for _, change := range rule.Changes {
			if change.Action == step.Name {
				r.change("    ", change, false)
			}
		}
	}
	for _, change := range rule.Changes {
		if !shown[change.Action] {
			r.change("  ", change, false)
		}
	}
}

func (r *report) hooks(rule plan.RuleExplanation) {
	descriptions := map[rules.Event]string{
		rules.Added:    "when the object is created",
		rules.Modified: "when the object changes",
		rules.Deleted:  "when the object is gone",
		rules.Generic:  "on every, schedule or windvane trigger",
		rules.Errored:  "on each new failure",
	}
	for _, hook := range rule.Hooks {
		text := descriptions[hook.Event] + onlyIf(hook.Trigger)
		if rule.Matched != nil && !*rule.Matched && hook.Event != rules.Errored {
			text += "; not while it does not match"
		}
		r.line(console.Plain, "  hooks.", string(hook.Event), ": ", text)
		for _, action := range hook.Actions {
			r.line(console.Plain, "      ", action.Name, " (", string(action.Verb), ")", onlyIf(action.When))
		}
	}
}

// watches prints what the API server sends the engine for the rule.
func (r *report) watches(rule plan.RuleExplanation) {
	if len(rule.Watches) > 0 {
		r.line(console.Plain, "  the API server sends:")
	}
	for _, watch := range rule.Watches {
		r.line(console.Plain, "      for ", watch.String())
	}
}

// onlyIf returns the clause that shows an optional condition.
func onlyIf(condition string) string {
	if condition == "" {
		return ""
	}
	return ", if " + oneLine(condition)
}

// facts prints the values of the subexpressions that decided a condition.
func (r *report) facts(facts []plan.Fact) {
	for _, fact := range facts {
		value := []rune(console.Inline(fact.Value))
		if len(value) > maxFact {
			value = append(value[:maxFact], []rune("...")...)
		}
		r.line(console.Plain, "      ", oneLine(fact.Source), " = ", string(value))
	}
}

func oneLine(source string) string { return strings.Join(strings.Fields(source), " ") }

// outcomeColours holds the colour of an action's outcome or a pass's reason, in lower case. Any other is plain.
var outcomeColours = map[string]console.Colour{
	"done": console.Green, "reconciled": console.Green,
	"failed": console.Red, "conflict": console.Red,
	"waiting": console.Yellow, "withheld": console.Yellow, "finalizing": console.Yellow, "unknown": console.Yellow,
}

func outcomeColour(outcome string) console.Colour { return outcomeColours[strings.ToLower(outcome)] }

func describeNextPass(rule plan.RuleExplanation, now time.Time) string {
	text := "when something that it reads changes"
	if rule.Every != "" {
		text = "within " + rule.Every + ", or " + text
	}
	if !rule.WakeAt.IsZero() {
		text = fmt.Sprintf("at %s (in %s), or %s",
			rule.WakeAt.Format(time.RFC3339), rule.WakeAt.Sub(now).Round(time.Second), text)
	}
	return text
}
