package ui

import (
	"cmp"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/rules"
)

// maxUrgent is how many objects that are not reconciled the overview lists.
const maxUrgent = 5

// overview is the first page: the state of the whole instance, with the worst at the top.
type overview struct {
	Headline state
	Counts   counts
	// Problems holds the errors of sources and files, which may hide rules.
	Problems []string
	// Troubled holds the rules that need attention, and Urgent the worst of the Unreconciled objects.
	Troubled     []ruleRow
	Urgent       []objectRow
	Unreconciled int
	Rules        *list[ruleRow]
	// changing counts the rules that are starting or rolling out.
	changing int
}

// counts holds the numbers of objects of one rule, or of all.
type counts struct{ Objects, Children, Waiting, Stalled, Failing int }

// ruleRow is a rule in the list of the overview.
type ruleRow struct {
	status.Rule
	// Kinds names what the rule watches. It is empty if the rule's text is not known.
	Kinds string
}

func (r ruleRow) state() string { return r.State }

func (r ruleRow) text() string { return r.Name + " " + r.Kinds + " " + r.Source }

// Meter returns the parts of a bar that shows how the rule's objects are doing.
func (r ruleRow) Meter() []segment {
	return meter(r.Objects, share{broken, r.Failing}, share{stalled, r.Stalled}, share{waiting, r.Waiting},
		share{fine, r.Objects - r.Failing - r.Stalled - r.Waiting})
}

// urgency orders rules: the higher, the earlier.
func (r ruleRow) urgency() int {
	switch {
	case r.NeedsAttention():
		return 3
	case r.Failing+r.Stalled > 0:
		return 2
	case r.Waiting > 0 || stateOf(r.State).look == moving:
		return 1
	}
	return 0
}

func (s *server) overview(r *request) (*overview, error) {
	page := &overview{Problems: r.snapshot.Problems}
	// Without the rules' text, the list only lacks the kinds.
	known, _ := s.runningRules(r)
	var rows []ruleRow
	for _, rule := range r.snapshot.Rules {
		row := ruleRow{Rule: rule}
		if known != nil {
			row.Kinds = watchedKinds(known.byName[rule.Name])
		}
		rows = append(rows, row)
		if rule.NeedsAttention() {
			page.Troubled = append(page.Troubled, row)
		}
		if stateOf(rule.State).look == moving {
			page.changing++
		}
		page.Counts.add(rule)
		page.Unreconciled += len(rule.Unreconciled) + rule.Omitted
	}
	slices.SortStableFunc(rows, func(a, b ruleRow) int { return cmp.Compare(b.urgency(), a.urgency()) })
	page.Rules = filter(r, rows)
	urgent := unreconciledRows(r.snapshot.Rules...)
	page.Urgent = urgent[:min(len(urgent), maxUrgent)]
	page.Headline = page.headline()
	return page, nil
}

func (c *counts) add(rule status.Rule) {
	c.Objects += rule.Objects
	c.Children += rule.Children
	c.Waiting += rule.Waiting
	c.Stalled += rule.Stalled
	c.Failing += rule.Failing
}

// headline sums the instance up in one sentence.
func (o *overview) headline() state {
	var subjects []string
	stuck := o.Counts.Stalled + o.Counts.Failing
	if len(o.Problems) > 0 {
		subjects = append(subjects, counted(len(o.Problems), "source error"))
	}
	if len(o.Troubled) > 0 {
		subjects = append(subjects, counted(len(o.Troubled), "rule"))
	}
	if stuck > 0 {
		subjects = append(subjects, counted(stuck, "object"))
	}
	switch subject := strings.Join(subjects, " and "); {
	case len(o.Problems)+len(o.Troubled)+stuck == 1:
		return state{stalled, subject + " needs attention"}
	case subject != "":
		return state{stalled, subject + " need attention"}
	case o.Rules.All == 0:
		return state{absent, "This instance has no rules"}
	case o.changing > 0:
		return state{moving, "Starting or rolling out " + counted(o.changing, "rule")}
	case o.Unreconciled > 0:
		return state{waiting, "Waiting for " + counted(o.Unreconciled, "object")}
	}
	return state{fine, "Nothing needs attention"}
}

// watchedKinds names the kinds that a rule watches. The rule may be nil.
func watchedKinds(rule *rules.Rule) string {
	if rule == nil {
		return ""
	}
	var kinds []string
	for _, source := range rule.Watch {
		kinds = append(kinds, source.Kind.Kind)
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), ", ")
}
