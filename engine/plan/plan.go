package plan

import (
	"context"
	"slices"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules/catalog"
)

// Options is what a plan needs beyond an instance and its new rules.
type Options struct {
	MaxDeletes int
	// Origins holds the absolute paths from which the rules were read.
	Origins []string
	// Progress is told, from several goroutines, of each object that has been tried.
	Progress func(rule string, done, total int)
}

// Plan is what an instance would do with some rules.
type Plan struct {
	Rules   []RulePlan `json:"rules"`
	Summary Summary    `json:"summary"`
}

// Summary counts objects, except for Send, which counts requests, and the last three, which count rules.
type Summary struct {
	Create   int `json:"create"`
	Change   int `json:"change"`
	Replace  int `json:"replace"`
	Delete   int `json:"delete"`
	Finalize int `json:"finalize"`
	Send     int `json:"send"`
	AtRisk   int `json:"atRisk"`
	Waiting  int `json:"waiting"`
	Failing  int `json:"failing"`
	Unknown  int `json:"unknown"`
	Held     int `json:"held"`
	Removed  int `json:"removed"`
	Untried  int `json:"untried"`
}

// Make tries each rule by itself on the cluster as it is now. It writes nothing, and sends no request of a rule.
func Make(ctx context.Context, in Instance, files *catalog.Catalog, options Options) (*Plan, error) {
	clusters := in.connect(ctx)
	defer clusters.Close()
	shelf := newShelf(ctx, clusters)
	defer shelf.hub.Close()

	gathered, signer := clusters.Gather(), in.signer()
	trials := make([]*trial, len(files.Rules))
	for i, rule := range files.Rules {
		entry, previous := in.history(rule)
		trials[i] = &trial{
			edit: compare(rule, previous), Instance: in, Options: options, files: files, shelf: shelf, entry: entry,
			world: open(clusters, *rule, entry), signer: signer, runner: newRunner(rule, signer, entry, false),
		}
		defer trials[i].world.Close()
	}
	gathered()

	plan := &Plan{Rules: []RulePlan{}}
	for _, t := range trials {
		if err := t.run(ctx); err != nil {
			return nil, err
		}
		plan.Rules = append(plan.Rules, t.plan)
	}
	for _, entry := range in.entries() {
		if left, gone := leftOut(entry, trials, options.Origins); gone {
			plan.Rules = append(plan.Rules, left)
		}
	}
	plan.summarize()
	return plan, nil
}

// leftOut describes a rule that the instance has and the files do not.
func leftOut(entry ledger.Entry, trials []*trial, origins []string) (RulePlan, bool) {
	if !entry.RemovedAt.IsZero() || slices.ContainsFunc(trials, func(t *trial) bool { return t.next.Name == entry.Name || t.next.Formerly == entry.Name }) {
		return RulePlan{}, false
	}
	left := RulePlan{Name: entry.Name, Revision: entry.Revision, Edit: Absent, State: entry.State, Objects: entry.Objects, Changes: []Change{}, Stops: []Stop{}}
	fate := "it stops and deletes nothing"
	if len(entry.Finalizers) > 0 {
		fate += ", and its finalizers come off with no clean-up"
	}
	left.Message = "it comes from " + entry.Source + ", and is not among these files; if it is taken from there, " + fate
	if slices.Contains(origins, entry.Origin) {
		left.Edit, left.State, left.Message = Removed, ledger.Removed, fate
	}
	return left, true
}

func (p *Plan) summarize() {
	s := &p.Summary
	counters := map[Effect]*int{
		Create: &s.Create, Update: &s.Change, Adopt: &s.Change, Patch: &s.Change, Revert: &s.Change, Status: &s.Change,
		Replace: &s.Replace, Delete: &s.Delete, Evict: &s.Delete, Finalize: &s.Finalize, Send: &s.Send, AtRisk: &s.AtRisk,
	}
	type tally struct {
		counter *int
		ref     object.Ref
	}
	counted := map[tally]bool{}
	for _, rule := range p.Rules {
		for _, c := range rule.Changes {
			if key := (tally{counters[c.Effect], c.ref}); c.Effect == Send || !counted[key] {
				counted[key] = true
				*key.counter++
			}
		}
		for _, stop := range rule.Stops {
			switch stop.Reason {
			case Unknown:
				s.Unknown++
			case string(pass.Failed), string(pass.Conflict):
				s.Failing++
			case string(pass.Waiting), string(pass.Finalizing):
				s.Waiting++
			}
		}
		switch {
		case rule.Edit == Removed:
			s.Removed++
		case rule.State == ledger.Held && rule.Edit != Absent:
			s.Held++
		case rule.NeedsAttention() || rule.State == Unknown:
			s.Untried++
		}
	}
}
