package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/release"
	"windvane.dev/windvane/rules/expression"
)

// releasedObject is one line of the report.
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
	rules                []string
	stop, ignoreNotFound bool
	upgrade              release.Upgrade
}

func newReleaseCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release",
		Short: "Take an instance's finalizers off",
		Long: `Take the finalizers of an instance, or of some of its rules, off every object. Their actions
do not run, and the command deletes nothing. An object that was only waiting for the finalizer
goes, and Kubernetes then collects the children that it owns.

It needs no running engine. It reads the instance's ledger, and needs the permissions to list and
patch the watched kinds. A rule that still runs puts its finalizers back: remove the rule,
stop the engine, or use --stop.

The chart's hook uses --replace and --with before an upgrade. They release only what the next
rules will not look after, and pause the outgoing revisions meanwhile.`,
		Example: `  # After a local run.
  windvane release

  # Before the Helm release wv is removed without its hooks.
  windvane release --instance wv -n ops --stop`,
		Args: takes(0, 0),
	}
	var o releaseOptions
	instance, format, flags := addInstanceFlag(cmd), addOutputFlag(cmd), cmd.Flags()
	flags.StringSliceVar(&o.rules, "rule", nil, "release only the rules of these `names`")
	flags.BoolVar(&o.stop, "stop", false, "first tell running engines to stop work; a restart lifts the stop, under the chart no sooner than five minutes later")
	flags.BoolVar(&o.ignoreNotFound, "ignore-not-found", false, "succeed if the instance has never run")
	flags.StringVar(&o.upgrade.Replace, "replace", "", "the `name` of a ConfigMap of rules that is about to change")
	flags.StringVar(&o.upgrade.With, "with", "", "the `name` of a ConfigMap that holds its next content")
	flags.DurationVar(&o.upgrade.Pause, "pause", 5*time.Minute, "with --replace, how long an outgoing revision stays paused")
	namespaces := addNamespacesFlag(cmd, "with --replace, the `namespaces` to which the instance will be confined")
	cmd.MarkFlagsRequiredTogether("replace", "with")
	cmd.MarkFlagsMutuallyExclusive("rule", "stop", "replace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case o.upgrade.Replace == "" && (flags.Changed("replace") || flags.Changed("namespaces") || flags.Changed("pause")):
			return usageError{errors.New("--with, --namespaces and --pause need the name of a ConfigMap in --replace")}
		case flags.Changed("rule") && len(o.rules) == 0:
			return usageError{errors.New("--rule names no rule")}
		case o.upgrade.Pause <= 0:
			return usageError{errors.New("--pause must be longer than zero")}
		}
		o.upgrade.Namespace, o.upgrade.Instance, o.upgrade.Namespaces = c.namespace(), *instance, *namespaces
		released := []releasedObject{}
		err := o.release(cmd, c, func(rule, finalizer string, from object.Ref) {
			released = append(released, releasedObject{rule, finalizer, from.Kind.GroupVersion().String(), from.Kind.Kind, from.Namespace, from.Name})
			if !format.json() {
				fmt.Fprintln(cmd.OutOrStdout(), escapeLines(fmt.Sprintf("released %s from %s", from, finalizer)))
			}
		})
		if format.json() {
			return errors.Join(err, printJSON(cmd.OutOrStdout(), released))
		}
		if err == nil && len(released) == 0 {
			note(cmd, "There is no finalizer to take off.")
		}
		return err
	}
	return cmd
}

func (o *releaseOptions) release(cmd *cobra.Command, c *connection, released func(rule, finalizer string, from object.Ref)) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	book, err := ledger.Open(cmd.Context(), client, o.upgrade.Namespace, o.upgrade.Instance)
	if err != nil {
		return err
	}
	if _, known := book.Identity(); !known && len(book.Entries()) == 0 && !o.ignoreNotFound {
		return fmt.Errorf("no instance %q has run in namespace %s; choose another with --instance and -n", o.upgrade.Instance, o.upgrade.Namespace)
	}
	instance := release.Instance{Client: client, Ledger: book, Released: released}
	if o.upgrade.Replace != "" {
		return instance.Prepare(cmd.Context(), o.upgrade)
	}
	if o.stop {
		return instance.Stop(cmd.Context())
	}
	entries, err := chooseEntries(book.Entries(), o.rules)
	if err != nil {
		return err
	}
	err = instance.Release(cmd.Context(), entries)
	if errors.Is(err, release.ErrPutBack) {
		return fmt.Errorf("%w; remove the rule, stop the engine, or use --stop", err)
	}
	return err
}

// chooseEntries gives the entries of some rules, or all if none is named.
func chooseEntries(entries []ledger.Entry, names []string) ([]ledger.Entry, error) {
	var known []string
	for i := range entries {
		known = append(known, entries[i].Name)
	}
	for _, name := range names {
		if slices.Contains(known, name) {
			continue
		}
		if near := expression.Nearest(name, known); near != "" {
			return nil, fmt.Errorf("the instance has no rule %q; did you mean %q?", name, near)
		}
		return nil, fmt.Errorf("the instance has no rule %q; `windvane status` lists its rules", name)
	}
	return slices.DeleteFunc(entries, func(e ledger.Entry) bool { return len(names) > 0 && !slices.Contains(names, e.Name) }), nil
}
