package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules"
)

func newExplainCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "explain KIND/NAME",
		SuggestFor: []string{"describe"},
		Short:      "Say what each rule makes of an object, and why",
		Long: `Make one pass of each rule over an object, and show its selector and match with the values that
decided them, each look-up, the outcome of each action, the next wake-up, and the hooks. Nothing
is written, and no request of a rule is sent. Secret values are masked.

The rules are those of --rules, or else those that the instance runs, from its ledger. Everything
is read with your rights. KIND is written as for kubectl: deployment, deploy, deployments.apps.`,
		Example: `  # Why does the Helm release wv in the namespace ops do nothing for this Site?
  windvane explain site/shop -n web --instance wv --instance-namespace ops

  # Would this rule match it?
  windvane explain site/shop -n web --rules site.yaml`,
		Args: cobra.MatchAll(takes(1, 1), objectArgs),
	}
	var home string
	paths := cmd.Flags().StringArray("rules", nil, "a `path` to a file or folder of rules (default the instance's)")
	cmd.Flags().Var(checkedText{&home, validation.IsDNS1123Label}, "instance-namespace", "the `namespace` of the instance (default that of -n, or else the context's)")
	instance, format := addInstanceFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		in := plan.Instance{Name: *instance, Now: time.Now()}
		if in.Client, err = c.client(); err != nil {
			return err
		}
		o, err := c.read(cmd.Context(), in.Client, args[0])
		if err != nil {
			return err
		}
		homes := []string{home}
		if home == "" {
			// A local run keeps its ledger in the context's namespace, wherever its objects are.
			homes = slices.Compact([]string{c.namespace(), c.contextNamespace()})
		}
		all, err := rulesToExplain(cmd, &in, homes, *paths)
		if err != nil {
			return err
		}
		explanation, err := plan.Explain(cmd.Context(), in, all, o)
		if err != nil {
			return err
		}
		if format.json() {
			return printJSON(cmd.OutOrStdout(), explanation)
		}
		return printReport(cmd.OutOrStdout(), func(r *report) { r.explanation(explanation, in.Now) })
	}
	return cmd
}

// read gives the metadata of the object that an argument of the form KIND/NAME names.
func (c *connection) read(ctx context.Context, client *kube.Client, argument string) (*object.Object, error) {
	request, err := c.locate(ctx, client, argument)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", refOf(request), err)
	}
	return object.Decode("", request.Resource.Kind, response, object.Projection{})
}

// rulesToExplain opens the instance's ledger, which rules from files can do without.
func rulesToExplain(cmd *cobra.Command, in *plan.Instance, homes, paths []string) ([]*rules.Rule, error) {
	err := in.OpenLedger(cmd.Context(), homes...)
	if _, denied := errors.AsType[*kube.DeniedError](err); denied && paths != nil {
		note(cmd, "You may not read the instance's ledger, so the marks and receipts that it has left cannot be verified.")
	} else if err != nil {
		return nil, err
	}
	if paths == nil {
		if !in.HasRun() {
			return nil, fmt.Errorf("no instance %q has run in namespace %s; choose another with --instance and --instance-namespace, or give --rules", in.Name, strings.Join(homes, " or "))
		}
		return in.Rules(), nil
	}
	files, err := readCatalog(cmd, paths)
	if err != nil {
		return nil, err
	}
	return files.Rules, refuse(cmd, in.Mistakes(cmd.Context(), files))
}
