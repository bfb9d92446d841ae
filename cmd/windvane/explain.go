package main

import (
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/plan"
)

func newExplainCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "explain KIND/NAME",
		SuggestFor: []string{"describe"},
		Short:      "Show what each rule would do for an object, and why",
		Long: `Make one pass of each rule over an object, and show its selector and match with the values that
decided them, each look-up, the outcome of each action, the next wake-up, and the hooks. Nothing
is written, and no request of a rule is sent. Secret values are masked. If the engine's own last
pass failed for another cause, such as a write that the API server refused, that is shown too.

The rules are those of --rules, or else those that the instance runs. Everything is read with your
permissions, and those of rbac --reader are enough. KIND is written as for kubectl: deployment,
deploy, deployments.apps.`,
		Example: `  # Why does the Helm release wv in the namespace ops do nothing for this Site?
  windvane explain site/shop -n web --instance wv --instance-namespace ops

  # Would this rule match it?
  windvane explain site/shop -n web --rules site.yaml`,
		Args: cobra.MatchAll(argCount(1, 1), objectArgs),
	}
	ruleFlags := addRuleFlags(cmd)
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := c.client()
		if err != nil {
			return err
		}
		o, _, err := c.get(cmd.Context(), client, args[0])
		if err != nil {
			return err
		}
		in := plan.Instance{Client: client, Now: time.Now()}
		all, err := ruleFlags.load(cmd, c, &in, o)
		if err != nil {
			return err
		}
		explanation, err := plan.Explain(cmd.Context(), in, all, o)
		if err != nil {
			return err
		}
		return printReport(cmd, format, explanation, func(r *report) { r.explanation(explanation, in.Now) })
	}
	return cmd
}
