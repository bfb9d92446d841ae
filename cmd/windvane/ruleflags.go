package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules"
)

// ruleFlags select the rules that explain and eval use: those that an instance runs, or those in the files of
// --rules.
type ruleFlags struct {
	paths     []string
	namespace string
}

func addRuleFlags(cmd *cobra.Command) *ruleFlags {
	f := &ruleFlags{}
	addInstanceFlag(cmd)
	cmd.Flags().StringArrayVar(&f.paths, "rules", nil, "a `path` to a file or folder of rules (default the instance's)")
	cmd.Flags().Var(namespaceValue(&f.namespace), "instance-namespace",
		"the `namespace` of the instance (default that of -n, or else the context's)")
	return f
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

// load returns the selected rules, and opens the instance.
func (f *ruleFlags) load(cmd *cobra.Command, c *connection, in *plan.Instance) ([]*rules.Rule, error) {
	if err := openInstance(cmd, c, in, f.paths == nil); err != nil {
		return nil, err
	}
	if f.paths == nil {
		if !in.HasRun() {
			return nil, fmt.Errorf("no instance %q has run in namespace %s; "+
				"choose another with --instance and --instance-namespace, or give --rules", in.Name, in.Namespace)
		}
		return in.Rules(), nil
	}
	texts, err := readPaths(cmd, f.paths)
	if err != nil {
		return nil, err
	}
	files, err := in.Load(cmd.Context(), texts, nil)
	if err != nil {
		return nil, err
	}
	if err := requireRules(files, f.paths); err != nil {
		return nil, err
	}
	return files.Rules, failOnErrors(cmd, in.Lint(cmd.Context(), files))
}
