package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"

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
	// Unseen says which children could not be read. Changes to those are missing from the plan.
	Unseen []string `json:"unseen,omitempty"`
}

// NeedsAttention reports whether a rule in the files would not start, or could not be given a dry run.
func (r RulePlan) NeedsAttention() bool {
	blocked := []string{ledger.Held, ledger.Waiting, ledger.Forbidden, ledger.Invalid}
	return r.Edit != Absent && slices.Contains(blocked, r.State)
}

// rulePlanner builds the RulePlan of one rule.
type rulePlanner struct {
	instance Instance
	options  Options
	files    *catalog.Catalog
	fetcher  *childFetcher

	rule     *rules.Rule
	entry    ledger.Entry
	edit     *impact.Edit
	cache    *live.RuleCache
	runner   *runner.Runner
	reporter *reporter

	plan RulePlan
}

// parentPlan is the outcome of the dry run of one parent.
type parentPlan struct {
	matched bool
	changes []Change
	// stop is nil if the pass runs to its end.
	stop *Stop
	lost impact.Losses
	// lostErr says why lost may be incomplete.
	lostErr error
}

// run fills in the plan. It fails only if the context ends: any other problem becomes the rule's state.
func (p *rulePlanner) run(ctx context.Context) error {
	p.plan = RulePlan{
		Name: p.rule.Name, Revision: p.rule.Revision, Edit: Changed, State: ledger.Running,
		Changes: []Change{}, Stops: []Stop{},
	}
	switch {
	case p.entry.GoodRevision == p.rule.Revision:
		p.plan.Edit = Unchanged
	case p.entry.GoodRevision == "" && len(p.entry.Formerly) == 0:
		p.plan.Edit = New
	}
	blocked := p.cache.Sync(ctx)
	if p.rule.Suspend {
		p.plan.State = ledger.Suspended
	} else if err := p.planCRD(ctx); err != nil {
		blocked = err
	}
	if blocked != nil {
		p.setBlocked(blocked)
		return context.Cause(ctx)
	}
	if health := p.cache.Health(); health.Denied != nil {
		p.plan.State, p.plan.Message = ledger.Forbidden, health.Denied.Error()
		return nil
	} else if health.Outside != nil {
		p.plan.Message = health.Outside.Error()
	}
	if held := p.entry.HeldDeletes; held != nil {
		p.plan.Message = "the delete guard holds deletes of this rule after a change of " + held.Cause +
			"; those shown here wait for windvane approve"
	}
	p.plan.Unseen = unseenChildren(ctx, p.cache)
	parents := p.dryRunAll(ctx)
	if err := context.Cause(ctx); err != nil {
		return err
	}
	p.addParents(parents)
	p.addVerdict(ctx, parents)
	return nil
}

// addVerdict sets the rule's state if the supervisor would hold the revision, or could not count its losses.
func (p *rulePlanner) addVerdict(ctx context.Context, parents []parentPlan) {
	approved := p.rule.Approved == p.rule.Revision
	if p.plan.Edit == Unchanged || approved || p.edit.Exempt() {
		return
	}
	lost := impact.Losses{}
	var lostErr error
	for _, parent := range parents {
		maps.Copy(lost, parent.lost)
		lostErr = cmp.Or(lostErr, parent.lostErr)
	}
	if held := p.edit.Verdict(lost, p.options.MaxDeletes); held != nil {
		p.plan.State, p.plan.Message = ledger.Held, held.Message()
	} else if err := cmp.Or(lostErr, p.edit.CheckWatches(ctx, p.cache)); err != nil {
		p.setBlocked(err)
	}
}

// setBlocked sets the state and message of a rule that an error keeps from running.
func (p *rulePlanner) setBlocked(err error) {
	p.plan.State, p.plan.Message = ledger.Waiting, err.Error()
	if notServed, ok := errors.AsType[*kube.NotServedError](err); ok {
		if _, defined := p.files.Defined[notServed.Kind]; defined {
			p.plan.State = Unknown
			p.plan.Message = fmt.Sprintf("what it does is unknown until the CRD of %s is made", notServed.Kind.Kind)
		}
	} else if errors.As(err, new(*kube.DeniedError)) {
		p.plan.State, p.plan.Message = ledger.Forbidden, "with your permissions: "+err.Error()
	} else if errors.As(err, new(*crd.InvalidError)) || errors.As(err, new(*kube.NotWatchableError)) {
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

// dryRunAll makes a dry run of every parent, and returns the outcomes sorted by parent.
func (p *rulePlanner) dryRunAll(ctx context.Context) []parentPlan {
	refs := slices.SortedFunc(maps.Keys(p.cache.Candidates(p.runner)), object.Ref.Compare)
	parents := make([]parentPlan, len(refs))
	var done atomic.Int64
	workqueue.ParallelizeUntil(ctx, impact.Workers, len(refs), func(i int) {
		parents[i] = p.dryRun(ctx, refs[i])
		p.options.Progress(p.rule.Name, int(done.Add(1)), len(refs))
	})
	return parents
}

func (p *rulePlanner) dryRun(ctx context.Context, ref object.Ref) parentPlan {
	client := p.cache.ClientFor(ref)
	recorder := impact.NewRecorder(client, p.fetcher.fetchWith(client), p.instance.Now)
	result := p.runner.DryRun(ctx, recorder, ref, p.instance.Now)
	reason, message := p.reporter.outcome(result, recorder)
	parent := parentPlan{matched: result.Matched, changes: p.reporter.changes(ref, result, recorder)}

	finished := result.Reason == pass.Reconciled || result.Reason == pass.Unmatched
	suspended := result.Reason == pass.Skipped && p.rule.Suspend
	if !finished && !suspended {
		parent.stop = &Stop{Parent: nameOf(ref), Reason: reason, Message: message, NotReached: notReached(result.Explanation)}
	}
	if p.plan.Edit != Unchanged && !p.rule.Suspend {
		parent.lost, parent.lostErr = p.edit.Losses(result, recorder)
		parent.listLosses(ref)
	}
	return parent
}

// listLosses adds a change for each loss that the pass's own writes do not show. Such a loss is either an object at
// risk, or the parent itself when its finalizer has started and not finished.
func (p *parentPlan) listLosses(parent object.Ref) {
	unlisted := maps.Clone(p.lost)
	for _, c := range p.changes {
		if slices.Contains([]Effect{Replace, Delete, Evict, Finalize}, c.Effect) {
			delete(unlisted, c.ref)
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(unlisted), object.Ref.Compare) {
		loss := unlisted[ref]
		c := Change{
			Effect: AtRisk, Object: nameOf(loss.Ref), Parent: nameOf(parent), Action: loss.Action, Detail: loss.Risk, ref: ref,
		}
		if loss.Risk == "" {
			c.Effect = Finalize
		}
		p.changes = append(p.changes, c)
	}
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
