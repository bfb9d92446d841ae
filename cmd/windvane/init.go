package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/ruletest"
)

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init FOLDER",
		Short: "Write a first rule and its test",
		Long: `Init writes rule.yaml and test.yaml into a folder, which it creates if necessary.
The rule is named after the folder, and its test passes. No file is overwritten.`,
		Example: `  # Start a rule called team-settings, and run its test.
  windvane init rules/team-settings
  windvane test rules/team-settings`,
		Args: argCount(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			name := filepath.Base(folder)
			if len(validation.IsDNS1123Label(name)) > 0 {
				return usagef("the rule is named after the folder, and %q is not a valid name: "+
					"use at most 63 lower-case letters, digits and inner dashes", name)
			}
			written, err := ruletest.Scaffold(args[0], name)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(),
				"Wrote %s. Next:\n  %[2]s test %[3]s\n  %[2]s plan %[3]s\n  %[2]s run --rules %[3]s\n",
				escapeLines(strings.Join(written, " and ")), cmd.Root().DisplayName(), escapeLines(args[0]))
			return nil
		},
	}
}
