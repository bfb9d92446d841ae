package main

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/engine/tree"
)

func newTreeCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree KIND/NAME",
		Short: "Show an object, its children and theirs, with readiness",
		Long: `Show an object, the children that rules have made for it, and theirs, down to the Pods of
a workload. STATUS is what ready() and failed() in a rule say of each.

It needs permissions only in the object's namespace: to get the object, and to list the kinds of
its children. It names the kinds that you may not list. It reads nothing of the engine.

Children are looked for in the object's namespace, or for a Namespace in that one. With -A, and
for other cluster-scoped objects, they are looked for in the whole cluster.`,
		Example: `  # Why is this WebApp not ready?
  windvane tree webapp/storefront -n shop

  # Where has this Secret been copied to?
  windvane tree secret/registry -n ops -A`,
		Args: cobra.MatchAll(argCount(1, 1), objectArgs),
	}
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false,
		"also look for children in other namespaces, and for cluster-scoped ones")
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return runTree(cmd, c, args[0], *everywhere, format) }
	return cmd
}

func runTree(cmd *cobra.Command, c *connection, arg string, everywhere bool, format *output) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	root, _, err := c.get(cmd.Context(), client, arg)
	if err != nil {
		return err
	}
	namespace := root.Namespace
	if everywhere {
		namespace = ""
	} else if root.Kind.GroupKind().String() == "Namespace" {
		namespace = root.Name
	}
	scopes, err := scopesIn(cmd.Context(), client, namespace)
	if err != nil {
		return err
	}
	finder := tree.Finder{
		Cluster: tree.Direct{Client: client},
		Scopes:  func(*object.Object) []tree.Scope { return scopes },
		Now:     time.Now(),
	}
	found, err := finder.Build(cmd.Context(), root)
	if err != nil {
		return err
	}
	if format.json() {
		return printJSON(cmd.OutOrStdout(), found)
	}
	defer noteGaps(cmd, found.Gaps)
	return printTree(cmd.OutOrStdout(), found, finder.Now)
}

// scopesIn returns a scope for each kind of a namespace, or for each kind of the cluster if the namespace is empty.
func scopesIn(ctx context.Context, client *kube.Client, namespace string) (scopes []tree.Scope, err error) {
	resources, err := client.AllWatchable(ctx)
	for _, resource := range resources {
		// Events are many, and the API server keeps no cache of them.
		if resource.Kind.Kind != "Event" && (resource.Namespaced || namespace == "") {
			scopes = append(scopes, tree.Scope{Resource: resource, Namespace: namespace})
		}
	}
	return scopes, err
}

func printTree(w io.Writer, found *tree.Tree, now time.Time) error {
	table := newTable(w)
	table.row("NAME", "STATUS", "MADE BY", "AGE", "REASON")
	for _, row := range found.Rows() {
		var maker string
		if row.Rule != "" {
			maker = row.Rule + "/" + row.Action
		}
		name := branches(row) + row.Label(found.Root.Namespace)
		table.row(name, string(row.Readiness), maker, console.Age(row.Created, now), row.Why())
	}
	return table.Flush()
}

// branches draws the lines that lead to a row of a tree.
func branches(row tree.Row) (text string) {
	pieces := map[tree.Branch]string{tree.Fork: "├─ ", tree.Last: "└─ ", tree.Through: "│  ", tree.Blank: "   "}
	for _, branch := range row.Branches {
		text += pieces[branch]
	}
	return text
}

// noteGaps says which kinds could not be read. Those that the user may not list share one line.
func noteGaps(cmd *cobra.Command, gaps []tree.Gap) {
	var denied []string
	for _, gap := range gaps {
		if gap.Denied {
			denied = append(denied, gap.Resource)
		} else {
			note(cmd, "Children may be missing among "+gap.Resource+": "+gap.Message)
		}
	}
	if len(denied) > 0 {
		note(cmd, "Children may be missing, as you may not list "+strings.Join(denied, ", ")+".")
	}
}
