package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ruletest"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/yamlnode"
)

// checkReport is the output of -o json.
type checkReport struct {
	// Rules and Tests count the rules and tests that load without errors.
	Rules     int       `json:"rules"`
	Tests     int       `json:"tests"`
	Errors    []finding `json:"errors"`
	Unchecked []string  `json:"unchecked"`
}

func newCheckCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "check PATH...",
		SuggestFor: []string{"validate", "lint"},
		Short:      "Find the errors in rule files",
		Long: `Load rules and print every error, with its position and a suggestion. A PATH is a file, a folder,
or - for the standard input. Rules inside ConfigMap manifests labelled windvane.dev/rules count too.
A RuleTest among the files is read as the test command reads it, but is not run.

The fields that expressions read, and those that manifests, patches and status write, are checked
against the schemas of their kinds. That needs no cluster for built-in kinds, for define, and for
CustomResourceDefinitions among the files. With --live, every kind that the files do not define must
be served by the cluster, and is checked against its schema, as run does.`,
		Example: `  # A folder of rules, with the CustomResourceDefinitions of their kinds.
  windvane check rules/ crds/

  # The rules that an instance reads from ConfigMaps, against its cluster.
  kubectl get configmaps -n ops -l windvane.dev/rules=wv -o yaml | windvane check --live -`,
		Args: argCount(1, -1),
	}
	live := cmd.Flags().Bool("live", false, "use the cluster's kinds and schemas")
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return runCheck(cmd, c, paths, *live, format)
	}
	return cmd
}

func runCheck(cmd *cobra.Command, c *connection, paths []string, live bool, format *output) error {
	files, err := readPaths(cmd, paths)
	if err != nil {
		return err
	}
	found := catalog.LoadIn(givenNamespace(cmd), files...)
	tests := ruletest.Check(files, found)
	if err := requireRules(found, paths); err != nil {
		return err
	}
	var cluster lint.Cluster
	if live {
		client, err := c.connect(cmd.Context())
		if err != nil {
			return err
		}
		printWarnings(cmd, client)
		cluster = liveKinds(cmd.Context(), client, c.namespace())
	}
	report := lint.CheckAll(found, cluster)
	clashes := crd.Clashes(found.Rules, nil)
	report.Errors = slices.AppendSeq(report.Errors, maps.Values(clashes))
	yamlnode.SortErrors(report.Errors)
	if format.json() {
		err = printJSON(cmd.OutOrStdout(), checkReport{
			Rules:     len(found.Rules),
			Tests:     tests,
			Errors:    findings(report.Errors),
			Unchecked: append([]string{}, report.Unchecked...),
		})
	} else {
		printCheck(cmd, len(found.Rules), tests, report)
	}
	if err == nil && len(report.Errors) > 0 {
		return errFindings
	}
	return err
}

// liveKinds looks kinds up in a cluster.
func liveKinds(ctx context.Context, client *kube.Client, namespace string) lint.Cluster {
	asked := sets.New[schema.GroupVersionKind]()
	return func(kind schema.GroupVersionKind) (*openapi.Schema, error) {
		resource, err := client.Watchable(ctx, kind)
		if err != nil {
			return nil, err
		}
		if !asked.Has(kind) {
			asked.Insert(kind)
			// Only a request on the resource reveals that it is deprecated. Its result does not matter, and may be a 403.
			_, _ = client.DynamicFor(resource, namespace).List(ctx, metav1.ListOptions{
				Limit: 1, FieldSelector: "metadata.name=windvane-check",
			})
		}
		return client.Schema(ctx, kind)
	}
}

func printCheck(cmd *cobra.Command, rules, tests int, report lint.Report) {
	printErrors(cmd.OutOrStdout(), report.Errors)
	if len(report.Unchecked) > 0 {
		note(cmd, "Not checked for lack of a schema: "+strings.Join(report.Unchecked, ", ")+
			". Add the CustomResourceDefinitions to the files, or use --live.")
	}
	switch {
	case len(report.Errors) > 0:
		note(cmd, "Found "+counted(len(report.Errors), "error")+".")
	case tests > 0:
		fmt.Fprintln(cmd.OutOrStdout(), "No errors in "+counted(rules, "rule")+" and "+counted(tests, "test")+".")
	default:
		fmt.Fprintln(cmd.OutOrStdout(), "No errors in "+counted(rules, "rule")+".")
	}
}
