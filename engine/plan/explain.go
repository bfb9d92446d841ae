package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// Explanation is what some rules make of one object. It holds no Secret value.
type Explanation struct {
	Object Name `json:"object"`
	// Claims lists what the object's marks say that it was made or patched for.
	Claims []Claim           `json:"claims,omitempty"`
	Rules  []RuleExplanation `json:"rules"`
	// OtherRules names those that do not watch the object's kind.
	OtherRules []string `json:"otherRules,omitempty"`
}

// Claim is the pass that has left a mark.
type Claim struct {
	Instance string `json:"instance"`
	Rule     string `json:"rule"`
	Parent   Name   `json:"parent"`
}

// RuleExplanation is the pass that one rule would make now.
type RuleExplanation struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	// Notes says what else bears on the pass.
	Notes []string `json:"notes,omitempty"`
	// Selected and Matched are nil if the pass did not get to judge that.
	Selected *bool `json:"selected"`
	Matched  *bool `json:"matched"`
	// Selector is the entry of watch that selects the object, or why none does.
	Selector string   `json:"selector,omitempty"`
	Match    string   `json:"match,omitempty"`
	Facts    []Fact   `json:"facts,omitempty"`
	Lookups  []Lookup `json:"lookups,omitempty"`
	Actions  []Step   `json:"actions,omitempty"`
	Changes  []Change `json:"changes,omitempty"`
	Hooks    []Hook   `json:"hooks,omitempty"`
	Reason   string   `json:"reason"`
	Message  string   `json:"message,omitempty"`
	// WakeAt is when a timer starts the next pass, and Every the longest time between two generic events.
	WakeAt time.Time `json:"wakeAt,omitzero"`
	Every  string    `json:"every,omitempty"`
}

// Fact is a part of an expression with its value.
type Fact struct {
	Source string `json:"source"`
	Value  any    `json:"value"`
}

// Lookup is one entry of related. Query is empty if a filter rendered nil or empty.
type Lookup struct {
	Name string `json:"name"`
	// Read is false if the pass had no use for it, or it failed.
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

// Hook is what a rule does on one kind of event. No event is at hand, so it is not tried.
type Hook struct {
	Event rules.Event `json:"event"`
	// Trigger is the expression that must admit the event, if there is one.
	Trigger string       `json:"trigger,omitempty"`
	Actions []HookAction `json:"actions"`
}

// HookAction is one action of a hook.
type HookAction struct {
	Name string     `json:"name"`
	Verb rules.Verb `json:"verb"`
	When string     `json:"when,omitempty"`
}

// Explain tries some rules on one object. It writes nothing, and sends no request of a rule.
func Explain(ctx context.Context, in Instance, all []*rules.Rule, o *object.Object) (*Explanation, error) {
	clusters := in.connect(ctx)
	defer clusters.Close()
	x := &Explanation{Object: nameOf(o.Ref, verbatim), Rules: []RuleExplanation{}}
	for _, claim := range marks.Claims(o) {
		x.Claims = append(x.Claims, Claim{claim.Instance, claim.Rule, nameOf(claim.Parent.Ref(), verbatim)})
	}
	for _, rule := range all {
		if Watched(rule, o.Ref) != nil {
			x.Rules = append(x.Rules, in.explain(ctx, clusters, rule, o.Ref))
		} else {
			x.OtherRules = append(x.OtherRules, rule.Name)
		}
	}
	return x, context.Cause(ctx)
}

// Watched gives a rule's first entry of watch for an object's kind, or nil.
func Watched(rule *rules.Rule, ref object.Ref) *rules.Source {
	for _, source := range rule.Watch {
		if source.Kind.GroupKind() == ref.Kind.GroupKind() {
			return source
		}
	}
	return nil
}

func (in Instance) explain(ctx context.Context, clusters *live.Clusters, rule *rules.Rule, ref object.Ref) RuleExplanation {
	entry, previous := in.history(rule)
	e, signer := compare(rule, previous), in.signer()
	p := in.probe(ctx, clusters, rule, entry, signer, ref)
	defer p.Close()
	ref = p.runner.Key(ref)
	result := p.runner.DryRun(ctx, p.recorder, ref, in.Now)
	x := RuleExplanation{Name: rule.Name, Revision: rule.Revision}
	x.Reason, x.Message = e.outcome(result, p.recorder)
	x.Changes = e.changes(ref, result, p.recorder, signer)
	x.describeMatch(rule, result)
	x.describeWork(rule, result.Explanation)
	x.describeHooks(rule, cmp.Or(p.runner.Selecting(result.Explanation), Watched(rule, ref)).Triggers)
	x.describeTimers(rule, result, in.Now)
	switch {
	case entry.GoodRevision != "" && entry.GoodRevision != rule.Revision:
		x.Notes = append(x.Notes, "the instance runs another revision, "+entry.GoodRevision)
	case entry.State != "" && entry.State != ledger.Running:
		x.Notes = append(x.Notes, fmt.Sprintf("the rule is %s: %s", entry.State, cmp.Or(entry.Message, "it does nothing")))
	}
	for _, message := range unseen(ctx, p.RuleCache) {
		x.Notes = append(x.Notes, "some children may be missing: "+message)
	}
	return x
}

func (x *RuleExplanation) describeMatch(rule *rules.Rule, result pass.Result) {
	t := result.Explanation
	if t.Unselected != "" {
		x.Selector = t.Unselected
	} else if t.Source != nil {
		x.Selector = t.Source.String()
	}
	if t.Source != nil || t.Unselected != "" && t.Decided {
		x.Selected = new(t.Source != nil)
	}
	if t.Decided && x.Selected != nil {
		x.Matched = &result.Matched
	}
	if rule.Match != nil {
		x.Match, x.Facts = rule.Match.String(), facts(t.Match, t.Redact)
	}
}

func (x *RuleExplanation) describeWork(rule *rules.Rule, t *pass.Explanation) {
	for _, name := range slices.Sorted(maps.Keys(rule.Related)) {
		lookup := Lookup{Name: name}
		if i := slices.IndexFunc(t.Lookups, func(l pass.LookupResult) bool { return l.Name == name }); i >= 0 {
			if lookup.Read = true; t.Lookups[i].Query != nil {
				lookup.Query = t.Redact(t.Lookups[i].Query.String())
			}
			for _, ref := range t.Lookups[i].Found {
				lookup.Found = append(lookup.Found, nameOf(ref, t.Redact))
			}
		}
		x.Lookups = append(x.Lookups, lookup)
	}
	for _, traced := range t.Actions {
		step := Step{Name: traced.Action.Name, Verb: traced.Action.Verb, Outcome: traced.Outcome, Message: traced.Message, Facts: facts(traced.Facts, t.Redact)}
		if step.When = sourceOf(traced.Action.When); x.Reason == Unknown && traced.Message != "" {
			step.Outcome = "unknown"
		}
		x.Actions = append(x.Actions, step)
	}
}

func (x *RuleExplanation) describeHooks(rule *rules.Rule, triggers rules.Triggers) {
	for _, event := range []rules.Event{rules.Added, rules.Modified, rules.Deleted, rules.Generic, rules.Errored} {
		hook := Hook{Event: event, Trigger: sourceOf(triggers[event])}
		for _, action := range rule.Hooks[event] {
			hook.Actions = append(hook.Actions, HookAction{action.Name, action.Verb, sourceOf(action.When)})
		}
		if hook.Actions != nil {
			x.Hooks = append(x.Hooks, hook)
		}
	}
}

// sourceOf gives "" for an expression that is not stated.
func sourceOf(e *expression.Expression) string {
	if e == nil {
		return ""
	}
	return e.String()
}

func (x *RuleExplanation) describeTimers(rule *rules.Rule, result pass.Result, now time.Time) {
	x.WakeAt = result.WakeAt
	if result.Matched && rule.Schedule != nil {
		if next := rule.Schedule.Next(now); x.WakeAt.IsZero() || !next.IsZero() && next.Before(x.WakeAt) {
			x.WakeAt = next
		}
	}
	if x.WakeAt = x.WakeAt.UTC(); result.Matched && rule.Every > 0 {
		x.Every = rule.Every.String()
	}
}

func facts(found []expression.Fact, hide func(string) string) (shown []Fact) {
	for _, fact := range found {
		value := any(redact.Placeholder)
		if !fact.Secret {
			value = mask{redact: hide}.hide(abridge(fact.Value))
		}
		shown = append(shown, Fact{fact.Source, value})
	}
	return shown
}

// abridge puts the names of Kubernetes objects in their place.
func abridge(value any) any {
	if items, isList := value.([]any); isList {
		short := make([]any, len(items))
		for i, item := range items {
			short[i] = abridge(item)
		}
		return short
	}
	if object.TextAt(value, "metadata", "uid") != "" {
		return Name{Kind: object.TextAt(value, "kind"), Namespace: object.TextAt(value, "metadata", "namespace"), Name: object.TextAt(value, "metadata", "name")}.String()
	}
	return value
}
