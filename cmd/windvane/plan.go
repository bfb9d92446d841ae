package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/yamlnode"
)

func newPlanCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "plan PATH... [--with FILE...]",
		SuggestFor: []string{"diff"},
		Short:      "Show what rules would do to the cluster",
		Long: `Make one pass of each rule over the cluster as it is now, on behalf of an instance, and show
what it would create, change and delete. Nothing is written, and no request of a rule is sent.
Secret values are masked. What depends on an HTTP response or on a new CRD is shown as unknown.
Objects that change in the same way share one diff.

It reads with your permissions. Those of rbac --reader are enough: what only the instance's
signing key or another Secret can tell is then unknown. --server needs the permission to write.

The exit status is 1 if a rule has an error or would be Held, Waiting, Forbidden or Invalid, or
if the API server refuses a write.`,
		Example: `  # What a first local run would do.
  windvane plan rules/

  # What an edit would do to the Helm release wv in the namespace ops.
  windvane plan site.yaml --instance wv -n ops

  # A comment for a pull request that also changes some Sites.
  windvane plan rules/ --with sites/ --instance wv -n ops -o markdown`,
		Args: argCount(1, -1),
	}
	p := &planOptions{connection: c}
	flags := cmd.Flags()
	flags.IntVar(&p.options.MaxDeletes, "max-deletes", engine.DefaultMaxDeletes,
		"the instance's --max-deletes, if its status does not tell")
	flags.Func("with", "`files` or folders of watched or looked-up objects to take as applied", func(path string) error {
		if p.with == nil {
			p.pathsBeforeWith = flags.NArg()
		}
		p.with = append(p.with, path)
		return nil
	})
	flags.BoolVar(&p.options.Server, "server", false, "have the API server judge each write in a dry run")
	flags.BoolVar(&p.ungrouped, "all", false, "show every object with its own diff")
	addInstanceFlag(cmd)
	addNamespacesFlag(cmd, &p.in.Namespaces,
		"the `namespaces` to which the instance is confined, if its status does not tell")
	p.format = addOutputFlag(cmd, "text", "json", "markdown")
	cmd.RunE = p.run
	return cmd
}

// planOptions holds the flags of plan, and the instance that they select.
type planOptions struct {
	connection *connection
	in         plan.Instance
	options    plan.Options
	with       []string
	// pathsBeforeWith counts the arguments before --with. If there are any, those after it are its own.
	pathsBeforeWith int
	ungrouped       bool
	format          *output
}

func (p *planOptions) run(cmd *cobra.Command, paths []string) error {
	if p.pathsBeforeWith > 0 {
		p.with = append(p.with, paths[p.pathsBeforeWith:]...)
		paths = paths[:p.pathsBeforeWith]
	}
	texts, err := readPaths(cmd, paths)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil {
			p.options.Origins = append(p.options.Origins, absolute)
		}
	}
	if err := p.readManifests(cmd); err != nil {
		return err
	}
	if err := p.openInstance(cmd); err != nil {
		return err
	}
	files, err := loadForInstance(cmd, p.in, texts, paths, p.options.Origins)
	if err != nil {
		return err
	}
	return p.print(cmd, files)
}

// readManifests reads the files of --with.
func (p *planOptions) readManifests(cmd *cobra.Command) error {
	p.options.Namespace = p.connection.namespace()
	var errs []*rules.Error
	files, err := readPaths(cmd, p.with)
	if err != nil {
		return err
	}
	for _, file := range files {
		documents, unreadable := yamlnode.Read(file)
		p.options.With = append(p.options.With, documents...)
		errs = append(errs, unreadable...)
	}
	return failOnErrors(cmd, errs)
}

// openInstance reads the instance's ledger, and those of its settings that no flag gives.
func (p *planOptions) openInstance(cmd *cobra.Command) (err error) {
	in := &p.in
	in.Now = time.Now()
	if in.Client, err = p.connection.connect(cmd.Context()); err != nil {
		return err
	}
	printWarnings(cmd, in.Client)
	if err := openInstance(cmd, p.connection, in, false); err != nil {
		return err
	}
	if !in.HasRun() && !in.Keyless {
		note(cmd, fmt.Sprintf("No instance %q has run in namespace %s, so this is the plan of a first run. "+
			"Choose another with --instance and -n.", in.Name, in.Namespace))
	}
	if settings, known := in.Settings(cmd.Context()); known {
		if !cmd.Flags().Changed("max-deletes") {
			p.options.MaxDeletes = settings.MaxDeletes
		}
		if !cmd.Flags().Changed("namespaces") {
			in.Namespaces = settings.Namespaces
		}
	}
	return nil
}

func (p *planOptions) print(cmd *cobra.Command, files *catalog.Catalog) error {
	meter := &progressLine{text: "reading the cluster"}
	p.options.Progress = meter.count
	stop := meter.show(cmd.Context(), cmd.ErrOrStderr())
	made, err := plan.Make(cmd.Context(), p.in, files, p.options)
	stop()
	if invalid, ok := errors.AsType[*plan.ManifestError](err); ok {
		return failOnErrors(cmd, invalid.Errors)
	} else if err != nil {
		return err
	}
	if p.format.format == "markdown" {
		_, err = io.WriteString(cmd.OutOrStdout(), markdownOf(made, p.ungrouped))
	} else {
		err = printReport(cmd, p.format, made, func(r *report) { r.plan(made, p.ungrouped) })
	}
	if err == nil && slices.ContainsFunc(made.Rules, plan.RulePlan.NeedsAttention) {
		return errFindings
	}
	return err
}
