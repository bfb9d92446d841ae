package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
)

// The values of RulePlan.Edit, which compares a rule with what the instance runs. A rule that the instance runs and
// the files lack is Removed if it was loaded from one of the plan's paths, and otherwise Absent.
const (
	New       = "new"
	Changed   = "changed"
	Unchanged = "unchanged"
	Removed   = "removed"
	Absent    = "absent"
)

// RulePlan is what one rule would do. For a Held rule, it is what the rule would do once approved.
type RulePlan struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	Edit     string `json:"edit"`
	// State is Unknown, or one of the states in package ledger.
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
	// Objects counts the watched objects that match the rule.
	Objects int      `json:"objects"`
	Changes []Change `json:"changes"`
	Stops   []Stop   `json:"stops"`
	// Rollout is nil if the revision would reach all objects at once.
	Rollout *Rollout `json:"rollout,omitempty"`
	// Unseen says which children could not be read. Changes to those are missing from the plan.
	Unseen []string `json:"unseen,omitempty"`

	// tried is true if the rule's objects have had their dry runs.
	tried bool
}

// NeedsAttention reports whether a rule in the files would not start or would be held, could not be given a dry run,
// or makes a write that the API server refuses.
func (r RulePlan) NeedsAttention() bool {
	return r.isBlocked() || slices.ContainsFunc(r.Stops, func(stop Stop) bool { return stop.Refused })
}

func (r RulePlan) isBlocked() bool {
	blocked := []string{ledger.Held, ledger.Waiting, ledger.Forbidden, ledger.Invalid}
	return r.Edit != Absent && slices.Contains(blocked, r.State)
}

// rulePlanner builds the RulePlan of one rule.
type rulePlanner struct {
	*planContext
	deployed
	rule     *rules.Rule
	edit     *impact.Edit
	cache    *live.RuleCache
	runner   *runner.Runner
	reporter *reporter
	// forecast is nil unless Options.With changes an object.
	forecast *runner.Forecast
	// written holds, for a rule with flow.serial, what the dry runs so far have written.
	written *pendingWrites
	// defineErr is why the rule's CRD cannot be applied.
	defineErr error

	plan RulePlan
}

// newRulePlanner starts the watches of a rule. The caller must close the planner's cache.
func (c *planContext) newRulePlanner(rule *rules.Rule) *rulePlanner {
	p := &rulePlanner{planContext: c, deployed: c.instance.deployed(rule), rule: rule}
	signer := c.instance.signer()
	p.edit = impact.Compare(rule, p.previous)
	p.cache = live.NewRuleCache(c.pool, rule, p.entry, live.Options{AsCaller: true})
	p.reporter = p.deployed.reporter(rule, signer)
	p.plan = RulePlan{
		Name: rule.Name, Revision: rule.Revision, Edit: Changed, State: ledger.Running,
		Changes: []Change{}, Stops: []Stop{},
	}
	switch {
	case p.entry.GoodRevision == rule.Revision && !p.aborts:
		p.plan.Edit = Unchanged
	case p.entry.GoodRevision == "" && len(p.entry.Formerly) == 0:
		p.plan.Edit = New
	}
	p.runner = newRunner(rule, signer, p.entry, runner.Options{
		MaxDeletes: c.options.MaxDeletes, DeletesApproved: p.isApproved(),
	})
	return p
}

// define plans the rule's CRD. If that changes, the new kinds become pending.
func (p *rulePlanner) define(ctx context.Context) {
	if p.rule.Suspend {
		p.plan.State = ledger.Suspended
		return
	}
	p.defineErr = p.planCRD(ctx)
	if p.defineErr == nil && len(p.plan.Changes) > 0 {
		maps.Copy(p.pending.kinds, catalog.DefinedBy(p.rule))
	}
}

// run fills in the plan. It fails only if the context ends: any other problem becomes the rule's state.
func (p *rulePlanner) run(ctx context.Context) error {
	if blocked := cmp.Or(p.defineErr, p.sync(ctx)); blocked != nil {
		p.setBlocked(blocked)
		return context.Cause(ctx)
	}
	if health := p.cache.Health(); health.Denied != nil && !deniesSecrets(health.Denied) {
		p.plan.State, p.plan.Message = ledger.Forbidden, health.Denied.Error()
		return nil
	} else if health.Outside != nil {
		p.plan.Message = health.Outside.Error()
	}
	refs, err := p.candidates(ctx)
	if err != nil {
		p.setBlocked(err)
		return context.Cause(ctx)
	}
	if len(p.pending.objects) > 0 {
		p.forecast = p.runner.NewForecast()
	}
	p.plan.Unseen = unseenChildren(ctx, p.cache)
	parents := p.dryRunAll(ctx, refs)
	if err := context.Cause(ctx); err != nil {
		return err
	}
	p.plan.tried = true
	p.addParents(parents)
	p.plan.Message = strings.TrimSpace(p.plan.Message + "\n" + p.describeRunningRollout())
	p.addRollout(parents)
	p.addDeleteHold()
	p.addVerdict(ctx, parents)
	for _, parent := range parents {
		if parent.denied != nil {
			p.plan.State = ledger.Forbidden
			p.plan.Message = "a server-side dry run needs the permission to write, and you " + parent.denied.Error()
			break
		}
	}
	return nil
}

// sync waits for the rule's watches, and returns the error of one without which no dry run is of use.
func (p *rulePlanner) sync(ctx context.Context) error {
	err := p.cache.Sync(ctx)
	if deniesSecrets(err) && p.rule.SourceOf(kube.Secrets().Kind.GroupKind()) == nil {
		return nil // Only the passes that look up a Secret are unknown.
	}
	if p.isAboutToBeServed(err) {
		return nil
	}
	return err
}

// isAboutToBeServed reports whether an error is about a kind that the plan defines, and has objects of.
func (p *rulePlanner) isAboutToBeServed(err error) bool {
	notServed, ok := errors.AsType[*kube.NotServedError](err)
	if !ok || len(notServed.Versions) > 0 { // A kind that has other versions may have objects, which cannot be read yet.
		return false
	}
	_, defined := p.pending.kinds[notServed.Kind]
	return defined && p.pending.byKind[notServed.Kind.GroupKind()] != nil
}

// setBlocked sets the state and message of a rule that an error keeps from running.
func (p *rulePlanner) setBlocked(err error) {
	p.plan.State, p.plan.Message = ledger.Waiting, err.Error()
	notServed, isNotServed := errors.AsType[*kube.NotServedError](err)
	switch {
	case isNotServed:
		if _, defined := p.files.Defined[notServed.Kind]; !defined {
			return
		}
		until := "is made"
		if len(notServed.Versions) > 0 {
			until = "serves " + notServed.Kind.Version
		}
		p.plan.State = Unknown
		p.plan.Message = fmt.Sprintf("what it does is unknown until the CRD of %s %s", notServed.Kind.Kind, until)
	case deniesSecrets(err):
		p.plan.State, p.plan.Message = Unknown, "with your permissions: "+err.Error()
	case errors.As(err, new(*kube.DeniedError)):
		p.plan.State, p.plan.Message = ledger.Forbidden, "with your permissions: "+err.Error()
	case errors.As(err, new(*crd.InvalidError)), errors.As(err, new(*kube.NotWatchableError)):
		p.plan.State = ledger.Invalid
	}
}

// unseenChildren says why some of a rule's children cannot be read.
func unseenChildren(ctx context.Context, cache *live.RuleCache) (messages []string) {
	for _, scope := range impact.UnsyncedScopes(ctx, cache) {
		messages = append(messages, scope.Err.Error())
	}
	if err := cache.Health().Unwatched; err != nil {
		messages = append(messages, err.Error())
	}
	return slices.Compact(messages)
}

// addParents adds the dry runs to the plan. Dry runs do not see each other's writes, so several may create or delete
// the same object. In a real run only the first would, and a second creation would be a Conflict.
func (p *rulePlanner) addParents(parents []parentPlan) {
	creators := map[object.Ref]Name{}
	deleted := map[object.Ref]bool{}
	for _, parent := range parents {
		if parent.matched {
			p.plan.Objects++
		}
		for _, c := range parent.changes {
			creator, created := creators[c.ref]
			deletes := c.Effect == Delete || c.Effect == Evict
			switch {
			case c.Effect == Create && created:
				message := fmt.Sprintf("%s: %s renders %s too", c.Action, creator, c.Object)
				parent.stop = &Stop{Parent: c.Parent, Reason: string(pass.Conflict), Message: message}
				continue
			case c.Effect == Create:
				creators[c.ref] = c.Parent
			case deletes && deleted[c.ref]:
				continue
			case deletes:
				deleted[c.ref] = true
			}
			p.plan.Changes = append(p.plan.Changes, c)
		}
		if parent.stop != nil {
			p.plan.Stops = append(p.plan.Stops, *parent.stop)
		}
	}
}
