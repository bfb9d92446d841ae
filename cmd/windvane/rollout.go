package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/status"
)

func newRolloutCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Show, promote or abort the staged rollout of a rule",
		Long:  `A rule that has spec.rollout gives a new revision to its objects in steps.`,
		Example: `  # See how far it has come.
  windvane rollout status app`,
		RunE: func(*cobra.Command, []string) error { return usagef("name a command: status, promote or abort") },
	}
	cmd.AddCommand(newRolloutStatusCommand(c), newPromoteCommand(c), newAbortCommand(c))
	return cmd
}

func newRolloutStatusCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status RULE",
		Short: "Show how far a rollout has come",
		Long: `Show the two revisions of a rollout, its steps, how many objects have moved, and those that are
not healthy. The exit status is 1 if the rollout is halted or aborted, or if the rule needs
attention for another reason. To wait for its end, use windvane status RULE --wait.`,
		Example: `  # The rule app of the Helm release wv in the namespace ops.
  windvane rollout status app --instance wv -n ops`,
		Args: argCount(1, 1),
	}
	addInstanceFlag(cmd)
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, instance, err := c.connectToInstance(cmd)
		if err != nil {
			return err
		}
		in, err := status.Read(cmd.Context(), client, instance.Namespace, instance.Name)
		if err != nil {
			return err
		}
		rule, err := statusOf(in, args[0])
		if err != nil {
			return err
		}
		shown := rolloutReportOf(rule.Entry)
		if err := printReport(cmd, format, shown, shown.write); err != nil || !rule.NeedsAttention() {
			return err
		}
		return errFindings
	}
	return cmd
}

func newPromoteCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "promote RULE",
		Short: "Let a paused, halted or aborted rollout go on",
		Long: `End the pause of a rollout. If it is halted, go on, and stop counting the objects that are not
healthy now. If it was aborted, begin it again.

It needs permission to list and update the Secrets of the engine's namespace.`,
		Example: `  # Go on to the next step.
  windvane rollout promote app --instance wv -n ops`,
		Args: argCount(1, 1),
	}
	instance := addInstanceFlag(cmd)
	full := cmd.Flags().Bool("full", false, "give the revision to all objects at once, whatever their health")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		verb := progress.Promote
		if *full {
			verb = progress.PromoteFully
		}
		return commandRollout(cmd, c, *instance, args[0], verb)
	}
	return cmd
}

func newAbortCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "abort RULE",
		Short: "Move all objects of a rollout back to the stable revision",
		Long: `Move all objects back to the stable revision. The rule is then Halted until its text changes.
If moving back would delete more than --max-deletes objects, the rule is Held first.

It needs permission to list and update the Secrets of the engine's namespace.`,
		Example: `  # Stop the damage now, and revert the commit afterwards.
  windvane rollout abort app --instance wv -n ops`,
		Args: argCount(1, 1),
	}
	instance := addInstanceFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return commandRollout(cmd, c, *instance, args[0], progress.Abort)
	}
	return cmd
}

// commandRollout records a command in the ledger, for the rollout as that has it now.
func commandRollout(cmd *cobra.Command, c *connection, instance, rule string, verb progress.Verb) error {
	stored, entry, err := c.openEntry(cmd.Context(), instance, rule)
	if err != nil {
		return err
	}
	rollout := entry.Rollout
	if rollout == nil {
		return fmt.Errorf("rule %s is %s, and has no rollout", rule, entry.State)
	}
	command := rollout.Command(verb)
	switch {
	case command.AppliesTo(rollout):
	case verb == progress.Abort:
		fmt.Fprintf(cmd.OutOrStdout(), "The rollout of revision %s is aborted already.\n", rollout.Candidate)
		return nil
	default:
		return fmt.Errorf("nothing waits for a promotion: %s; --full would skip the rest of the rollout",
			rollout.Message(rule))
	}
	if err := stored.ChangeApproval(cmd.Context(), rule, func(a *ledger.Approval) { a.Rollout = command }); err != nil {
		return err
	}
	done := "Promoted"
	if verb == progress.Abort {
		done = "Aborted"
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s revision %s. `windvane rollout status %s` shows what follows.\n",
		done, rollout.Candidate, rule)
	return nil
}
