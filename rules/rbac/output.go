package rbac

import (
	"cmp"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Manifest is a Role, a ClusterRole, a RoleBinding or a ClusterRoleBinding.
type Manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta   `json:"metadata"`
	Rules           []rbacv1.PolicyRule `json:"rules,omitempty"`
	RoleRef         rbacv1.RoleRef      `json:"roleRef,omitzero"`
	Subjects        []rbacv1.Subject    `json:"subjects,omitempty"`
}

// Manifests returns the roles and bindings for an engine that runs as the given ServiceAccount. They include
// EngineRules in the namespace of that account.
func (r *Permissions) Manifests(engine types.NamespacedName) []Manifest {
	policies := r.expandScopes(r.policies())
	own := grantee{namespace: engine.Namespace}
	policies[own] = append(EngineRules(), policies[own]...)
	var manifests []Manifest
	for _, h := range sortedGrantees(policies) {
		name := "windvane:" + engine.Namespace + ":" + engine.Name
		if h.account.Name != "" {
			name += ":" + h.account.Namespace + ":" + h.account.Name
		}
		role := newRole(h.namespace, name, policies[h])
		manifests = append(manifests, role, newBinding(role, cmp.Or(h.account, engine)))
	}
	return manifests
}

// TenantManifests returns only the roles and bindings of the accounts that rules name. Each is named after its account.
func (r *Permissions) TenantManifests() (manifests []Manifest) {
	policies := r.expandScopes(r.policies())
	for _, h := range sortedGrantees(policies) {
		if h.account.Name != "" {
			role := newRole(h.namespace, "windvane:tenant:"+h.account.Name, policies[h])
			manifests = append(manifests, role, newBinding(role, h.account))
		}
	}
	return manifests
}

// newRole returns a Role, or a ClusterRole if the namespace is clusterScope.
func newRole(namespace, name string, rules []rbacv1.PolicyRule) Manifest {
	role := Manifest{
		TypeMeta: metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "Role"},
		Metadata: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Rules:    rules,
	}
	if namespace == clusterScope {
		role.Kind = "ClusterRole"
	}
	return role
}

// newBinding returns the binding of a role to a ServiceAccount. It has the role's name.
func newBinding(role Manifest, account types.NamespacedName) Manifest {
	return Manifest{
		TypeMeta: metav1.TypeMeta{APIVersion: role.APIVersion, Kind: role.Kind + "Binding"},
		Metadata: role.Metadata,
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: role.Metadata.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
	}
}

// Values is the part of the Helm chart's values that holds permissions. Empty lists are not omitted, so that they
// override the lists of an earlier release.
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

// Values returns the permissions as Helm values. They do not include EngineRules, which the chart adds itself.
func (r *Permissions) Values() Values {
	values := Values{Namespaces: r.namespaces}
	policies := r.policies()
	// take removes the engine's rules for one scope from policies, and returns them as a list that is never nil.
	take := func(namespace string) []rbacv1.PolicyRule {
		defer delete(policies, grantee{namespace: namespace})
		return append([]rbacv1.PolicyRule{}, policies[grantee{namespace: namespace}]...)
	}
	values.RBAC.Rules = take(allNamespaces)
	values.RBAC.ClusterRules = take(clusterScope)
	values.RBAC.Roles = []Role{}
	policies = r.expandScopes(policies)
	for _, h := range sortedGrantees(policies) {
		role := Role{Namespace: h.namespace, Rules: policies[h]}
		if h.account.Name != "" {
			role.ServiceAccount = h.account.String()
		}
		values.RBAC.Roles = append(values.RBAC.Roles, role)
	}
	return values
}
