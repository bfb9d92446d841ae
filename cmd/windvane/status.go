package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/engine/process/leader"
)

// ruleStatus is one row of the table, and one item in the output of -o json.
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
	// Failing counts the objects whose last pass failed, and Failure is the error of one of them.
	Failing int    `json:"failing"`
	Failure string `json:"failure"`
}

func newStatusCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "status",
		SuggestFor: []string{"get", "list"},
		Short:      "List an instance's rules and their states",
		Long: `List each rule of an instance with its state, revision, source and object counts, as the
engine last recorded them in its ledger. It needs no running engine, and says so if the
instance's lease shows that there is none. It needs permission to list the Secrets of the
engine's namespace.

FAILING counts the objects whose last pass failed, and one of them is shown with its reason.
The exit status is 1 if a rule is Waiting, Forbidden, Invalid or Held. Failing objects leave it 0.`,
		Example: `  # The rules of a local run.
  windvane status

  # Those of the Helm release wv in the namespace ops.
  windvane status --instance wv -n ops -o json`,
		Args: argCount(0, 0),
	}
	instance := addInstanceFlag(cmd)
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return runStatus(cmd, c, *instance, format) }
	return cmd
}

func runStatus(cmd *cobra.Command, c *connection, instance string, format *output) error {
	client, stored, err := c.openLedger(cmd.Context(), instance)
	if err != nil {
		return err
	}
	statuses := statusesOf(stored.Entries())
	switch {
	case format.json():
		err = printJSON(cmd.OutOrStdout(), statuses)
	case len(statuses) > 0:
		err = printStatuses(cmd.OutOrStdout(), statuses)
	case !stored.Empty():
		note(cmd, fmt.Sprintf("The instance %s has no rules.", instance))
	}
	if err != nil {
		return err
	}
	if stored.Empty() {
		return fmt.Errorf("no instance %q has run in namespace %s; "+
			"see that its engine has started, or choose another with --instance and -n", instance, c.namespace())
	}
	if since, vacant := leader.Vacant(cmd.Context(), client, c.namespace(), instance); vacant {
		note(cmd, "No engine has held the lease since "+since.Local().Format(time.RFC3339)+
			". Unless one runs with --leader-elect=false, these are the states that the last one left.")
	}
	if slices.ContainsFunc(statuses, ruleStatus.needsAttention) {
		return errFindings
	}
	return nil
}

func statusesOf(entries []ledger.Entry) []ruleStatus {
	statuses := make([]ruleStatus, len(entries))
	for i, e := range entries {
		if !e.RemovedAt.IsZero() {
			e.State = ledger.Removed
		}
		statuses[i] = ruleStatus{
			Name:         e.Name,
			State:        e.State,
			Message:      e.Message,
			Revision:     e.Revision,
			GoodRevision: e.GoodRevision,
			Source:       e.Source,
			Objects:      e.Objects,
			Children:     e.Children,
			Failing:      e.Failing,
			Failure:      e.Failure,
		}
	}
	return statuses
}

func (s ruleStatus) needsAttention() bool {
	return !slices.Contains([]string{ledger.Running, ledger.Suspended, ledger.Removed}, s.State)
}

// printStatuses prints the table, and then the messages, which are too long for a column.
func printStatuses(w io.Writer, statuses []ruleStatus) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTATE\tREVISION\tOBJECTS\tFAILING\tCHILDREN\tSOURCE")
	cell := func(text string) string { return console.Escape(cmp.Or(text, "-")) }
	for _, s := range statuses {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%s\n",
			cell(s.Name), cell(s.State), cell(s.Revision), s.Objects, s.Failing, s.Children, cell(s.Source))
	}
	say := func(s ruleStatus, text string) {
		fmt.Fprintf(table, "\n%s: %s\n", cell(s.Name), strings.ReplaceAll(escapeLines(text), "\n", "\n  "))
	}
	for _, s := range statuses {
		if s.Message != "" {
			say(s, s.Message)
		}
		if s.Failure != "" {
			say(s, "fails for "+s.Failure)
		}
	}
	return table.Flush()
}
