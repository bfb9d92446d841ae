package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/process/leader"
	"windvane.dev/windvane/engine/status"
)

// statusOptions holds the flags and the argument of status.
type statusOptions struct {
	format *output
	// rule is empty for all rules.
	rule    string
	wait    bool
	timeout time.Duration
	paths   []string
}

func newStatusCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "status [RULE]",
		SuggestFor: []string{"get", "list"},
		Short:      "List an instance's rules and their states, or the stuck objects of one rule",
		Long: `List each rule of an instance with its state, revision, source and object counts, as the
engine last published them. With RULE, also list that rule's objects that are not reconciled,
with the reason and since when: failing ones first, then stalled ones, then waiting ones. Last
come those that are reconciled, but to which the rule gives a Ready condition that is not True.

It needs permission to list the ConfigMaps of the engine's namespace, and reads no Secret
unless those hold no status. It needs no running engine, and says so if the instance's lease
shows that there is none. The exit status is 1 if a rule is Waiting, Forbidden, Invalid, Held
or Halted. Objects that are not reconciled leave it 0.

With --wait it blocks until the engine has taken in the last edit, each rule is Running or
Suspended, and each object is reconciled. It exits 1 at the timeout, and sooner if a rule is
Invalid, Held or Halted, or an object is Stalled.`,
		Example: `  # The rules of a local run.
  windvane status

  # What is stuck in the rule site of the Helm release wv in the namespace ops.
  windvane status site --instance wv -n ops

  # In a pipeline: wait until the cluster runs the rules of this commit.
  windvane status --wait --rules rules/ --instance wv -n ops`,
		Args: argCount(0, 1),
	}
	addInstanceFlag(cmd)
	o := statusOptions{format: addOutputFlag(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&o.wait, "wait", false, "wait until the rules are running and their objects are reconciled")
	flags.DurationVar(&o.timeout, "timeout", 5*time.Minute, "with --wait, how long to wait")
	flags.StringArrayVar(&o.paths, "rules", nil,
		"with --wait, a `path` to a file or folder of rules whose revisions must be the ones that run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.rule = strings.Join(args, "")
		switch {
		case len(args) > 0 && o.rule == "":
			return usagef("the name of the rule is empty")
		case !o.wait && anyChanged(cmd, "timeout", "rules"):
			return usagef("--timeout and --rules need --wait")
		case o.timeout <= 0:
			return usagef("--timeout must be longer than zero")
		}
		return o.run(cmd, c)
	}
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command, c *connection) error {
	client, instance, err := c.connectToInstance(cmd)
	if err != nil {
		return err
	}
	if o.wait {
		return o.runWait(cmd, client, instance)
	}
	in, err := status.Read(cmd.Context(), client, instance.Namespace, instance.Name)
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; ask for the roles of windvane rbac --reader, or as a tenant run: kubectl get rules", err)
	}
	if err != nil {
		return err
	}
	shown, err := o.print(cmd, in)
	if err != nil {
		return err
	}
	if since, vacant := leader.Vacant(cmd.Context(), client, instance.Namespace, instance.Name); vacant {
		note(cmd, "No engine has held the lease since "+since.Local().Format(time.RFC3339)+
			". Unless one runs with --leader-elect=false, these are the states that the last one left.")
	}
	if slices.ContainsFunc(shown, status.Rule.NeedsAttention) {
		return errFindings
	}
	return nil
}

func (o *statusOptions) runWait(cmd *cobra.Command, client *kube.Client, instance types.NamespacedName) error {
	revisions, err := o.expectedRevisions(cmd, instance.Namespace)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), o.timeout)
	defer cancel()
	waiter := status.Waiter{Client: client, Instance: instance, Goal: status.Goal{Rule: o.rule, Revisions: revisions}}
	in, verdict, err := waiter.Wait(ctx)
	if err == nil && in != nil {
		_, err = o.print(cmd, in)
	}
	reasons := strings.Join(slices.Concat(verdict.Blocked, verdict.Pending), "; ")
	switch {
	case ctx.Err() != nil && !verdict.Settled():
		return fmt.Errorf("not settled after %s: %s", o.timeout, reasons)
	case err != nil || verdict.Settled():
		return err
	}
	return fmt.Errorf("not settled: %s", reasons)
}

// expectedRevisions returns the revision of each rule in the files of --rules, for the engine of a namespace.
func (o *statusOptions) expectedRevisions(cmd *cobra.Command, namespace string) (map[string]string, error) {
	revisions := map[string]string{}
	if o.paths == nil {
		return revisions, nil
	}
	files, err := readCatalog(cmd, namespace, o.paths)
	if err != nil {
		return nil, err
	}
	for _, rule := range files.Rules {
		revisions[rule.ID().String()] = rule.Revision
	}
	return revisions, nil
}

// print prints all rules, or the one that was asked for, and returns those that it printed.
func (o *statusOptions) print(cmd *cobra.Command, in *status.Instance) ([]status.Rule, error) {
	for _, problem := range in.Problems {
		note(cmd, "Warning: "+problem)
	}
	if o.rule == "" {
		if len(in.Rules) == 0 && !o.format.json() {
			note(cmd, fmt.Sprintf("The instance %s has no rules.", in.Name))
			return nil, nil
		}
		return in.Rules, printRules(cmd.OutOrStdout(), in.Rules, o.format)
	}
	rule, err := statusOf(in, o.rule)
	if err != nil {
		return nil, err
	}
	if in.FromLedger {
		rule.Omitted = rule.Failing + rule.Stalled + rule.Waiting
		note(cmd, "This comes from the ledger, which lists no objects: "+
			"the engine has not published its status, or you may not list its ConfigMaps.")
	}
	return []status.Rule{rule}, printRule(cmd.OutOrStdout(), rule, o.format, time.Now())
}
