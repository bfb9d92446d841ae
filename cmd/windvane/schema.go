package main

import (
	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/ruletest"

	"windvane.dev/windvane/rules"
)

func newSchemaCommand() *cobra.Command {
	var ofTest bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a rule, for editors",
		Long: `Print the JSON Schema of a rule. An editor that uses yaml-language-server then completes keys,
shows what each means, and marks wrong ones, in a file that begins with this line:

  # yaml-language-server: $schema=rule.schema.json

The schema does not look inside expressions and manifests; check does.`,
		Example: "  windvane schema > rule.schema.json",
		Args:    argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema := rules.JSONSchema
			if ofTest {
				schema = ruletest.JSONSchema
			}
			_, err := cmd.OutOrStdout().Write(schema())
			return err
		},
	}
	cmd.Flags().BoolVar(&ofTest, "test", false, "print the schema of a RuleTest instead")
	return cmd
}
