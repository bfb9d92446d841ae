package ui

import (
	"fmt"
	"net/url"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/engine/ui/graph"
)

// rulePage shows one rule: its state, its graph and its objects.
type rulePage struct {
	status.Rule
	// Graph is nil if there is no revision to draw, and NoGraph then says why.
	Graph   *graph.Graph
	NoGraph *notice
	// Stops holds, by the name of an action, the objects whose last pass stopped there.
	Stops map[string]*stop
	// Written is the text of the revision that runs.
	Written string
	// Progress is nil unless there is a rollout.
	Progress *rolloutView

	List *list[objectRow]
	// Caveats say what the list cannot tell.
	Caveats []*notice
}

// stop counts the objects that have stopped at one action. Its state is the worst of theirs.
type stop struct {
	state
	Count int
	// Mixed is true if they are not all in that state.
	Mixed bool
	// AtLeast is true if the engine has not named all the objects that are not reconciled.
	AtLeast bool
	URL     string
}

// Label is the text on the action's node.
func (s *stop) Label() string {
	count := number(s.Count)
	if s.AtLeast {
		count += "+"
	}
	if s.Mixed {
		return count + " stopped"
	}
	return count + " " + s.Name
}

func (s *server) rule(r *request) (*rulePage, error) {
	current, err := r.requestedRule()
	if err != nil {
		return nil, err
	}
	rows := unreconciledRows(current)
	page := &rulePage{Rule: current, Stops: stopsOf(rows, current.Omitted > 0)}
	known, err := s.runningRules(r)
	if current.Rollout != nil {
		page.Progress = &rolloutView{Rollout: current.Rollout, Edit: known.edit(current.Name)}
	}
	if page.NoGraph = whyNoGraph(current, known, err); page.NoGraph == nil {
		rule := known.byName[current.Name]
		page.Graph, page.Written = graph.Of(rule), rule.Text
		found, err := s.selectedBy(r, rule)
		if err != nil {
			page.Caveats = append(page.Caveats, noticeOf(err))
		}
		if found != nil {
			rows = page.addOthers(rows, found, rule.Pausable, unlistedState(current, r.snapshot))
		}
	} else if current.GoodRevision != "" {
		page.caveat("Only the objects that are not reconciled are listed, as the rule's text is not known.")
	}
	if current.Omitted > 0 {
		page.caveat(fmt.Sprintf("The engine names the worst %s. Another %s are not reconciled either, and are among "+
			"those shown as Unlisted.", counted(len(current.Unreconciled), "object"), number(current.Omitted)))
	}
	if current.Busy {
		page.caveat("The engine is working through a queue. An object shows its last result until its turn has come.")
	}
	page.List = filter(r, rows)
	return page, nil
}

// whyNoGraph says why the revision that runs is not known, or returns nil if it is. err is that of runningRules.
func whyNoGraph(current status.Rule, known *running, err error) *notice {
	switch {
	case current.GoodRevision == "", current.State == ledger.Removed:
		return &notice{look: absent, Title: "No revision of this rule runs."}
	case err != nil:
		return noticeOf(err)
	case known.byName[current.Name] == nil:
		return textUnreadable("rule " + current.Name)
	}
	return nil
}

func (p *rulePage) caveat(text string) {
	p.Caveats = append(p.Caveats, &notice{look: unknown, Text: text})
}

// unlistedState returns what can be said of an object that the engine does not name among those of a rule.
func unlistedState(rule status.Rule, instance *status.Instance) string {
	switch {
	case rule.State == ledger.Suspended, rule.NeedsAttention() && rule.Objects == 0:
		return "Idle"
	case rule.Omitted > 0, instance.FromLedger:
		return "Unlisted"
	}
	return "OK"
}

// addOthers adds a row in a state for each of the rule's objects that has none yet.
func (p *rulePage) addOthers(rows []objectRow, found *selected, pausable bool, state string) []objectRow {
	listed := map[object.Ref]bool{}
	for _, row := range rows {
		listed[row.Ref.Unversioned()] = true
	}
	for _, o := range found.objects {
		row := objectRow{Rule: p.Name, Ref: o.Ref, State: state}
		if pausable && o.Annotations.Get(marks.Paused) == "true" {
			row.State = "Paused"
		}
		if !listed[o.Unversioned()] {
			rows = append(rows, row)
		}
	}
	if found.undecided {
		p.caveat("The rule's match needs more than the object, so some of these may not match. Open one to see.")
	}
	return rows
}

// stopsOf counts rows, which are sorted worst first, by their action.
func stopsOf(rows []objectRow, incomplete bool) map[string]*stop {
	stops := map[string]*stop{}
	for _, row := range rows {
		if row.Action == "" {
			continue
		}
		if stops[row.Action] == nil {
			address := withQuery(ruleURL(row.Rule), url.Values{}, "q", actionPrefix+row.Action) + "#list"
			stops[row.Action] = &stop{state: stateOf(row.State), AtLeast: incomplete, URL: address}
		}
		at := stops[row.Action]
		at.Count++
		at.Mixed = at.Mixed || at.Name != row.State
	}
	return stops
}
