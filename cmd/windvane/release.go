package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/release"
)

// releasedObject is one item in the output of -o json.
type releasedObject struct {
	Rule       string `json:"rule"`
	Finalizer  string `json:"finalizer"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// releaseOptions holds the flags of release.
type releaseOptions struct {
	instance             *string
	format               *output
	rules                []string
	stop, ignoreNotFound bool
	upgrade              release.Upgrade
}

func newReleaseCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release",
		Short: "Remove an instance's finalizers",
		Long: `Remove the finalizers of an instance, or of some of its rules, from every object. Their actions
do not run, and the command deletes nothing. If an object was only waiting for the finalizer,
Kubernetes finishes deleting it and garbage-collects the children that it owns.

It needs no running engine. It reads the instance's ledger, and needs the permissions to list and
patch the watched kinds. A rule that still runs puts its finalizers back: remove the rule,
stop the engine, or use --stop.

The chart's hook uses --replace and --with before an upgrade. They release only what the next
rules will not manage, and pause the outgoing revisions meanwhile.`,
		Example: `  # After a local run.
  windvane release

  # Before the Helm release wv is removed without its hooks.
  windvane release --instance wv -n ops --stop`,
		Args: argCount(0, 0),
	}
	o := releaseOptions{instance: addInstanceFlag(cmd), format: addOutputFlag(cmd)}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.rules, "rule", nil, "release only the rules of these `names`")
	flags.BoolVar(&o.stop, "stop", false, "first tell running engines to stop work; "+
		"a restart lifts the stop, under the chart no sooner than five minutes later")
	flags.BoolVar(&o.ignoreNotFound, "ignore-not-found", false, "succeed if the instance has never run")
	flags.StringVar(&o.upgrade.Replace, "replace", "", "the `name` of a ConfigMap of rules that is about to change")
	flags.StringVar(&o.upgrade.With, "with", "", "the `name` of a ConfigMap that holds its next content")
	flags.DurationVar(&o.upgrade.Pause, "pause", 5*time.Minute,
		"with --replace, how long an outgoing revision stays paused")
	addNamespacesFlag(cmd, &o.upgrade.Namespaces,
		"with --replace, the `namespaces` to which the instance will be confined")
	flags.BoolVar(&o.upgrade.RuleObjects, "rule-objects", false, "with --replace, the instance will run Rule objects")
	flags.BoolVar(&o.upgrade.Tenants, "tenants", false, "with --replace, the instance will run the rules of tenants")
	cmd.MarkFlagsRequiredTogether("replace", "with")
	cmd.MarkFlagsMutuallyExclusive("rule", "stop", "replace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return o.run(cmd, c) }
	return cmd
}

func (o *releaseOptions) run(cmd *cobra.Command, c *connection) error {
	switch {
	case o.upgrade.Replace == "" && anyChanged(cmd, "replace", "namespaces", "pause", "rule-objects", "tenants"):
		return usagef("--with, --namespaces, --rule-objects, --tenants and --pause " +
			"need the name of a ConfigMap in --replace")
	case anyChanged(cmd, "rule") && len(o.rules) == 0:
		return usagef("--rule names no rule")
	case o.upgrade.Pause <= 0:
		return usagef("--pause must be longer than zero")
	}
	released := []releasedObject{}
	err := o.release(cmd.Context(), c, func(rule, finalizer string, from object.Ref) {
		released = append(released, releasedObject{
			Rule:       rule,
			Finalizer:  finalizer,
			APIVersion: from.Kind.GroupVersion().String(),
			Kind:       from.Kind.Kind,
			Namespace:  from.Namespace,
			Name:       from.Name,
		})
		if !o.format.json() {
			fmt.Fprintln(cmd.OutOrStdout(), escapeLines(fmt.Sprintf("released %s from %s", from, finalizer)))
		}
	})
	if o.format.json() {
		return errors.Join(err, printJSON(cmd.OutOrStdout(), released))
	}
	if err == nil && len(released) == 0 {
		note(cmd, "There is no finalizer to take off.")
	}
	return err
}

func (o *releaseOptions) release(
	ctx context.Context, c *connection, released func(rule, finalizer string, from object.Ref),
) error {
	client, stored, err := c.openLedger(ctx, *o.instance)
	if err != nil {
		return err
	}
	named := types.NamespacedName{Namespace: c.namespace(), Name: *o.instance}
	instance := release.Instance{Client: client, Ledger: stored, Released: released}
	switch {
	case stored.Empty() && !o.ignoreNotFound:
		return neverRan(named)
	case o.upgrade.Replace != "":
		o.upgrade.Namespace, o.upgrade.Instance = c.namespace(), *o.instance
		return instance.Prepare(ctx, o.upgrade)
	case o.stop:
		return instance.Stop(ctx)
	}
	for _, rule := range o.rules {
		if _, err := entryOf(stored, named, rule); err != nil {
			return err
		}
	}
	err = instance.Release(ctx, o.rules)
	if errors.Is(err, release.ErrFinalizersReturn) {
		return fmt.Errorf("%w; remove the rule, stop the engine, or use --stop", err)
	}
	return err
}
