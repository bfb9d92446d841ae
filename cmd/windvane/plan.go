package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine"
	"windvane.dev/windvane/engine/console"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

func newPlanCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "plan PATH...",
		SuggestFor: []string{"diff"},
		Short:      "Show what rules would do to the cluster",
		Long: `Make one pass of each rule over the cluster as it is now, in the place of an instance, and show
what it would create, change and delete. Nothing is written, and no request of a rule is sent.
Secret values are masked. What depends on an HTTP answer or on a new CRD is shown as unknown.

It reads with your rights: the instance's ledger, which is Secrets in the namespace of -n, and
all that the rules watch, look up and make.

The exit status is 1 if a rule has a mistake, or would be Held, Waiting, Forbidden or Invalid.`,
		Example: `  # What a first local run would do.
  windvane plan rules/

  # What an edit would do to the Helm release wv in the namespace ops.
  windvane plan site.yaml --instance wv -n ops`,
		Args: takes(1, -1),
	}
	var options plan.Options
	cmd.Flags().IntVar(&options.MaxDeletes, "max-deletes", engine.DefaultMaxDeletes, "the instance's --max-deletes")
	instance, namespaces, format := addInstanceFlag(cmd), addNamespacesFlag(cmd, "the `namespaces` to which the instance is confined"), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		in := plan.Instance{Namespace: c.namespace(), Name: *instance, Namespaces: *namespaces, Now: time.Now()}
		files, err := readCatalog(cmd, paths)
		if err != nil {
			return err
		}
		if in.Client, err = c.reach(cmd.Context()); err != nil {
			return err
		}
		if errs := mistakes(cmd.Context(), in.Client, files); len(errs) > 0 {
			printErrors(cmd.ErrOrStderr(), errs)
			return errFindings
		}
		if in.Ledger, err = ledger.Open(cmd.Context(), in.Client, in.Namespace, in.Name); err != nil {
			return err
		}
		if !in.HasRun() {
			note(cmd, fmt.Sprintf("No instance %q has run in namespace %s, so this is the plan of a first run. Choose another with --instance and -n.", in.Name, in.Namespace))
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
	meter := &progress{text: "reading the cluster"}
	options.Progress = meter.count
	stop := meter.show(cmd.Context(), cmd.ErrOrStderr())
	made, err := plan.Make(cmd.Context(), in, files, options)
	if stop(); err != nil {
		return err
	}
	if format.json() {
		err = printJSON(cmd.OutOrStdout(), made)
	} else {
		err = printReport(cmd.OutOrStdout(), func(r *report) { r.plan(made) })
	}
	for _, rule := range made.Rules {
		if err == nil && rule.NeedsAttention() {
			return errFindings
		}
	}
	return err
}

// mistakes checks rules as run does.
func mistakes(ctx context.Context, client *kube.Client, files *catalog.Catalog) []*rules.Error {
	return kube.Findings(ctx, client, func(schemas kube.Schemas) []*rules.Error {
		return lint.CheckAll(files, func(kind schema.GroupVersionKind) (*openapi.Schema, error) { return schemas(kind), nil }).Errors
	})
}

// progress is the line that a long plan shows while it works.
type progress struct {
	mu          sync.Mutex
	text        string
	done, total int
}

func (p *progress) count(rule string, done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text, p.done, p.total = rule, done, total
}

func (p *progress) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.total == 0 {
		return p.text + "..."
	}
	return fmt.Sprintf("trying %s: %d of %d objects...", p.text, p.done, p.total)
}

// show writes the line from time to time until stop is called: over the last one on a terminal, and seldom elsewhere.
func (p *progress) show(ctx context.Context, w io.Writer) (stop func()) {
	period, end, erase := 3*time.Second, "\n", ""
	if console.IsTerminal(w) {
		period, end, erase = 500*time.Millisecond, "", "\r\x1b[K"
	}
	ctx, cancel := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		defer fmt.Fprint(w, erase)
		for {
			select {
			case <-time.After(period):
				fmt.Fprint(w, erase, p.String(), end)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		showing.Wait()
	}
}

func printReport(w io.Writer, write func(*report)) error {
	r := &report{w: bufio.NewWriter(w), coloured: console.Coloured(w)}
	write(r)
	return r.w.Flush()
}

func (r *report) plan(made *plan.Plan) {
	for _, rule := range made.Rules {
		r.line(bold, "rule ", rule.Name, ": ", describeEdit(rule))
		if rule.Message != "" {
			r.text(stateColour(rule), "  ", stateLabel(rule)+rule.Message)
		}
		for _, message := range rule.Unseen {
			r.text(yellow, "  ", "? some children may be missing: "+message)
		}
		for _, change := range rule.Changes {
			r.change("  ", change, true)
		}
		r.stops(rule.Stops)
		r.line(plain)
	}
	r.line(bold, summaryLine(made))
}

func describeEdit(rule plan.RulePlan) string {
	switch {
	case rule.Edit == plan.Removed || rule.Edit == plan.Absent:
		return rule.Edit
	case rule.State == plan.Running || rule.State == plan.Held:
		return fmt.Sprintf("%s, revision %s, matches %s", rule.Edit, rule.Revision, counted(rule.Objects, "object"))
	}
	return fmt.Sprintf("%s, revision %s, %s", rule.Edit, rule.Revision, rule.State)
}

func stateLabel(rule plan.RulePlan) string {
	if rule.State == plan.Held && rule.Edit != plan.Absent {
		return "Held: "
	}
	return ""
}

func stateColour(rule plan.RulePlan) colour {
	if rule.NeedsAttention() || rule.Edit == plan.Removed {
		return red
	}
	return plain
}

// stops prints the passes that would stop, those that say the same in one line.
func (r *report) stops(stops []plan.Stop) {
	var texts []string
	parents := map[string][]plan.Name{}
	for _, stop := range stops {
		text := stop.Reason + ": " + stop.Message
		if len(stop.NotReached) > 0 {
			text += "\nnot reached: " + strings.Join(stop.NotReached, ", ")
		}
		if parents[text] == nil {
			texts = append(texts, text)
		}
		parents[text] = append(parents[text], stop.Parent)
	}
	for _, text := range texts {
		r.line(yellow, "  ? ", someNames(parents[text]))
		r.text(plain, "      ", text)
	}
}

// someNames lists the first few names.
func someNames(names []plan.Name) string {
	const few = 5
	var texts []string
	for _, name := range names[:min(len(names), few)] {
		texts = append(texts, name.String())
	}
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(texts, ", "), len(names)-few)
	}
	return strings.Join(texts, ", ")
}

func summaryLine(made *plan.Plan) string {
	s := made.Summary
	var extras []string
	for _, part := range []struct {
		count int
		text  string
	}{
		{s.Replace, "to replace"}, {s.Finalize, "to finalize"}, {s.Send, "to send"}, {s.AtRisk, "at risk"},
		{s.Waiting, "waiting"}, {s.Failing, "failing"}, {s.Unknown, "unknown"},
	} {
		if part.count > 0 {
			extras = append(extras, fmt.Sprint(", ", part.count, " ", part.text))
		}
	}
	line := fmt.Sprintf("Plan: %d to create, %d to change, %d to delete%s.", s.Create, s.Change, s.Delete, strings.Join(extras, ""))
	for _, part := range []struct {
		count int
		text  string
	}{{s.Held, "would be Held"}, {s.Removed, "would be removed"}, {s.Untried, "could not be tried"}} {
		if part.count > 0 {
			line += " " + counted(part.count, "rule") + " " + part.text + "."
		}
	}
	return line
}
