// Package rbac derives the least RBAC permissions that a set of rules needs. It outputs them as roles and bindings, or
// as values for the Helm chart.
package rbac

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
)

// These are the special values of grantee.namespace.
const (
	// allNamespaces stands for every namespace that the instance watches.
	allNamespaces = "*"
	// clusterScope is used for cluster-scoped resources.
	clusterScope = ""
)

// grantee is a ServiceAccount and the namespace in which it has a permission. The zero account stands for the engine's
// own.
type grantee struct {
	account   types.NamespacedName
	namespace string
}

// permission allows a grantee one verb on a resource. If name is set, it applies only to the object with that name.
type permission struct {
	grantee
	group, resource, name, verb string
}

// Permissions holds the RBAC permissions that a set of rules needs.
type Permissions struct {
	// Notes describes permissions that cannot be derived, such as those for children of a computed kind. They are not
	// granted, so an administrator must decide on them.
	Notes []string

	// namespaces lists the namespaces that the instance is restricted to. It is nil for a cluster-wide instance.
	namespaces []string
	granted    map[permission]bool
}

// EngineRules returns the permissions that the engine always needs in its own namespace: ConfigMaps for rules, Events
// about those, Secrets for the ledger and for the kubeconfigs of remote clusters, and a Lease for leader election.
func EngineRules() []rbacv1.PolicyRule {
	rule := func(group, resource string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
	}
	return []rbacv1.PolicyRule{
		rule("", "configmaps", "create", "delete", "get", "list", "patch", "watch"),
		rule("", "events", "create"),
		rule("", "secrets", "create", "delete", "get", "list", "patch", "update", "watch"),
		rule("coordination.k8s.io", "leases", "create", "get", "update"),
	}
}

// allow grants an account the verbs in each of the namespaces. on supplies only the group, resource and name.
func (r *Permissions) allow(account types.NamespacedName, namespaces []string, on permission, verbs ...string) {
	for _, namespace := range namespaces {
		for _, verb := range verbs {
			on.grantee = grantee{account: account, namespace: namespace}
			on.verb = verb
			r.granted[on] = true
		}
	}
}

// implied reports whether a permission is redundant, because the same verb is also granted for all names, in all
// namespaces, or both.
func (r *Permissions) implied(narrow permission) bool {
	namespaces := []string{narrow.namespace}
	if narrow.namespace != clusterScope && r.covers(narrow.namespace) {
		namespaces = append(namespaces, allNamespaces)
	}
	for _, namespace := range namespaces {
		for _, name := range []string{narrow.name, ""} {
			wide := narrow
			wide.namespace = namespace
			wide.name = name
			if wide != narrow && r.granted[wide] {
				return true
			}
		}
	}
	return false
}

// covers reports whether the instance watches a namespace.
func (r *Permissions) covers(namespace string) bool {
	return r.namespaces == nil || slices.Contains(r.namespaces, namespace)
}

// policies returns the sorted PolicyRules of each grantee. Resources in the same API group that have the same verbs are
// combined into one PolicyRule.
func (r *Permissions) policies() map[grantee][]rbacv1.PolicyRule {
	// First collect the verbs of each resource, under a key that has no verb.
	verbs := map[permission][]string{}
	for one := range r.granted {
		if !r.implied(one) {
			resource := one
			resource.verb = ""
			verbs[resource] = append(verbs[resource], one.verb)
		}
	}
	// Then collect the resources of each set of verbs, under a key that has all those verbs and no resource.
	resources := map[permission][]string{}
	for on, list := range verbs {
		slices.Sort(list)
		shared := permission{grantee: on.grantee, group: on.group, name: on.name, verb: strings.Join(list, " ")}
		resources[shared] = append(resources[shared], on.resource)
	}
	policies := map[grantee][]rbacv1.PolicyRule{}
	for shared, list := range resources {
		slices.Sort(list)
		rule := rbacv1.PolicyRule{APIGroups: []string{shared.group}, Resources: list, Verbs: strings.Fields(shared.verb)}
		if shared.name != "" {
			rule.ResourceNames = []string{shared.name}
		}
		policies[shared.grantee] = append(policies[shared.grantee], rule)
	}
	sortKey := func(rule rbacv1.PolicyRule) []string {
		return slices.Concat(rule.APIGroups, rule.Resources[:1], rule.ResourceNames)
	}
	for _, list := range policies {
		slices.SortFunc(list, func(a, b rbacv1.PolicyRule) int { return slices.Compare(sortKey(a), sortKey(b)) })
	}
	return policies
}

// expandScopes replaces allNamespaces with each namespace that the instance is restricted to, or with clusterScope if
// it is not restricted. Each grantee of the result corresponds to one Role or ClusterRole.
func (r *Permissions) expandScopes(policies map[grantee][]rbacv1.PolicyRule) map[grantee][]rbacv1.PolicyRule {
	expanded := map[grantee][]rbacv1.PolicyRule{}
	for _, h := range sortedGrantees(policies) {
		namespaces := []string{h.namespace}
		if h.namespace == allNamespaces {
			namespaces = r.namespaces
			if namespaces == nil {
				namespaces = []string{clusterScope}
			}
		}
		for _, namespace := range namespaces {
			at := grantee{account: h.account, namespace: namespace}
			expanded[at] = append(expanded[at], policies[h]...)
		}
	}
	return expanded
}

func sortedGrantees(policies map[grantee][]rbacv1.PolicyRule) []grantee {
	return slices.SortedFunc(maps.Keys(policies), func(a, b grantee) int {
		return cmp.Or(cmp.Compare(a.account.String(), b.account.String()), cmp.Compare(a.namespace, b.namespace))
	})
}
