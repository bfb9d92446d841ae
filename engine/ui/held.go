package ui

import (
	"context"
	"fmt"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
)

// heldPage shows what approving a Held rule would do.
type heldPage struct {
	status.Rule
	// Edit is the difference between the revision that runs and the one that is held, if a revision is held.
	Edit []diffLine
	// Changes is nil if NoPlan says why.
	Changes *list[changeRow]
	NoPlan  *notice
	// Caveats say what Changes may lack.
	Caveats []*notice
}

type changeRow struct{ plan.Change }

func (c changeRow) state() string { return string(c.Effect) }

func (c changeRow) text() string { return fmt.Sprint(c.Object, " ", c.Parent, " ", c.Action) }

func (s *server) held(r *request) (*heldPage, error) {
	current, err := r.requestedRule()
	if err != nil {
		return nil, err
	}
	r.Title, r.Parent = "What is held", &link{Text: current.Name, URL: ruleURL(current.Name)}
	page := &heldPage{Rule: current}
	if current.State != ledger.Held && current.HeldDeletes == nil {
		page.NoPlan = &notice{look: fine, Title: "Nothing of this rule is held."}
		return page, nil
	}
	known, err := s.runningRules(r)
	if err != nil {
		return nil, err
	}
	rule := known.byName[current.Name]
	// If the way back from a candidate is held, it is the stable revision that would delete.
	movesBack := current.Rollout != nil && current.Rollout.Phase == progress.Aborting
	if current.State == ledger.Held && current.Revision != current.GoodRevision && !movesBack {
		rule, page.Edit = known.next[current.Name], known.edit(current.Name)
	}
	if rule == nil {
		page.NoPlan = textUnreadable("rule " + current.Name)
		return page, nil
	}
	planned, err := s.plan(r, known, rule, current)
	if page.NoPlan = noticeOf(err); err == nil {
		page.Changes = filter(r, changeRows(planned))
		page.Caveats = caveatsOf(planned)
	}
	return page, nil
}

// plan returns what a revision would do to the cluster. It reads all of the rule's objects, so it is repeated only
// when the hold changes, or when it has grown old.
func (s *server) plan(r *request, known *running, rule *rules.Rule, current status.Rule) (*plan.RulePlan, error) {
	options := plan.Options{MaxDeletes: r.snapshot.MaxDeletes, Progress: func(string, int, int) {}}
	inputs := known.version + current.Message
	return s.plans.get(r.ctx, current.Name+" "+rule.Revision, inputs, func(ctx context.Context) (*plan.RulePlan, error) {
		in := known.instance
		in.Now = time.Now()
		made, err := plan.Make(ctx, in, &catalog.Catalog{Rules: []*rules.Rule{rule}}, options)
		if err != nil {
			return nil, err
		}
		// A plan that could not be made has no changes, which must not look like nothing to lose.
		planned := &made.Rules[0]
		if planned.State != ledger.Held && planned.NeedsAttention() || planned.State == plan.Unknown {
			return nil, fmt.Errorf("%s: %s", planned.State, planned.Message)
		}
		return planned, nil
	})
}

func caveatsOf(planned *plan.RulePlan) (caveats []*notice) {
	for _, message := range planned.Unseen {
		caveats = append(caveats, childrenMissing(message))
	}
	if len(planned.Stops) > 0 {
		first := planned.Stops[0]
		caveats = append(caveats, &notice{
			look: unknown, Title: "The dry run stops early for " + counted(len(planned.Stops), "object") + ".",
			Text: fmt.Sprintf("What would follow is not listed. %s is %s: %s", first.Parent, first.Reason, first.Message),
		})
	}
	return caveats
}

// changeRows lists the changes of a plan, with those that lose something first.
func changeRows(planned *plan.RulePlan) []changeRow {
	var losses, others []changeRow
	for _, change := range planned.Changes {
		if row := (changeRow{change}); change.Effect.IsLoss() {
			losses = append(losses, row)
		} else {
			others = append(others, row)
		}
	}
	return append(losses, others...)
}
