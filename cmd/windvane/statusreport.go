package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/status"
)

// shownObjects is how many objects the table of one rule lists.
const shownObjects = 50

// ruleStatus is one item in the output of status -o json.
type ruleStatus struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Message  string `json:"message"`
	Revision string `json:"revision"`
	// GoodRevision differs from Revision while the last good revision runs in place of the newest.
	GoodRevision string `json:"goodRevision"`
	Source       string `json:"source"`
	Objects      int    `json:"objects"`
	Children     int    `json:"children"`
	Waiting      int    `json:"waiting"`
	Stalled      int    `json:"stalled"`
	// NotReady counts the reconciled objects whose Ready condition is not true.
	NotReady int `json:"notReady"`
	// Failing counts the objects whose last pass failed, and Failure is the error of one of them.
	Failing int    `json:"failing"`
	Failure string `json:"failure"`
	// Rollout is set while a rollout is under way.
	Rollout *progress.Counts `json:"rollout,omitempty"`
}

// ruleDetails is the output of status RULE -o json.
type ruleDetails struct {
	ruleStatus
	Unreconciled []status.Object `json:"unreconciled"`
	// Omitted counts the unreconciled objects that are not listed.
	Omitted int `json:"omitted"`
	// NotReadyObjects lists the first of the objects that NotReady counts.
	NotReadyObjects []status.Object `json:"notReadyObjects"`
}

func ruleStatusOf(r *status.Rule) ruleStatus {
	s := ruleStatus{
		Name: r.Name, State: r.State, Message: r.Message, Revision: r.Revision, GoodRevision: r.GoodRevision,
		Source: r.Source, Objects: r.Objects, Children: r.Children, Waiting: r.Waiting, Stalled: r.Stalled,
		Failing: r.Failing, Failure: r.Failure, NotReady: r.NotReady.Count,
	}
	if r.Rollout.IsActive() {
		s.Rollout = &r.Rollout.Counts
	}
	return s
}

// printRules prints the table of rules, and then their messages, which are too long for a column.
func printRules(w io.Writer, rules []status.Rule, format *output) error {
	if format.json() {
		items := make([]ruleStatus, len(rules))
		for i := range rules {
			items[i] = ruleStatusOf(&rules[i])
		}
		return printJSON(w, items)
	}
	table := statusTable{newTable(w)}
	table.addRules(rules)
	for i := range rules {
		r := &rules[i]
		table.addMessages(r)
		if r.Failure != "" {
			table.addMessage(r, "fails for "+r.Failure)
		}
		if r.Stalled > 0 {
			table.addMessage(r, fmt.Sprintf("stalled for %s; to list them, run: windvane status %s",
				counted(r.Stalled, "object"), r.Name))
		}
		if r.NotReady.Count > 0 {
			table.addMessage(r, fmt.Sprintf("%s reconciled but not ready; to list them, run: windvane status %s",
				counted(r.NotReady.Count, "object"), r.Name))
		}
	}
	return table.Flush()
}

// printRule prints one rule, and its objects that are not reconciled or not ready.
func printRule(w io.Writer, r status.Rule, format *output, now time.Time) error {
	if format.json() {
		return printJSON(w, ruleDetails{
			ruleStatus: ruleStatusOf(&r), Unreconciled: append([]status.Object{}, r.Unreconciled...), Omitted: r.Omitted,
			NotReadyObjects: append([]status.Object{}, r.NotReady.Objects...),
		})
	}
	table := statusTable{newTable(w)}
	table.addRules([]status.Rule{r})
	table.addMessages(&r)
	shown := r.Unreconciled[:min(len(r.Unreconciled), shownObjects)]
	notReady := r.NotReady.Objects[:min(len(r.NotReady.Objects), shownObjects-len(shown))]
	table.addObjects(slices.Concat(shown, notReady), now)
	switch total := len(r.Unreconciled) + r.Omitted; {
	case len(shown) < len(r.Unreconciled):
		fmt.Fprintf(table, "\nThese are the first %d of %d; -o json lists %d.\n", len(shown), total, len(r.Unreconciled))
	case len(shown) < total:
		fmt.Fprintf(table, "\nNot listed: %s.\n", counted(total-len(shown), "unreconciled object"))
	case r.Busy:
		fmt.Fprintln(table, "\nSome objects are still queued for a pass.")
	case total+r.NotReady.Count == 0:
		fmt.Fprintln(table, "\nNo object is waiting, stalled or failing.")
	}
	if r.NotReady.Count > 0 {
		fmt.Fprintf(table, "\nReconciled but not ready: %s. `windvane tree` shows the children of one.\n",
			counted(r.NotReady.Count, "object"))
	}
	return table.Flush()
}

// statusTable is a table of rules, of their messages and of their objects.
type statusTable struct{ table }

func (t statusTable) addRules(rules []status.Rule) {
	t.row("NAME", "STATE", "REVISION", "OBJECTS", "WAITING", "STALLED", "FAILING", "CHILDREN", "SOURCE")
	for i := range rules {
		r := &rules[i]
		t.row(r.Name, r.State, r.Revision, strconv.Itoa(r.Objects), strconv.Itoa(r.Waiting), strconv.Itoa(r.Stalled),
			strconv.Itoa(r.Failing), strconv.Itoa(r.Children), r.Source)
	}
}

// addMessages adds what there is to say about the state of a rule.
func (t statusTable) addMessages(r *status.Rule) {
	if r.Message != "" {
		t.addMessage(r, r.Message)
	}
	if r.Rollout.IsActive() {
		t.addMessage(r, fmt.Sprintf("%d of %s moved", r.Rollout.Moved, counted(r.Rollout.Objects, "object")))
	}
	if r.Starting != "" {
		t.addMessage(r, "revision "+r.Starting+" is about to start")
	}
}

func (t statusTable) addMessage(r *status.Rule, text string) {
	fmt.Fprintf(t, "\n%s: %s\n", console.Escape(r.Name), strings.ReplaceAll(escapeLines(text), "\n", "\n  "))
}

func (t statusTable) addObjects(objects []status.Object, now time.Time) {
	if len(objects) > 0 {
		fmt.Fprintln(t)
		t.row("OBJECT", "REASON", "FOR", "ACTION", "MESSAGE")
	}
	for _, o := range objects {
		t.row(o.Ref().String(), o.Reason, console.Age(o.Since, now), o.Action, o.Message)
	}
}
