package rbac

import (
	"cmp"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Manifest is a Role, a ClusterRole or a binding.
type Manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta   `json:"metadata"`
	Rules           []rbacv1.PolicyRule `json:"rules,omitempty"`
	RoleRef         rbacv1.RoleRef      `json:"roleRef,omitzero"`
	Subjects        []rbacv1.Subject    `json:"subjects,omitempty"`
}

// Manifests gives roles and bindings for an engine that runs as an account, in that account's namespace.
func (r *Permissions) Manifests(engine types.NamespacedName) []Manifest {
	policies := r.place(r.policies())
	own := holder{namespace: engine.Namespace}
	policies[own] = append(EngineRules(), policies[own]...)
	var manifests []Manifest
	for _, h := range sortedHolders(policies) {
		role := Manifest{
			TypeMeta: metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "Role"},
			Metadata: metav1.ObjectMeta{Namespace: h.namespace, Name: "windvane:" + engine.Namespace + ":" + engine.Name},
		}
		if h.namespace == clusterScope {
			role.Kind = "ClusterRole"
		}
		if h.account.Name != "" {
			role.Metadata.Name += ":" + h.account.Namespace + ":" + h.account.Name
		}
		account, binding := cmp.Or(h.account, engine), role
		role.Rules = policies[h]
		binding.Kind += "Binding"
		binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: role.Metadata.Name}
		binding.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
		manifests = append(manifests, role, binding)
	}
	return manifests
}

// Values is the part of the chart's values that holds permissions. Empty lists are
// written out, so that they replace those of an earlier release.
type Values struct {
	Namespaces []string `json:"namespaces,omitempty"`
	RBAC       struct {
		Rules        []rbacv1.PolicyRule `json:"rules"`
		ClusterRules []rbacv1.PolicyRule `json:"clusterRules"`
		Roles        []Role              `json:"roles"`
	} `json:"rbac"`
}

// Role is an item of the chart's rbac.roles.
type Role struct {
	Namespace      string              `json:"namespace,omitempty"`
	ServiceAccount string              `json:"serviceAccount,omitempty"`
	Rules          []rbacv1.PolicyRule `json:"rules"`
}

// Values gives the permissions as values of the chart, which adds the engine's own.
func (r *Permissions) Values() Values {
	values, policies := Values{Namespaces: r.namespaces}, r.policies()
	take := func(namespace string) []rbacv1.PolicyRule {
		defer delete(policies, holder{namespace: namespace})
		return append([]rbacv1.PolicyRule{}, policies[holder{namespace: namespace}]...)
	}
	values.RBAC.Rules, values.RBAC.ClusterRules, values.RBAC.Roles = take(everywhere), take(clusterScope), []Role{}
	policies = r.place(policies)
	for _, h := range sortedHolders(policies) {
		role := Role{Namespace: h.namespace, Rules: policies[h]}
		if h.account.Name != "" {
			role.ServiceAccount = h.account.String()
		}
		values.RBAC.Roles = append(values.RBAC.Roles, role)
	}
	return values
}
