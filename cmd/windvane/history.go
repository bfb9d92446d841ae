package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/console"
)

// diffContext is how many unchanged lines a diff shows around each change.
const diffContext = 3

func newHistoryCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history RULE [REVISION [REVISION]]",
		Short: "List the last ten revisions of a rule, or print or compare their texts",
		Long: `List the last ten revisions that have run, with the newest first. With one revision, print its
text, which includes what it used of its libraries. With two, show how the second differs from
the first. --diff shows what a revision changed, and without one, what the newest changed.

A text may hold credentials, so it needs permission to read the Secrets of the engine's namespace.`,
		Example: `  # What has run.
  windvane history app --instance wv -n ops

  # What the last edit changed.
  windvane history app --diff

  # Get an earlier text back.
  windvane history app r0a1b2c3d4e5f > app.yaml`,
		Args: argCount(1, 3),
	}
	addInstanceFlag(cmd)
	format := addOutputFlag(cmd)
	diff := cmd.Flags().Bool("diff", false, "show what the revision changed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		history, err := readHistory(cmd, c, args[0])
		if err != nil {
			return err
		}
		chosen, err := chooseRevisions(history, args[1:], *diff)
		switch {
		case err != nil:
			return err
		case format.json() && chosen == nil:
			return printJSON(cmd.OutOrStdout(), history)
		case chosen == nil:
			return printHistory(cmd.OutOrStdout(), history)
		case len(chosen) == 1 && !format.json():
			_, err = io.WriteString(cmd.OutOrStdout(), chosen[0].Text)
			return err
		}
		return printReport(cmd, format, chosen, func(r *report) { writeTextDiff(r, chosen[0], chosen[1]) })
	}
	return cmd
}

func readHistory(cmd *cobra.Command, c *connection, rule string) ([]ledger.Revision, error) {
	client, instance, err := c.connectToInstance(cmd)
	if err != nil {
		return nil, err
	}
	stored, err := ledger.Open(cmd.Context(), client, instance.Namespace, instance.Name)
	if err != nil {
		return nil, err
	}
	if _, err := entryOf(stored, instance, rule); err != nil {
		return nil, err
	}
	history, err := stored.History(cmd.Context(), rule)
	if err == nil && len(history) == 0 {
		err = fmt.Errorf("no revision of rule %s has run yet; windvane status says why", rule)
	}
	return history, err
}

// chooseRevisions returns the revision to print, or the two to compare, or nil to list them all.
func chooseRevisions(history []ledger.Revision, names []string, diff bool) (chosen []ledger.Revision, _ error) {
	at := 0
	for _, name := range names {
		if at = slices.IndexFunc(history, func(r ledger.Revision) bool { return r.Revision == name }); at < 0 {
			return nil, fmt.Errorf("the history has no revision %q; without one, windvane history lists them", name)
		}
		chosen = append(chosen, history[at])
	}
	if !diff || len(chosen) == 2 {
		return chosen, nil
	}
	// A revision is compared with the one that it replaced, which a candidate that was given up is not.
	for _, earlier := range history[at+1:] {
		if earlier.Fate != ledger.Aborted {
			return []ledger.Revision{earlier, history[at]}, nil
		}
	}
	return nil, fmt.Errorf("the history has no revision before %s", history[at].Revision)
}

func printHistory(w io.Writer, history []ledger.Revision) error {
	table := newTable(w)
	table.row("REVISION", "STARTED", "STATE")
	for _, r := range history {
		started := "unknown"
		if !r.Since.IsZero() {
			started = r.Since.Local().Format(time.RFC3339)
		}
		table.row(r.Revision, started, string(r.Fate))
	}
	return table.Flush()
}

func writeTextDiff(r *report, before, after ledger.Revision) {
	lines := func(of ledger.Revision) []string {
		return strings.Split(strings.TrimSpace(strings.ReplaceAll(of.Text, "\r\n", "\n")), "\n")
	}
	r.line(console.Red, "--- ", before.Revision)
	r.line(console.Green, "+++ ", after.Revision)
	colours := map[string]console.Colour{"-": console.Red, "+": console.Green, " ": console.Plain}
	for sign, line := range console.Diff(lines(before), lines(after), diffContext) {
		r.line(colours[sign], sign, line)
	}
}
