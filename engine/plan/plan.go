package plan

import (
	"context"
	"slices"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
)

// Options configures Make.
type Options struct {
	// MaxDeletes is the instance's --max-deletes: a revision that loses more objects is Held.
	MaxDeletes int
	// Origins holds the absolute paths from which the rules were read.
	Origins []string
	// With holds manifests that the plan takes as applied. Namespace is that of those which state none.
	With      []rules.Document
	Namespace string
	// Server has the API server judge each write in a server-side dry run.
	Server bool
	// Progress is called after the dry run of each object, from several goroutines.
	Progress func(rule string, done, total int)
}

// Plan is what an instance would do with a set of rules.
type Plan struct {
	// Keyless is true if the plan was made without the instance's signing key.
	Keyless bool       `json:"keyless,omitempty"`
	With    []Input    `json:"with,omitempty"`
	Unused  []Unused   `json:"unused,omitempty"`
	Rules   []RulePlan `json:"rules"`
	Summary Summary    `json:"summary"`
}

// planContext is what the plans of all rules share.
type planContext struct {
	instance Instance
	options  Options
	files    *catalog.Catalog
	pool     *clusters.Pool
	pending  *pendingWrites
	fetcher  *childFetcher
}

// Make returns the plan for the rules in some files. Each rule gets dry runs on the cluster as it is now, and does
// not see what the other rules would write. Errors in Options.With are returned as a *ManifestError.
func Make(ctx context.Context, in Instance, files *catalog.Catalog, options Options) (*Plan, error) {
	ctx, stopWatches := context.WithCancel(ctx)
	pool := in.connect(ctx)
	defer pool.Close()
	fetcher := newChildFetcher(ctx, pool)
	defer fetcher.cache.Close()

	common := &planContext{instance: in, options: options, files: files, pool: pool, fetcher: fetcher}
	common.pending = newPendingWrites()

	// All rules subscribe before any watch starts, so that a kind which several of them read is listed once.
	startWatches := pool.BatchWatches()
	planners := make([]*rulePlanner, len(files.Rules))
	for i, rule := range files.Rules {
		planners[i] = common.newRulePlanner(rule)
		defer planners[i].cache.Close()
	}
	startWatches()
	// All watches stop at once. Otherwise the rules that share the watch of a closed cache would each list again.
	defer stopWatches()

	plan := &Plan{Keyless: in.Keyless, Unused: unusedAmongRules(files, options.With), Rules: []RulePlan{}}
	for _, planner := range planners {
		planner.define(ctx)
	}
	if err := (inputReader{common}).read(ctx, plan); err != nil {
		return nil, err
	}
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
			missing := planMissingRule(entry, options.Origins)
			if missing.Edit == Absent && files.Libraries > 0 && !in.hasText(entry) {
				missing.Message += "\nits text is not published, so whether these libraries change it is unknown"
			}
			plan.Rules = append(plan.Rules, missing)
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
