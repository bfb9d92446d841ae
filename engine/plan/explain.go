package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// Explanation says what a set of rules would do to one object, and why. It holds no Secret value.
type Explanation struct {
	Object Name `json:"object"`
	// Instance is the one on whose behalf the passes were made.
	Instance string `json:"instance"`
	// Keyless is true if the passes were made without the instance's signing key.
	Keyless bool `json:"keyless,omitempty"`
	// Claims lists the rules that have created or patched the object, according to its marks.
	Claims []Claim           `json:"claims,omitempty"`
	Rules  []RuleExplanation `json:"rules"`
	// OtherRules names the rules that do not watch the object's kind.
	OtherRules []string `json:"otherRules,omitempty"`
	// UnknownRules names the rules that the instance runs and that could not be tried, for lack of their text.
	UnknownRules []string `json:"unknownRules,omitempty"`
}

// Claim names the instance, rule and parent whose pass has left a mark on an object.
type Claim struct {
	Instance string `json:"instance"`
	Rule     string `json:"rule"`
	Parent   Name   `json:"parent"`
}

// RuleExplanation describes the pass that one rule would make over the object now.
type RuleExplanation struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	// Notes warns of ways in which the running instance may act differently from this pass.
	Notes []string `json:"notes,omitempty"`
	// Selected says whether the object passes the filters of watch, and Matched whether it also satisfies match.
	// Each is nil if the pass stopped before deciding it.
	Selected *bool `json:"selected"`
	Matched  *bool `json:"matched"`
	// Selector is the entry of watch that selects the object, or the reason why none does.
	Selector string   `json:"selector,omitempty"`
	Match    string   `json:"match,omitempty"`
	Facts    []Fact   `json:"facts,omitempty"`
	Lookups  []Lookup `json:"lookups,omitempty"`
	Actions  []Step   `json:"actions,omitempty"`
	Changes  []Change `json:"changes,omitempty"`
	Hooks    []Hook   `json:"hooks,omitempty"`
	// Watches lists what the engine watches in its own cluster for the rule.
	Watches []live.Watch `json:"watches,omitempty"`
	Reason  string       `json:"reason"`
	Message string       `json:"message,omitempty"`
	// WakeAt is when a timer would start the next pass. Every is the rule's resync period.
	WakeAt time.Time `json:"wakeAt,omitzero"`
	Every  string    `json:"every,omitempty"`
}

// Fact is the source text of a subexpression and the value that it had.
type Fact struct {
	Source string `json:"source"`
	Value  any    `json:"value"`
}

// Lookup is the result of one entry of related. Query is empty if a filter evaluated to nil or to an empty value, in
// which case nothing was looked up.
type Lookup struct {
	Name string `json:"name"`
	// Read is false if no expression needed the look-up, or if it failed.
	Read  bool   `json:"read"`
	Query string `json:"query,omitempty"`
	Found []Name `json:"found,omitempty"`
}

// Step is the outcome of one action, with the values that decided its when or wait.
type Step struct {
	Name    string     `json:"name"`
	Verb    rules.Verb `json:"verb"`
	Outcome string     `json:"outcome"`
	Message string     `json:"message,omitempty"`
	When    string     `json:"when,omitempty"`
	Facts   []Fact     `json:"facts,omitempty"`
}

// Hook is what a rule does on one kind of event. It is only listed, because there is no event to run it with.
type Hook struct {
	Event rules.Event `json:"event"`
	// Trigger is the predicate that an event must satisfy for the hook to run, if there is one.
	Trigger string       `json:"trigger,omitempty"`
	Actions []HookAction `json:"actions"`
}

// HookAction is one action of a hook.
type HookAction struct {
	Name string     `json:"name"`
	Verb rules.Verb `json:"verb"`
	When string     `json:"when,omitempty"`
}

// Explain makes a dry run of each rule that watches an object's kind, and describes it.
func Explain(ctx context.Context, in Instance, all []*rules.Rule, o *object.Object) (*Explanation, error) {
	pool := in.connect(ctx)
	defer pool.Close()
	x := &Explanation{Object: nameOf(o.Ref), Instance: in.Name, Keyless: in.Keyless, Rules: []RuleExplanation{}}
	for _, claim := range marks.Claims(o) {
		x.Claims = append(x.Claims, Claim{Instance: claim.Instance, Rule: claim.Rule, Parent: nameOf(claim.Parent.Ref())})
	}
	var watching []*rules.Rule
	for _, rule := range all {
		if rule.SourceOf(o.Kind.GroupKind()) != nil {
			watching = append(watching, rule)
		} else {
			x.OtherRules = append(x.OtherRules, rule.Name)
		}
	}
	published := in.readStatus(ctx)
	watches := live.DescribeWatches(ctx, pool, all, watching, func(rule *rules.Rule) (entry ledger.Entry) {
		if in.Ledger != nil {
			entry = in.Ledger.Inheritance(rule.Name, rule.Formerly)
		}
		return entry
	})
	for _, rule := range watching {
		explained := in.explain(ctx, pool, rule, o)
		explained.noteLastFailure(published, o.Ref)
		explained.Watches = watches[rule.Name]
		x.Rules = append(x.Rules, explained)
	}
	x.UnknownRules = slices.DeleteFunc(in.unpublishedRules(o), func(name string) bool {
		return slices.ContainsFunc(all, func(rule *rules.Rule) bool { return rule.Name == name })
	})
	return x, context.Cause(ctx)
}

func (in Instance) explain(
	ctx context.Context, pool *clusters.Pool, rule *rules.Rule, o *object.Object,
) RuleExplanation {
	single := in.newSingleRun(ctx, pool, rule, o.Ref, false)
	defer single.cache.Close()
	result := single.runner.DryRun(ctx, single.recorder, single.parent, in.Now)
	x := RuleExplanation{Name: rule.Name, Revision: rule.Revision}
	x.Reason, x.Message = single.reporter.outcome(result, single.recorder)
	x.Changes = single.reporter.changes(single.parent, result, single.recorder)
	x.describeMatch(rule, result)
	x.describeLookups(rule, result.Explanation)
	x.describeActions(result.Explanation)
	source := cmp.Or(single.runner.Selecting(result.Explanation), rule.SourceOf(o.Kind.GroupKind()))
	x.describeHooks(rule, source.Triggers)
	x.describeTimers(rule, result, in.Now)
	entry := single.entry
	if text := in.describeRevision(entry, rule, o); text != "" {
		x.Notes = append(x.Notes, text)
	}
	isRunning := rule.Revision == entry.GoodRevision || entry.Rollout.IsActive() || entry.GoodRevision == ""
	if isRunning && entry.State != "" && entry.State != ledger.Running {
		x.Notes = append(x.Notes, fmt.Sprintf("the rule is %s: %s", entry.State, cmp.Or(entry.Message, "it does nothing")))
	}
	for _, message := range unseenChildren(ctx, single.cache) {
		x.Notes = append(x.Notes, "some children may be missing: "+message)
	}
	return x
}

// noteLastFailure adds the failure of the engine's own last pass, if the dry run has not run into it too. A dry run
// sends no write and no request, so it misses those that are refused. published may be nil.
func (x *RuleExplanation) noteLastFailure(published *status.Instance, ref object.Ref) {
	if published == nil {
		return
	}
	rule, _ := published.Rule(x.Name)
	for _, stuck := range rule.Unreconciled {
		isThisObject := stuck.Ref().Unversioned() == ref.Unversioned()
		if isThisObject && pass.Reason(stuck.Reason).IsFailure() && stuck.Message != x.Message {
			x.Notes = append(x.Notes, "the engine's last pass failed: "+stuck.Message)
		}
	}
}

func (x *RuleExplanation) describeMatch(rule *rules.Rule, result pass.Result) {
	run := result.Explanation
	x.Selector = run.Unselected
	if x.Selector == "" && run.Source != nil {
		x.Selector = run.Source.String()
	}
	if run.Source != nil || run.Unselected != "" && run.Decided {
		x.Selected = new(run.Source != nil)
	}
	if run.Decided && x.Selected != nil {
		x.Matched = &result.Matched
	}
	if rule.Match != nil {
		x.Match = rule.Match.String()
		x.Facts = facts(run.Match, run.Redact)
	}
}

func (x *RuleExplanation) describeLookups(rule *rules.Rule, run *pass.Explanation) {
	for _, name := range slices.Sorted(maps.Keys(rule.Related)) {
		i := slices.IndexFunc(run.Lookups, func(l pass.LookupResult) bool { return l.Name == name })
		lookup := Lookup{Name: name, Read: i >= 0}
		if lookup.Read {
			if query := run.Lookups[i].Query; query != nil {
				lookup.Query = run.Redact(query.String())
			}
			for _, ref := range run.Lookups[i].Found {
				lookup.Found = append(lookup.Found, nameOf(redact.Ref(ref, run.Redact)))
			}
		}
		x.Lookups = append(x.Lookups, lookup)
	}
}

func (x *RuleExplanation) describeActions(run *pass.Explanation) {
	for _, result := range run.Actions {
		step := Step{
			Name:    result.Action.Name,
			Verb:    result.Action.Verb,
			Outcome: result.Outcome,
			Message: result.Message,
			When:    sourceOf(result.Action.When),
			Facts:   facts(result.Facts, run.Redact),
		}
		// Only the action at which the pass stopped has a message.
		if x.Reason == Unknown && result.Message != "" {
			step.Outcome = "unknown"
		}
		x.Actions = append(x.Actions, step)
	}
}

func (x *RuleExplanation) describeHooks(rule *rules.Rule, triggers rules.Triggers) {
	for _, event := range []rules.Event{rules.Added, rules.Modified, rules.Deleted, rules.Generic, rules.Errored} {
		hook := Hook{Event: event, Trigger: sourceOf(triggers[event])}
		for _, action := range rule.Hooks[event] {
			hook.Actions = append(hook.Actions, HookAction{Name: action.Name, Verb: action.Verb, When: sourceOf(action.When)})
		}
		if hook.Actions != nil {
			x.Hooks = append(x.Hooks, hook)
		}
	}
}

// sourceOf returns the text of an optional expression, or "" if it is not set.
func sourceOf(e *expression.Expression) string {
	if e == nil {
		return ""
	}
	return e.String()
}

// describeTimers sets WakeAt to the earlier of the pass's own timer and the rule's schedule.
func (x *RuleExplanation) describeTimers(rule *rules.Rule, result pass.Result, now time.Time) {
	x.WakeAt = result.WakeAt.UTC()
	if result.Matched && rule.Schedule != nil {
		if next := rule.Schedule.Next(now); x.WakeAt.IsZero() || !next.IsZero() && next.Before(x.WakeAt) {
			x.WakeAt = next.UTC()
		}
	}
	if result.Matched && rule.Every > 0 {
		x.Every = rule.Every.String()
	}
}

// facts prepares the values of subexpressions for display, without Secret values.
func facts(found []expression.Fact, redactText func(string) string) (shown []Fact) {
	for _, fact := range found {
		value := any(redact.Placeholder)
		if !fact.Secret {
			value = redact.Mask{Text: redactText}.Hide(objectsToNames(fact.Value))
		}
		shown = append(shown, Fact{Source: fact.Source, Value: value})
	}
	return shown
}

// objectsToNames replaces a Kubernetes object, or each one in a list, with its name, to keep the output short.
func objectsToNames(value any) any {
	if items, isList := value.([]any); isList {
		names := make([]any, len(items))
		for i, item := range items {
			names[i] = objectsToNames(item)
		}
		return names
	}
	if object.TextAt(value, "metadata", "uid") == "" {
		return value
	}
	return Name{
		Kind:      object.TextAt(value, "kind"),
		Namespace: object.TextAt(value, "metadata", "namespace"),
		Name:      object.TextAt(value, "metadata", "name"),
	}.String()
}
