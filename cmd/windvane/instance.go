package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/suggest"
)

// openLedger reads the ledger of an instance in the namespace of -n. It also returns the client that it used.
func (c *connection) openLedger(ctx context.Context, instance string) (*kube.Client, *ledger.Ledger, error) {
	client, err := c.client()
	if err != nil {
		return nil, nil, err
	}
	stored, err := ledger.Open(ctx, client, c.namespace(), instance)
	return client, stored, err
}

// openEntry reads the ledger of an instance in the namespace of -n, and returns it with the entry of one rule. If that
// instance lacks the rule, the error has the flags of those that have it.
func (c *connection) openEntry(ctx context.Context, instance, rule string) (*ledger.Ledger, ledger.Entry, error) {
	client, stored, err := c.openLedger(ctx, instance)
	if err != nil {
		return nil, ledger.Entry{}, err
	}
	named := types.NamespacedName{Namespace: c.namespace(), Name: instance}
	entry, err := entryOf(stored, named, rule)
	if err == nil {
		return stored, entry, nil
	}
	if flags := flagsOfInstancesWith(ctx, client, rule, named); len(flags) > 0 {
		return nil, ledger.Entry{}, fmt.Errorf("rule %s is not in the instance %s in namespace %s; "+
			"run the command again with %s", rule, instance, named.Namespace, strings.Join(flags, ", or with "))
	}
	if stored.Empty() {
		return nil, ledger.Entry{}, neverRan(named)
	}
	return nil, ledger.Entry{}, err
}

func neverRan(instance types.NamespacedName) error {
	return fmt.Errorf("no instance %q has run in namespace %s; choose another with --instance and -n",
		instance.Name, instance.Namespace)
}

// entryOf returns the entry of a rule that the command line names.
func entryOf(stored *ledger.Ledger, instance types.NamespacedName, rule string) (ledger.Entry, error) {
	entry, found := stored.Entry(rule)
	if !found {
		return entry, noSuchRule(instance, rule, stored.Entries())
	}
	return entry, nil
}

// statusOf returns the status of a rule that the command line names.
func statusOf(in *status.Instance, name string) (status.Rule, error) {
	rule, found := in.Rule(name)
	if !found {
		return rule, noSuchRule(types.NamespacedName{Namespace: in.Namespace, Name: in.Name}, name, in.Ledger().Entries())
	}
	return rule, nil
}

func noSuchRule(instance types.NamespacedName, rule string, entries []ledger.Entry) error {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return fmt.Errorf("the instance %s in namespace %s has no rule %q; %s", instance.Name, instance.Namespace, rule,
		cmp.Or(suggest.Hint(rule, names), "`windvane status` lists its rules"))
}

// openInstance finds the instance that the flags select, and reads its ledger or its status. If the user can read
// neither, that is an error only if the instance is needed.
func openInstance(cmd *cobra.Command, c *connection, in *plan.Instance, needed bool) error {
	found, err := c.findInstance(cmd, in.Client)
	if err != nil {
		return err
	}
	in.Name, in.Namespace = found.Name, found.Namespace
	err = in.Open(cmd.Context())
	if errors.As(err, new(*plan.UnreadableError)) && !needed {
		note(cmd, "You may not read the instance's ledger, and no status of it was found, so what it runs is unknown. "+
			"The roles of windvane rbac --reader allow reading the status.")
		return nil
	}
	return err
}

// loadForInstance loads the files at some paths as an instance would, and prints their errors. origins is as in
// plan.Options.
func loadForInstance(
	cmd *cobra.Command, in plan.Instance, files []rules.File, paths, origins []string,
) (*catalog.Catalog, error) {
	found, err := in.Load(cmd.Context(), files, origins)
	if err != nil {
		return nil, err
	}
	if err := requireRules(found, paths); err != nil {
		return nil, err
	}
	return found, failOnErrors(cmd, in.Lint(cmd.Context(), found))
}
