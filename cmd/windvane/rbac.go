package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/rbac"
)

// failedValues is what values and rbac -o values print on a failure. A shell ignores the exit status of <(...), and
// Helm would take empty output to mean no permissions. The chart's schema rejects this key, so the upgrade fails.
const failedValues = "windvane-rbac-failed: true"

// unknownNamespace stands for the engine's namespace with --tenant. No namespace has this name, so every rule that has
// a namespace is a tenant's.
const unknownNamespace = "(engine)"

func newRBACCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rbac PATH...",
		Short: "Print the least permissions that rules need",
		Long: `Print the roles and bindings that an engine needs to run these rules, or with -o values the
same as values of the chart. Give it all the rules of one instance.

It needs no cluster for built-in kinds, for define, and for CustomResourceDefinitions among
the files. --live asks the cluster about other kinds.

A rule with a rollout runs two revisions for a time, and both need their permissions. --live adds
those of the revisions that the instance runs, and --stable those of the earlier files.

It writes no wildcard and no escalate, and bind only for a role that a rule names literally.
What it leaves for you to decide goes to standard error.

--reader prints the roles of a person or a CI job instead: enough for plan, explain, status and
the other commands that only read, with no write and no Secret. -n is the instance's namespace.
Without a path, the role is enough for status.

--tenant prints only the Roles that a team's own rules need for their accounts. Each rule must
have its metadata.namespace. Give it all the rules that use an account.`,
		Example: `  # Grant the permissions to an account.
  windvane rbac rules/ --service-account ops/windvane | kubectl apply -f -

  # Install the chart with them. windvane values also adds the rules.
  helm install wv charts/windvane -n ops -f <(windvane rbac r.yaml -o values) --set-file rules.r=r.yaml

  # Let a CI job make plans for the instance in the namespace ops.
  windvane rbac --reader rules/ -n ops --service-account ci/plan | kubectl apply -f -

  # As a team, grant your rule's account what the rule needs.
  windvane rbac --tenant rule.yaml | kubectl apply -f -`,
		Args: cobra.ArbitraryArgs,
	}
	o := &rbacOptions{}
	cmd.Flags().Var(validatedString{value: &o.account, check: checkAccount}, "service-account",
		"the account to bind, as `NAMESPACE/NAME` (default windvane in the namespace of -n; with --reader, none)")
	cmd.Flags().BoolVar(&o.reader, "reader", false, "print the roles of someone who runs plan, explain and status")
	cmd.Flags().BoolVar(&o.tenant, "tenant", false, "print only the Roles of the accounts that tenant rules name")
	o.addEngineFlags(cmd)
	o.format = addOutputFlag(cmd, "yaml", "values", "json")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		err := o.run(cmd, c, paths)
		if err != nil && o.format.format == "values" {
			fmt.Fprintln(cmd.OutOrStdout(), failedValues)
		}
		return err
	}
	return cmd
}

// rbacOptions holds the flags of rbac.
type rbacOptions struct {
	account              string
	namespaces           []string
	stable               []string
	live, reader, tenant bool
	format               *output
}

// addEngineFlags adds the flags that decide which permissions an engine needs.
func (o *rbacOptions) addEngineFlags(cmd *cobra.Command) {
	addNamespacesFlag(cmd, &o.namespaces, "the `namespaces` to which the instance is confined")
	cmd.Flags().BoolVar(&o.live, "live", false, "ask the cluster about other kinds, and about the running revisions")
	cmd.Flags().StringArrayVar(&o.stable, "stable", nil,
		"a `path` to the rules as they run now, whose permissions a rollout needs until it ends")
	addInstanceFlag(cmd)
}

func (o *rbacOptions) run(cmd *cobra.Command, c *connection, paths []string) error {
	switch {
	case len(paths) == 0 && !o.reader:
		return argCount(1, -1)(cmd, paths)
	case o.reader && o.format.format == "values":
		return usagef("--reader prints roles, and no values of the chart")
	case o.tenant && (o.reader || o.account != "" || o.format.format == "values"):
		return usagef("--tenant does not go with --reader, --service-account or -o values")
	}
	permissions, err := o.derive(cmd, c, paths)
	if err != nil {
		return err
	}
	if o.format.format == "values" {
		return printYAML(cmd.OutOrStdout(), permissions.Values())
	}
	var manifests []rbac.Manifest
	switch {
	case o.reader:
		manifests = permissions.ReaderManifests(c.namespace(), o.boundAccount())
	case o.tenant:
		manifests = permissions.TenantManifests()
	default:
		manifests = permissions.Manifests(o.engine(c))
	}
	if o.format.json() {
		return printJSON(cmd.OutOrStdout(), manifestList{APIVersion: "v1", Kind: "List", Items: manifests})
	}
	return printYAML(cmd.OutOrStdout(), manifests...)
}

// boundAccount returns the value of --service-account, which may be zero.
func (o *rbacOptions) boundAccount() (account types.NamespacedName) {
	account.Namespace, account.Name, _ = strings.Cut(o.account, "/")
	return account
}

// engine returns the engine's service account.
func (o *rbacOptions) engine(c *connection) types.NamespacedName {
	if o.account != "" && !o.reader {
		return o.boundAccount()
	}
	return types.NamespacedName{Namespace: c.namespace(), Name: "windvane"}
}

// readRules loads the rules at some paths as the engine would.
func (o *rbacOptions) readRules(cmd *cobra.Command, c *connection, paths []string) (*catalog.Catalog, error) {
	if !o.tenant {
		return readCatalog(cmd, o.engine(c).Namespace, paths)
	}
	found, err := readCatalog(cmd, unknownNamespace, paths)
	if err != nil {
		return nil, err
	}
	for _, rule := range found.Rules {
		if rule.ID().Tenant() == "" {
			return nil, fmt.Errorf("%s: with --tenant, rule %s needs a metadata.namespace", rule.Position, rule.Name)
		}
	}
	return found, nil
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

func (o *rbacOptions) derive(cmd *cobra.Command, c *connection, paths []string) (*rbac.Permissions, error) {
	if len(paths) == 0 {
		return &rbac.Permissions{}, nil
	}
	found, err := o.readRules(cmd, c, paths)
	if err != nil {
		return nil, err
	}
	return o.permissionsOf(cmd, c, found)
}

// permissionsOf returns the permissions that some rules need, and prints what it leaves to the user.
func (o *rbacOptions) permissionsOf(
	cmd *cobra.Command, c *connection, found *catalog.Catalog,
) (_ *rbac.Permissions, err error) {
	var client *kube.Client
	if o.live {
		if client, err = c.connect(cmd.Context()); err != nil {
			return nil, err
		}
	}
	describe := func(kind schema.GroupVersionKind) (openapi.Info, error) {
		if known, ok := found.Kind(kind); ok {
			return known.Info, nil
		}
		if !o.live {
			return openapi.Info{}, fmt.Errorf("the kind %s of %s is not known: "+
				"add its CustomResourceDefinition to the files, or use --live", kind.Kind, kind.GroupVersion())
		}
		served, err := client.Resource(cmd.Context(), kind)
		return openapi.Info{Plural: served.Plural, Namespaced: served.Namespaced, HasStatus: served.HasStatus}, err
	}
	running, err := o.runningRevisions(cmd, c, client, found)
	if err != nil {
		return nil, err
	}
	defined := map[schema.GroupVersionKind]openapi.Kind{}
	for _, revision := range running {
		maps.Copy(defined, catalog.DefinedBy(revision))
	}
	maps.Copy(defined, found.Defined)
	found.Defined = defined
	options := rbac.Options{Namespaces: o.namespaces, Describe: describe, Reader: o.reader}
	permissions, err := rbac.Derive(slices.Concat(found.Rules, running), options)
	if err != nil {
		return nil, err
	}
	for _, text := range permissions.Notes {
		note(cmd, text)
	}
	return permissions, nil
}

// runningRevisions returns the revisions that would run beside those rules in some files that have a rollout.
// client is nil without --live.
func (o *rbacOptions) runningRevisions(
	cmd *cobra.Command, c *connection, client *kube.Client, files *catalog.Catalog,
) (running []*rules.Rule, err error) {
	staged := slices.DeleteFunc(slices.Clone(files.Rules), func(rule *rules.Rule) bool { return rule.Rollout == nil })
	if len(staged) == 0 {
		return nil, nil
	}
	earlier, err := o.stableRules(cmd, c)
	if err != nil {
		return nil, err
	}
	in := plan.Instance{Client: client}
	if o.live {
		if err := openInstance(cmd, c, &in, false); err != nil {
			return nil, err
		}
	}
	var unknown []string
	for _, rule := range staged {
		revisions, complete := in.RunningRevisions(rule)
		for _, stable := range earlier {
			if stable.Name == rule.Name || stable.Name == rule.Formerly {
				revisions = append(revisions, stable)
			}
		}
		if !complete && o.stable == nil && !o.reader {
			unknown = append(unknown, rule.Name)
		}
		running = append(running, revisions...)
	}
	if len(unknown) > 0 {
		note(cmd, "In a rollout of "+strings.Join(unknown, ", ")+", the revision that runs now needs its "+
			"permissions too. helm upgrade keeps them; for any other upgrade, add --live or --stable.")
	}
	return running, nil
}

// stableRules returns the rules of --stable.
func (o *rbacOptions) stableRules(cmd *cobra.Command, c *connection) ([]*rules.Rule, error) {
	if o.stable == nil {
		return nil, nil
	}
	files, err := o.readRules(cmd, c, o.stable)
	if err != nil {
		return nil, err
	}
	return files.Rules, nil
}
