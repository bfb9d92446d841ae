package rbac

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// Options describes the instance and the cluster that the rules will run in.
type Options struct {
	// Namespaces lists the namespaces that the instance is restricted to. It is nil for a cluster-wide instance.
	Namespaces []string
	// Describe returns the resource name, scope and subresources of a kind, as a RESTMapper would.
	Describe func(schema.GroupVersionKind) (openapi.Info, error)
	// Reader asks for the permissions of someone who makes dry runs of the rules, in place of the engine's.
	Reader bool
}

// Derive returns the permissions that the rules need. Its error lists every kind for which Options.Describe failed.
func Derive(all []*rules.Rule, options Options) (*Permissions, error) {
	permissions := &Permissions{
		namespaces: slices.Compact(slices.Sorted(slices.Values(options.Namespaces))),
		granted:    map[permission]bool{},
	}
	var failures []error
	for _, rule := range all {
		d := deriver{
			Permissions: permissions,
			rule:        rule,
			describe:    options.Describe,
			reader:      options.Reader,
			failed:      map[schema.GroupVersionKind]bool{},
		}
		d.grantRule()
		failures = append(failures, d.failures...)
	}
	if options.Reader {
		permissions.keepReads()
	}
	return permissions, errors.Join(failures...)
}

// deriver adds the permissions of one rule.
type deriver struct {
	*Permissions
	rule     *rules.Rule
	describe func(schema.GroupVersionKind) (openapi.Info, error)
	reader   bool
	// failed records the kinds that describe has failed on, so that each is reported once.
	failed   map[schema.GroupVersionKind]bool
	failures []error
}

// engineAccount stands for the engine's own ServiceAccount. It is also the account of a rule that sets no
// serviceAccount.
var engineAccount types.NamespacedName

var (
	readVerbs     = []string{"get", "list", "watch"}
	childVerbs    = []string{"get", "list", "watch", "create", "patch", "delete"}
	namespaceKind = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
	secretKind    = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}
)

func (d *deriver) grantRule() {
	account := d.rule.ServiceAccount
	if tenant := d.rule.Tenant(); tenant != "" && d.reader {
		// A plan takes the tenant's other rules and libraries from there.
		for _, resource := range []string{"libraries", "rules"} {
			d.allow(account, []string{tenant}, permission{group: rules.Group, resource: resource}, readVerbs...)
		}
	}
	if account != engineAccount {
		serviceAccount := permission{resource: "serviceaccounts", name: account.Name}
		d.allow(engineAccount, []string{account.Namespace}, serviceAccount, "impersonate")
	}
	if name, defines := (fields.Path{"metadata", "name"}).Get(d.rule.Definition).(string); defines {
		// The CRD is created by server-side apply. Unlike a POST, that lets RBAC restrict create to one resource name.
		crd := permission{group: "apiextensions.k8s.io", resource: "customresourcedefinitions", name: name}
		d.allow(account, []string{clusterScope}, crd, "get", "create", "patch")
	}
	for _, source := range d.rule.Watch {
		d.grantWatch(source)
	}
	for _, lookup := range d.rule.Related {
		if lookup.Cluster == nil {
			d.grant(account, d.lookedUp(lookup), "", readVerbs...)
			d.grantNamespaceReads(lookup.NamespaceSelector != nil)
		}
		d.grantKubeconfigs(lookup.Cluster)
	}
	for _, action := range d.rule.AllActions() {
		d.grantKubeconfigs(action.Cluster)
		if action.Child != nil && action.Cluster == nil {
			d.grantChild(action)
		} else if action.Target != nil {
			d.grantTarget(action)
		}
	}
}

// grantKubeconfigs grants the engine the Secrets of a cluster that is written with their namespace. cluster may be nil.
// The kubeconfig of any other is in the engine's namespace.
func (d *deriver) grantKubeconfigs(cluster *template.Template) {
	if cluster.Field("namespace") != nil {
		d.grant(engineAccount, objectSet{kind: secretKind, namespaces: d.rule.ClusterSecretNamespaces(cluster)}, "",
			readVerbs...)
	}
}

// grantWatch grants what the rule needs on the objects that it watches.
func (d *deriver) grantWatch(source *rules.Source) {
	account := d.rule.ServiceAccount
	parents := watched(source)
	info := d.info(source.Kind)
	d.grant(account, parents, "", readVerbs...)
	d.grantNamespaceReads(source.NamespaceSelector != nil)
	if d.rule.Status != nil || len(d.rule.Conditions) > 0 {
		subresource := ""
		if info.HasStatus {
			subresource = "status"
		}
		d.grant(account, parents, subresource, "patch")
	}
	// The engine writes finalizers, receipts and the record of a rollout as itself, whatever the rule's ServiceAccount.
	// Only a tenant rule does everything as its account.
	recorder := engineAccount
	if d.rule.Tenant() != "" {
		recorder = account
	}
	if d.rule.Finalizer != nil && d.rule.Tenant() != "" && !d.reader {
		// A Role goes with its namespace, and the engine must still be able to take the finalizer off.
		d.grant(engineAccount, objectSet{kind: source.Kind}, "", "get", "list", "patch")
	}
	if d.rule.Finalizer != nil {
		d.grant(recorder, parents, "", "get", "list", "patch")
	} else if d.rule.KeepsReceipts() || d.rule.Rollout != nil {
		d.grant(recorder, parents, "", "get", "patch")
	}
	// Any rule may record Warning Events. Events about cluster-scoped objects go to the default namespace, even if the
	// instance is restricted to other namespaces.
	eventNamespaces := []string{metav1.NamespaceDefault}
	if info.Namespaced {
		eventNamespaces = d.scopes(parents)
	}
	d.allow(recorder, eventNamespaces, permission{resource: "events"}, "create")
	if d.rule.Finalizer != nil && d.rule.Finalizer.Timeout == 0 && info.Namespaced {
		// The default finalizer timeout applies only in a terminating namespace, so the rule must get the Namespace. A Role
		// can grant that for its own namespace, although Namespaces are cluster-scoped.
		d.allow(account, eventNamespaces, permission{resource: "namespaces"}, "get")
	}
}

// grantNamespaceReads grants watching Namespaces if a namespaceSelector needs their labels.
func (d *deriver) grantNamespaceReads(selects bool) {
	if selects {
		d.grant(d.rule.ServiceAccount, objectSet{kind: namespaceKind}, "", readVerbs...)
	}
}

// grantChild grants what an apply or create action needs to manage its children.
func (d *deriver) grantChild(action *rules.Action) {
	if action.Child.AnyKind {
		verbs := childVerbs
		if d.reader {
			verbs = readVerbs
		}
		d.note(action, "makes children of any kind: grant %v on those that you accept", verbs)
	}
	for _, children := range d.children(action) {
		verbs := slices.Clone(childVerbs)
		if action.Child.AlwaysKept(children.kind.GroupKind()) && !d.mayChangeOwners(action, children) {
			verbs = slices.DeleteFunc(verbs, func(verb string) bool { return verb == "delete" })
		}
		d.grant(d.rule.ServiceAccount, children, "", verbs...)
		d.grantBind(action, children)
	}
}

// mayChangeOwners reports whether the rule may have to change the owner references of some children.
// Where the admission plugin OwnerReferencesPermissionEnforcement is on, that takes the permission to
// delete them. A child that is kept now may have got an owner reference from an earlier revision, and
// would go with its parent if that could not be removed.
func (d *deriver) mayChangeOwners(action *rules.Action, children objectSet) bool {
	child := action.Child
	if !child.AdoptOwner.Empty() || child.Manifest.Field("metadata", "ownerReferences") != nil {
		return true
	}
	// An owner is cluster-scoped, or in the namespace of what it owns.
	return slices.ContainsFunc(d.rule.Watch, func(source *rules.Source) bool {
		sameNamespace := children.namespaces == nil || source.Namespaces == nil ||
			sets.New(source.Namespaces...).HasAny(children.namespaces...)
		return !d.info(source.Kind).Namespaced || d.info(children.kind).Namespaced && sameNamespace
	})
}

// setsOwners reports whether the text of a patch or a JSON patch names metadata.ownerReferences.
func setsOwners(patch *rules.Patch) bool {
	for i := 0; patch.Operations && patch.Body.Field(strconv.Itoa(i)) != nil; i++ {
		pointer, _ := patch.Body.Field(strconv.Itoa(i), "path").Literal()
		if text, _ := pointer.(string); strings.HasPrefix(text, "/metadata/ownerReferences") {
			return true
		}
	}
	return patch.Body.Field("metadata", "ownerReferences") != nil
}

// grantTarget grants what a patch, delete or evict action needs on the objects that it may target.
func (d *deriver) grantTarget(action *rules.Action) {
	need, grant := "[patch] on those that you accept", d.grantPatch
	switch {
	case action.Delete == nil:
	case action.Delete.Evict:
		need, grant = "create on pods/eviction", d.grantEvict
	default:
		need, grant = "[delete] on those that you accept", d.grantDelete
	}
	for _, root := range action.Reaches {
		if _, anyKind := d.rule.KindsOf(root); anyKind && !d.reader {
			d.note(action, "acts on objects of any kind: grant %s", need)
		}
		for _, targets := range d.objectsOfRoot(root) {
			grant(action, targets)
		}
	}
}

func (d *deriver) grantDelete(_ *rules.Action, targets objectSet) {
	d.grant(d.rule.ServiceAccount, targets, "", "delete")
}

func (d *deriver) grantEvict(_ *rules.Action, targets objectSet) {
	if targets.kind.GroupKind() == (schema.GroupKind{Kind: "Pod"}) {
		d.grant(d.rule.ServiceAccount, targets, "eviction", "create")
	}
}

func (d *deriver) grantPatch(action *rules.Action, targets objectSet) {
	account := d.rule.ServiceAccount
	d.grant(account, targets, action.Patch.Subresource, "get", "patch")
	if setsOwners(action.Patch) {
		d.grant(account, targets, "", "delete") // See mayChangeOwners.
	}
	if action.Patch.Revert {
		// The original values are recorded on the target itself, and the engine finds such targets by watching their kind.
		d.grant(account, targets, "", "patch")
		d.grant(account, objectSet{kind: targets.kind, namespaces: targets.namespaces}, "", readVerbs...)
	}
	if targets.kind.Group == rbacv1.GroupName && !d.reader {
		d.note(action, "changes a %s, which the server allows only to an account that holds every permission that it grants",
			targets.kind.Kind)
	}
}

// grantBind handles children that are roles or bindings. To prevent privilege escalation, the API server lets an
// account create those only if it has the permissions in them itself, or has the bind or escalate verb.
func (d *deriver) grantBind(action *rules.Action, children objectSet) {
	if children.kind.Group != rbacv1.GroupName || d.reader {
		return
	}
	if children.kind.Kind == "Role" || children.kind.Kind == "ClusterRole" {
		d.note(action, "makes a %s: grant every permission in it, as the server otherwise demands escalate",
			children.kind.Kind)
		return
	}
	kind, _ := action.Child.Manifest.Field("roleRef", "kind").Literal()
	nameLiteral, _ := action.Child.Manifest.Field("roleRef", "name").Literal()
	name, _ := nameLiteral.(string)
	resource := map[string]string{"Role": "roles", "ClusterRole": "clusterroles"}[fmt.Sprint(kind)]
	if resource == "" || name == "" {
		d.note(action, "binds a role whose name is computed: grant bind on the roles that you accept")
		return
	}
	role := permission{group: rbacv1.GroupName, resource: resource, name: name}
	d.allow(d.rule.ServiceAccount, d.scopes(children), role, "bind")
}

// grant grants an account the verbs on a set of objects, or on one of their subresources.
func (d *deriver) grant(account types.NamespacedName, on objectSet, subresource string, verbs ...string) {
	resource := d.info(on.kind).Plural
	if subresource != "" {
		resource += "/" + subresource
	}
	d.allow(account, d.scopes(on), permission{group: on.kind.Group, resource: resource, name: on.name}, verbs...)
}

// scopes returns the namespaces in which a permission on the objects is needed. It omits, with a note, those outside
// the namespaces that the instance is restricted to.
func (d *deriver) scopes(on objectSet) []string {
	if !d.info(on.kind).Namespaced {
		return []string{clusterScope}
	}
	if on.namespaces == nil {
		return []string{allNamespaces}
	}
	return slices.DeleteFunc(slices.Clone(on.namespaces), func(namespace string) bool {
		outside := !d.covers(namespace)
		if outside {
			d.note(nil, "needs %s in namespace %s, which lies outside --namespaces", d.info(on.kind).Plural, namespace)
		}
		return outside
	})
}

// info describes a kind. On failure it records the error and returns an Info that must not be relied on.
func (d *deriver) info(kind schema.GroupVersionKind) openapi.Info {
	if d.failed[kind] {
		return openapi.Info{}
	}
	info, err := d.describe(kind)
	if err != nil {
		d.failed[kind] = true
		d.failures = append(d.failures, fmt.Errorf("%s: rule %s: %w", d.rule.Position, d.rule.Name, err))
	}
	return info
}

// note adds to Permissions.Notes, at the position of an action, or of the rule if action is nil.
func (d *deriver) note(action *rules.Action, format string, args ...any) {
	position := cmp.Or(action, &rules.Action{Position: d.rule.Position}).Position
	text := fmt.Sprintf("%s: rule %s %s", position, d.rule.Name, fmt.Sprintf(format, args...))
	if !slices.Contains(d.Notes, text) {
		d.Notes = append(d.Notes, text)
	}
}
