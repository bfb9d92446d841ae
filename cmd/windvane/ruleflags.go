package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules"
)

// ruleFlags say whose rules explain and eval try: an instance's, or those of some files in its place.
type ruleFlags struct {
	paths    []string
	instance *string
	home     string
}

func addRuleFlags(cmd *cobra.Command) *ruleFlags {
	f := &ruleFlags{instance: addInstanceFlag(cmd)}
	cmd.Flags().StringArrayVar(&f.paths, "rules", nil, "a `path` to a file or folder of rules (default the instance's)")
	cmd.Flags().Var(checkedText{&f.home, validation.IsDNS1123Label}, "instance-namespace", "the `namespace` of the instance (default that of -n, or else the context's)")
	return f
}

// load gives the rules. It opens the instance's ledger, which rules from files can do without.
func (f *ruleFlags) load(cmd *cobra.Command, c *connection, in *plan.Instance) ([]*rules.Rule, error) {
	homes := []string{f.home}
	if f.home == "" {
		// A local run keeps its ledger in the context's namespace, wherever its objects are.
		homes = slices.Compact([]string{c.namespace(), c.contextNamespace()})
	}
	in.Name = *f.instance
	err := in.OpenLedger(cmd.Context(), homes...)
	if _, denied := errors.AsType[*kube.DeniedError](err); denied && f.paths != nil {
		note(cmd, "You may not read the instance's ledger, so the marks and receipts that it has left cannot be verified.")
	} else if err != nil {
		return nil, err
	}
	if f.paths == nil {
		if !in.HasRun() {
			return nil, fmt.Errorf("no instance %q has run in namespace %s; choose another with --instance and --instance-namespace, or give --rules", in.Name, strings.Join(homes, " or "))
		}
		return in.Rules(), nil
	}
	files, err := readCatalog(cmd, f.paths)
	if err != nil {
		return nil, err
	}
	return files.Rules, refuse(cmd, in.Mistakes(cmd.Context(), files))
}
