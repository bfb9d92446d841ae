// Package rbac derives the least permissions that rules need, and writes them as
// roles and bindings or as the chart's values.
package rbac

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Two values of holder.namespace are no names.
const (
	// everywhere is each namespace that the instance covers.
	everywhere = "*"
	// clusterScope is for kinds that have no namespace.
	clusterScope = ""
)

// holder says who holds a right, and where. The zero account is the engine's.
type holder struct {
	account   types.NamespacedName
	namespace string
}

// right is a verb on a resource, or on one object of it.
type right struct {
	holder
	group, resource, name, verb string
}

// Permissions is what some rules need.
type Permissions struct {
	// Notes tell of needs that only the reader can judge, and that are not granted.
	Notes []string

	namespaces []string
	granted    map[right]bool
}

// EngineRules lists what the engine needs in its own namespace, whatever its rules: rule ConfigMaps, Events
// about them, the ledger and the kubeconfigs of remote clusters, and the leader's Lease.
func EngineRules() []rbacv1.PolicyRule {
	rule := func(group, resource string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
	}
	return []rbacv1.PolicyRule{
		rule("", "configmaps", "get", "list", "watch"),
		rule("", "events", "create"),
		rule("", "secrets", "create", "delete", "get", "list", "patch", "update", "watch"),
		rule("coordination.k8s.io", "leases", "create", "get", "update"),
	}
}

// allow grants verbs on a resource, which leaves its holder and verb open, in each of some namespaces.
func (r *Permissions) allow(account types.NamespacedName, namespaces []string, on right, verbs ...string) {
	for _, namespace := range namespaces {
		for _, verb := range verbs {
			on.holder, on.verb = holder{account, namespace}, verb
			r.granted[on] = true
		}
	}
}

// implied reports whether a wider right makes this one needless.
func (r *Permissions) implied(narrow right) bool {
	anyName, anyPlace, both := narrow, narrow, narrow
	anyName.name, both.name = "", ""
	if narrow.namespace != clusterScope && (r.namespaces == nil || slices.Contains(r.namespaces, narrow.namespace)) {
		anyPlace.namespace, both.namespace = everywhere, everywhere
	}
	return slices.ContainsFunc([]right{anyName, anyPlace, both}, func(wide right) bool { return wide != narrow && r.granted[wide] })
}

// policies gives each holder's rules, sorted. Resources of one group with the same verbs share a rule.
func (r *Permissions) policies() map[holder][]rbacv1.PolicyRule {
	verbs := map[right][]string{}
	for one := range r.granted {
		if verb := one.verb; !r.implied(one) {
			one.verb = ""
			verbs[one] = append(verbs[one], verb)
		}
	}
	resources := map[right][]string{}
	for on, list := range verbs {
		slices.Sort(list)
		shared := right{holder: on.holder, group: on.group, name: on.name, verb: strings.Join(list, " ")}
		resources[shared] = append(resources[shared], on.resource)
	}
	policies := map[holder][]rbacv1.PolicyRule{}
	for shared, list := range resources {
		slices.Sort(list)
		rule := rbacv1.PolicyRule{APIGroups: []string{shared.group}, Resources: list, Verbs: strings.Fields(shared.verb)}
		if shared.name != "" {
			rule.ResourceNames = []string{shared.name}
		}
		policies[shared.holder] = append(policies[shared.holder], rule)
	}
	for _, list := range policies {
		slices.SortFunc(list, func(a, b rbacv1.PolicyRule) int {
			return slices.Compare(slices.Concat(a.APIGroups, a.Resources[:1], a.ResourceNames), slices.Concat(b.APIGroups, b.Resources[:1], b.ResourceNames))
		})
	}
	return policies
}

// place turns the two scopes that are no names into namespaces, or "" for the whole cluster.
func (r *Permissions) place(policies map[holder][]rbacv1.PolicyRule) map[holder][]rbacv1.PolicyRule {
	placed := map[holder][]rbacv1.PolicyRule{}
	for _, h := range sortedHolders(policies) {
		namespaces := []string{h.namespace}
		if h.namespace == everywhere {
			if namespaces = r.namespaces; namespaces == nil {
				namespaces = []string{clusterScope}
			}
		}
		for _, namespace := range namespaces {
			at := holder{h.account, namespace}
			placed[at] = append(placed[at], policies[h]...)
		}
	}
	return placed
}

func sortedHolders(policies map[holder][]rbacv1.PolicyRule) []holder {
	return slices.SortedFunc(maps.Keys(policies), func(a, b holder) int {
		return cmp.Or(cmp.Compare(a.account.String(), b.account.String()), cmp.Compare(a.namespace, b.namespace))
	})
}
