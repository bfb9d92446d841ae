package main

import (
	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/ruletest"
	"windvane.dev/windvane/rules"
)

func newSchemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a rule for editors, or the CRDs",
		Long: `Print the JSON Schema of a rule. An editor that uses yaml-language-server then completes keys,
shows what each means, and marks wrong ones, in a file that begins with this line:

  # yaml-language-server: $schema=rule.schema.json

The schema does not look inside expressions and manifests; check does.

With -o crds, print the CRDs of Rule and Library, which run --rule-objects needs.`,
		Example: "  windvane schema > rule.schema.json\n  windvane schema -o crds | kubectl apply -f -",
		Args:    argCount(0, 0),
	}
	ofTest := cmd.Flags().Bool("test", false, "print the schema of a RuleTest instead")
	format := addOutputFlag(cmd, "json", "crds")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		schema := rules.JSONSchema
		switch {
		case *ofTest && !format.json():
			return usagef("a RuleTest has no CRD")
		case *ofTest:
			schema = ruletest.JSONSchema
		case !format.json():
			schema = ruleobject.CRDs
		}
		_, err := cmd.OutOrStdout().Write(schema())
		return err
	}
	return cmd
}
