package ui

import (
	"cmp"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/status"
)

// actionPrefix is put before the name of an action in a search, to find the objects that have stopped there.
const actionPrefix = "at:"

// objectRow is a watched object in a list, with the result of its last pass.
type objectRow struct {
	Rule                   string
	Ref                    object.Ref
	State, Action, Message string
	Since                  time.Time
}

func (o objectRow) state() string { return o.State }

func (o objectRow) text() string {
	return o.Ref.String() + " " + o.Rule + " " + actionPrefix + o.Action + " " + o.Message
}

// unreconciledRows returns the objects that some rules report as not reconciled, worst first and then oldest first.
func unreconciledRows(rules ...status.Rule) (rows []objectRow) {
	for _, rule := range rules {
		for _, o := range rule.Unreconciled {
			rows = append(rows, objectRow{
				Rule: rule.Name, Ref: o.Ref(),
				State: o.Reason, Action: o.Action, Message: o.Message, Since: o.Since,
			})
		}
	}
	severity := func(row objectRow) int { return slices.Index([]look{stalled, broken}, stateOf(row.State).look) }
	slices.SortStableFunc(rows, func(a, b objectRow) int {
		return cmp.Or(cmp.Compare(severity(b), severity(a)), a.Since.Compare(b.Since))
	})
	return rows
}

// objectsPage lists the objects of all rules that are not reconciled.
type objectsPage struct {
	List *list[objectRow]
	// Omitted counts those that the engine has left out of its lists.
	Omitted int
}

func (s *server) unreconciled(r *request) (*objectsPage, error) {
	r.Title = "Not reconciled"
	page := &objectsPage{List: filter(r, unreconciledRows(r.snapshot.Rules...))}
	for _, rule := range r.snapshot.Rules {
		page.Omitted += rule.Omitted
	}
	return page, nil
}
