package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/rbac"
)

// failedValues is what -o values prints on a failure. A shell ignores the exit status of <(...), and Helm would take
// empty output to mean no permissions. The chart's schema rejects this key, so the upgrade fails.
const failedValues = "windvane-rbac-failed: true"

func newRBACCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rbac PATH...",
		Short: "Print the least permissions that rules need",
		Long: `Print the roles and bindings that an engine needs to run these rules, or with -o values the
same as values of the chart. Give it all the rules of one instance.

It needs no cluster for built-in kinds, for define, and for CustomResourceDefinitions among
the files. --live asks the cluster about other kinds.

It writes no wildcard and no escalate, and bind only for a role that a rule names literally.
What it leaves for you to decide goes to standard error.`,
		Example: `  # Grant the permissions to an account.
  windvane rbac rules/ --service-account ops/windvane | kubectl apply -f -

  # Install the chart with them.
  helm install wv charts/windvane -n ops -f <(windvane rbac r.yaml -o values) --set-file rules.r=r.yaml`,
		Args: argCount(1, -1),
	}
	var account string
	cmd.Flags().Var(validatedString{value: &account, check: checkAccount}, "service-account",
		"the engine's service account, as `NAMESPACE/NAME` (default windvane, in the namespace of -n)")
	var namespaces []string
	addNamespacesFlag(cmd, &namespaces, "the `namespaces` to which the instance is confined")
	live := cmd.Flags().Bool("live", false, "ask the cluster about the kinds that the files do not define")
	format := addOutputFlag(cmd, "yaml", "values", "json")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		permissions, err := derivePermissions(cmd, c, paths, namespaces, *live)
		if err != nil {
			if format.format == "values" {
				fmt.Fprintln(cmd.OutOrStdout(), failedValues)
			}
			return err
		}
		for _, text := range permissions.Notes {
			note(cmd, text)
		}
		engine := types.NamespacedName{Namespace: c.namespace(), Name: "windvane"}
		if account != "" {
			engine.Namespace, engine.Name, _ = strings.Cut(account, "/")
		}
		switch format.format {
		case "values":
			return printYAML(cmd.OutOrStdout(), permissions.Values())
		case "json":
			return printJSON(cmd.OutOrStdout(), manifestList{
				APIVersion: "v1",
				Kind:       "List",
				Items:      permissions.Manifests(engine),
			})
		}
		return printYAML(cmd.OutOrStdout(), permissions.Manifests(engine)...)
	}
	return cmd
}

// manifestList is a v1 List, which kubectl accepts in place of several JSON documents.
type manifestList struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Items      []rbac.Manifest `json:"items"`
}

func checkAccount(text string) []string {
	namespace, name, ok := strings.Cut(text, "/")
	if !ok {
		return []string{"write it as NAMESPACE/NAME"}
	}
	return append(validation.IsDNS1123Label(namespace), validation.IsDNS1123Subdomain(name)...)
}

func derivePermissions(
	cmd *cobra.Command, c *connection, paths, namespaces []string, live bool,
) (*rbac.Permissions, error) {
	found, err := readCatalog(cmd, paths)
	if err != nil {
		return nil, err
	}
	if err := failOnErrors(cmd, found.Errors); err != nil {
		return nil, err
	}
	var client *kube.Client
	if live {
		if client, err = c.connect(cmd.Context()); err != nil {
			return nil, err
		}
	}
	describe := func(kind schema.GroupVersionKind) (openapi.Info, error) {
		if known, ok := found.Kind(kind); ok {
			return known.Info, nil
		}
		if !live {
			return openapi.Info{}, fmt.Errorf("the kind %s of %s is not known: "+
				"add its CustomResourceDefinition to the files, or use --live", kind.Kind, kind.GroupVersion())
		}
		served, err := client.Resource(cmd.Context(), kind)
		return openapi.Info{Plural: served.Plural, Namespaced: served.Namespaced, HasStatus: served.HasStatus}, err
	}
	return rbac.Derive(found.Rules, rbac.Options{Namespaces: namespaces, Describe: describe})
}
