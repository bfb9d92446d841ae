package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules"
)

// ruleFlags select the rules that explain and eval use: those that an instance runs, or those in the files of
// --rules.
type ruleFlags struct {
	paths     []string
	instance  *string
	namespace string
}

func addRuleFlags(cmd *cobra.Command) *ruleFlags {
	f := &ruleFlags{instance: addInstanceFlag(cmd)}
	cmd.Flags().StringArrayVar(&f.paths, "rules", nil, "a `path` to a file or folder of rules (default the instance's)")
	cmd.Flags().Var(namespaceValue(&f.namespace), "instance-namespace",
		"the `namespace` of the instance (default that of -n, or else the context's)")
	return f
}

// load returns the selected rules, and opens the instance's ledger. With --rules, it goes on without the ledger if
// the user has no permission to read it.
func (f *ruleFlags) load(cmd *cobra.Command, c *connection, in *plan.Instance) ([]*rules.Rule, error) {
	namespaces := []string{f.namespace}
	if f.namespace == "" {
		// A local run keeps its ledger in the context's namespace, wherever its objects are.
		namespaces = slices.Compact([]string{c.namespace(), c.contextNamespace()})
	}
	in.Name = *f.instance
	err := in.OpenLedger(cmd.Context(), namespaces...)
	if _, denied := errors.AsType[*kube.DeniedError](err); denied && f.paths != nil {
		note(cmd, "You may not read the instance's ledger, so the marks and receipts that it has left cannot be verified.")
	} else if err != nil {
		return nil, err
	}
	if f.paths == nil {
		if !in.HasRun() {
			return nil, fmt.Errorf("no instance %q has run in namespace %s; "+
				"choose another with --instance and --instance-namespace, or give --rules",
				in.Name, strings.Join(namespaces, " or "))
		}
		return in.Rules(), nil
	}
	files, err := readCatalog(cmd, f.paths)
	if err != nil {
		return nil, err
	}
	return files.Rules, failOnErrors(cmd, in.Lint(cmd.Context(), files))
}
