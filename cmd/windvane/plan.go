package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules/catalog"
)

func newPlanCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "plan PATH...",
		SuggestFor: []string{"diff"},
		Short:      "Show what rules would do to the cluster",
		Long: `Make one pass of each rule over the cluster as it is now, on behalf of an instance, and show
what it would create, change and delete. Nothing is written, and no request of a rule is sent.
Secret values are masked. What depends on an HTTP response or on a new CRD is shown as unknown.

It reads with your permissions: the instance's ledger, which is Secrets in the namespace of -n, and
all that the rules watch, look up and create.

The exit status is 1 if a rule has an error, or would be Held, Waiting, Forbidden or Invalid.`,
		Example: `  # What a first local run would do.
  windvane plan rules/

  # What an edit would do to the Helm release wv in the namespace ops.
  windvane plan site.yaml --instance wv -n ops`,
		Args: argCount(1, -1),
	}
	var options plan.Options
	cmd.Flags().IntVar(&options.MaxDeletes, "max-deletes", engine.DefaultMaxDeletes, "the instance's --max-deletes")
	instance := addInstanceFlag(cmd)
	var namespaces []string
	addNamespacesFlag(cmd, &namespaces, "the `namespaces` to which the instance is confined")
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		in := plan.Instance{Name: *instance, Namespaces: namespaces, Now: time.Now()}
		files, err := readCatalog(cmd, paths)
		if err != nil {
			return err
		}
		if in.Client, err = c.connect(cmd.Context()); err != nil {
			return err
		}
		printWarnings(cmd, in.Client)
		if err := failOnErrors(cmd, in.Lint(cmd.Context(), files)); err != nil {
			return err
		}
		if err := in.OpenLedger(cmd.Context(), c.namespace()); err != nil {
			return err
		}
		if !in.HasRun() {
			note(cmd, fmt.Sprintf("No instance %q has run in namespace %s, so this is the plan of a first run. "+
				"Choose another with --instance and -n.", in.Name, in.Namespace))
		}
		for _, path := range paths {
			if absolute, err := filepath.Abs(path); err == nil {
				options.Origins = append(options.Origins, absolute)
			}
		}
		return runPlan(cmd, in, files, options, format)
	}
	return cmd
}

func runPlan(cmd *cobra.Command, in plan.Instance, files *catalog.Catalog, options plan.Options, format *output) error {
	meter := &progressLine{text: "reading the cluster"}
	options.Progress = meter.count
	stop := meter.show(cmd.Context(), cmd.ErrOrStderr())
	made, err := plan.Make(cmd.Context(), in, files, options)
	stop()
	if err != nil {
		return err
	}
	err = printReport(cmd, format, made, func(r *report) { r.plan(made) })
	if err == nil && slices.ContainsFunc(made.Rules, plan.RulePlan.NeedsAttention) {
		return errFindings
	}
	return err
}
