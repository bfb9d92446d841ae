package rbac

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

// statusRules returns what a reader needs in the instance's namespace: the ConfigMaps in which the engine publishes
// its status, the Lease that shows whether it runs, and the rules and libraries that are objects.
func statusRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: readVerbs},
		{APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, Verbs: []string{"get"}},
		{APIGroups: []string{rules.Group}, Resources: []string{"libraries", "rules"}, Verbs: readVerbs},
	}
}

// keepReads reduces the permissions to the reads among them, and gives them all to one account. It leaves out Secrets:
// a reader is often a CI job that runs what a pull request says, and one of them is the instance's signing key.
func (r *Permissions) keepReads() {
	reads := map[permission]bool{}
	needsSecrets := false
	for p := range r.granted {
		p.account = engineAccount
		switch {
		case !slices.Contains(readVerbs, p.verb):
		case p.group == "" && p.resource == "secrets":
			needsSecrets = true
		default:
			reads[p] = true
			for _, managed := range managedResources(p) {
				p.group, p.resource = managed.Group, managed.Resource
				reads[p] = true
			}
		}
	}
	r.granted = reads
	if needsSecrets {
		r.Notes = append(r.Notes, "The rules read or make Secrets, which a reader may not read. "+
			"What depends on them is unknown in its plans.")
	}
}

// managedResources returns what built-in controllers make for the workloads of a permission. The commands tree and ui
// show those below a workload.
func managedResources(p permission) (managed []schema.GroupResource) {
	if p.name != "" {
		return nil
	}
	resourceOf := func(kind schema.GroupVersionKind) schema.GroupResource {
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		return plural.GroupResource()
	}
	for workload, kinds := range openapi.ManagedKinds() {
		if resourceOf(workload.WithVersion("")) != (schema.GroupResource{Group: p.group, Resource: p.resource}) {
			continue
		}
		for _, kind := range kinds {
			managed = append(managed, resourceOf(kind))
		}
	}
	return managed
}

// ReaderManifests returns the roles for permissions that were derived with Options.Reader, for an instance in a
// namespace. It binds them to an account, unless that is zero.
func (r *Permissions) ReaderManifests(namespace string, account types.NamespacedName) (manifests []Manifest) {
	policies := r.expandScopes(r.policies())
	own := grantee{namespace: namespace}
	policies[own] = append(statusRules(), policies[own]...)
	for _, h := range sortedGrantees(policies) {
		role := newRole(h.namespace, "windvane-reader:"+namespace, policies[h])
		manifests = append(manifests, role)
		if account.Name != "" {
			manifests = append(manifests, newBinding(role, account))
		}
	}
	return manifests
}
