package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/console"
)

func newApproveCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve RULE",
		Short: "Let the held deletes, or the held revision, of a rule go ahead",
		Long: `Show what a Held rule is waiting to delete, ask whether that is intended, and record the
approval in the instance's ledger. The engine then makes exactly the deletes that were shown.
Any that have come up since stay held. If the newest revision is held, it approves that too.

It needs permission to list and update the Secrets of the engine's namespace.`,
		Example: `  # See what waits, and decide.
  windvane approve tenants --instance wv -n ops

  # In a script.
  windvane approve tenants --instance wv -n ops --yes`,
		Args: argCount(1, 1),
	}
	instance := addInstanceFlag(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "approve without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return runApprove(cmd, c, *instance, args[0], *yes) }
	return cmd
}

func runApprove(cmd *cobra.Command, c *connection, instance, rule string, yes bool) error {
	stored, entry, err := c.openEntry(cmd.Context(), instance, rule)
	if err != nil {
		return err
	}
	approval := showHeld(cmd.OutOrStdout(), entry)
	if approval == (ledger.Approval{}) {
		return fmt.Errorf("rule %s is %s, and nothing of it is held", rule, entry.State)
	}
	if !yes && !confirm(cmd, "Let this go ahead?") {
		return errors.New("nothing was approved; answer yes, or pass --yes")
	}
	give := func(a *ledger.Approval) { a.Revision, a.Deletes = approval.Revision, approval.Deletes }
	if err := stored.ChangeApproval(cmd.Context(), rule, give); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Approved. `windvane status` shows when rule %s has gone ahead.\n", rule)
	return nil
}

// showHeld prints what is held of a rule, and returns the approval for exactly that.
func showHeld(w io.Writer, entry ledger.Entry) (approval ledger.Approval) {
	if entry.HoldsRevision() {
		approval.Revision = entry.Revision
		fmt.Fprintf(w, "Revision %s is held: %s\n", console.Escape(entry.Revision), escapeLines(entry.Message))
	}
	held := entry.HeldDeletes
	if held == nil {
		return approval
	}
	approval.Deletes = held.Digest
	fmt.Fprintf(w, "After a change of %s, rule %s waits to delete, replace or finalize %s:\n",
		console.Escape(held.Cause), console.Escape(entry.Name), counted(held.Count, "object"))
	for _, name := range held.Names {
		fmt.Fprintln(w, " ", console.Escape(name))
	}
	if more := held.Count - len(held.Names); more > 0 {
		fmt.Fprintf(w, "  and %d more, which `windvane plan` lists\n", more)
	}
	return approval
}

// confirm asks a question, and reports whether the answer is yes. No answer is a no.
func confirm(cmd *cobra.Command, question string) bool {
	fmt.Fprint(cmd.ErrOrStderr(), question, " [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
