package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/object"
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

// load opens the instance, and returns the selected rules. Without --rules, each is the revision that an object runs.
func (f *ruleFlags) load(
	cmd *cobra.Command, c *connection, in *plan.Instance, o *object.Object,
) ([]*rules.Rule, error) {
	if err := openInstance(cmd, c, in, f.paths == nil); err != nil {
		if errors.As(err, new(*plan.UnreadableError)) {
			err = fmt.Errorf("%w; give the files of the rules with --rules", err)
		}
		return nil, err
	}
	if f.paths == nil {
		if !in.HasRun() {
			return nil, fmt.Errorf("no instance %q has run in namespace %s; "+
				"choose another with --instance and --instance-namespace, or give --rules", in.Name, in.Namespace)
		}
		return in.RulesFor(o), nil
	}
	texts, err := readPaths(cmd, f.paths)
	if err != nil {
		return nil, err
	}
	files, err := loadForInstance(cmd, *in, texts, f.paths, nil)
	if err != nil {
		return nil, err
	}
	return files.Rules, nil
}
