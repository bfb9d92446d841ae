package plan

import (
	"context"
	"slices"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
)

// Options configures Make.
type Options struct {
	// MaxDeletes is the instance's --max-deletes: a revision that loses more objects is Held.
	MaxDeletes int
	// Origins holds the absolute paths from which the rules were read.
	Origins []string
	// Progress is called after the dry run of each object, from several goroutines.
	Progress func(rule string, done, total int)
}

// Plan is what an instance would do with a set of rules.
type Plan struct {
	Rules   []RulePlan `json:"rules"`
	Summary Summary    `json:"summary"`
}

// Make returns the plan for the rules in some files. Each rule gets dry runs on the cluster as it is now, and does
// not see what the other rules would write.
func Make(ctx context.Context, in Instance, files *catalog.Catalog, options Options) (*Plan, error) {
	pool := in.connect(ctx)
	defer pool.Close()
	fetcher := newChildFetcher(ctx, pool)
	defer fetcher.cache.Close()

	// All rules subscribe before any watch starts, so that a kind which several of them read is listed once.
	startWatches := pool.BatchWatches()
	signer := in.signer()
	planners := make([]*rulePlanner, len(files.Rules))
	for i, rule := range files.Rules {
		entry, previous := in.history(rule)
		planners[i] = &rulePlanner{
			instance: in, options: options, files: files, fetcher: fetcher, rule: rule, entry: entry,
			edit:     impact.Compare(rule, previous),
			cache:    live.NewRuleCache(pool, rule, entry, live.Options{AsCaller: true}),
			runner:   newRunner(rule, signer, entry, false),
			reporter: newReporter(rule, previous, signer),
		}
		defer planners[i].cache.Close()
	}
	startWatches()

	plan := &Plan{Rules: []RulePlan{}}
	for _, planner := range planners {
		if err := planner.run(ctx); err != nil {
			return nil, err
		}
		plan.Rules = append(plan.Rules, planner.plan)
	}
	for _, entry := range in.entries() {
		inFiles := slices.ContainsFunc(files.Rules, func(rule *rules.Rule) bool {
			return rule.Name == entry.Name || rule.Formerly == entry.Name
		})
		if !inFiles && entry.RemovedAt.IsZero() {
			plan.Rules = append(plan.Rules, planMissingRule(entry, options.Origins))
		}
	}
	plan.Summary = summarize(plan.Rules)
	return plan, nil
}

// planMissingRule describes a rule that the instance runs and the files do not contain.
func planMissingRule(entry ledger.Entry, origins []string) RulePlan {
	onRemoval := "it stops and deletes nothing"
	if len(entry.Finalizers) > 0 {
		onRemoval += ", and its finalizers come off with no clean-up"
	}
	plan := RulePlan{
		Name: entry.Name, Revision: entry.Revision, Edit: Absent, State: entry.State, Objects: entry.Objects,
		Changes: []Change{}, Stops: []Stop{},
		Message: "it comes from " + entry.Source + ", and is not among these files; if it is taken from there, " + onRemoval,
	}
	if slices.Contains(origins, entry.Origin) {
		plan.Edit = Removed
		plan.State, plan.Message = ledger.Removed, onRemoval
	}
	return plan
}
