package rbac

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// Options say where rules will run.
type Options struct {
	// Namespaces are those to which the instance is confined, or nil.
	Namespaces []string
	// Describe says how the cluster serves a kind.
	Describe func(schema.GroupVersionKind) (openapi.Info, error)
}

// Derive gives the permissions that rules need. It fails on each kind that cannot be described.
func Derive(all []*rules.Rule, options Options) (*Permissions, error) {
	permissions := &Permissions{namespaces: slices.Compact(slices.Sorted(slices.Values(options.Namespaces))), granted: map[right]bool{}}
	var failures []error
	for _, rule := range all {
		d := deriver{Permissions: permissions, rule: rule, describe: options.Describe, failed: map[schema.GroupVersionKind]bool{}}
		d.derive()
		failures = append(failures, d.failures...)
	}
	return permissions, errors.Join(failures...)
}

// deriver adds the needs of one rule.
type deriver struct {
	*Permissions
	rule     *rules.Rule
	describe func(schema.GroupVersionKind) (openapi.Info, error)
	failed   map[schema.GroupVersionKind]bool
	failures []error
}

// engine is the account of the engine itself.
var engine types.NamespacedName

var (
	reading       = []string{"get", "list", "watch"}
	owning        = []string{"get", "list", "watch", "create", "patch", "delete"}
	namespaceKind = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
)

func (d *deriver) derive() {
	account := d.rule.ServiceAccount
	if account != engine {
		d.allow(engine, []string{account.Namespace}, right{resource: "serviceaccounts", name: account.Name}, "impersonate")
	}
	if name, defines := (fields.Path{"metadata", "name"}).Get(d.rule.Definition).(string); defines {
		// An apply that creates is authorised by name, unlike a POST.
		d.allow(account, []string{clusterScope}, right{group: "apiextensions.k8s.io", resource: "customresourcedefinitions", name: name}, "get", "create", "patch")
	}
	for _, source := range d.rule.Watch {
		d.watch(source)
	}
	for _, lookup := range d.rule.Related {
		if lookup.Cluster == nil {
			d.grant(account, d.found(lookup), "", reading...)
			d.selectNamespaces(lookup.NamespaceSelector != nil)
		}
	}
	for _, action := range d.rule.AllActions() {
		if action.Child != nil && action.Cluster == nil {
			d.child(action)
		} else if action.Target != nil {
			d.target(action)
		}
	}
}

func (d *deriver) watch(source *rules.Source) {
	account, parents := d.rule.ServiceAccount, watched(source)
	info := d.info(source.Kind)
	d.grant(account, parents, "", reading...)
	d.selectNamespaces(source.NamespaceSelector != nil)
	if d.rule.Status != nil || len(d.rule.Conditions) > 0 {
		subresource := ""
		if info.HasStatus {
			subresource = "status"
		}
		d.grant(account, parents, subresource, "patch")
	}
	if d.rule.Finalizer != nil {
		d.grant(engine, parents, "", "get", "list", "patch")
	} else if d.rule.KeepsReceipts() {
		d.grant(engine, parents, "", "get", "patch")
	}
	// Every rule emits Warnings. Those about cluster-scoped objects go to one namespace, however the instance is confined.
	homes := []string{metav1.NamespaceDefault}
	if info.Namespaced {
		homes = d.scopes(parents)
	}
	d.allow(engine, homes, right{resource: "events"}, "create")
	if d.rule.Finalizer != nil && d.rule.Finalizer.Timeout == 0 && info.Namespaced {
		// The default time-out applies in a namespace that is being deleted. A Role may grant reading its own.
		d.allow(account, homes, right{resource: "namespaces"}, "get")
	}
}

func (d *deriver) selectNamespaces(selects bool) {
	if selects {
		d.grant(d.rule.ServiceAccount, objects{kind: namespaceKind}, "", reading...)
	}
}

func (d *deriver) child(action *rules.Action) {
	if action.Child.AnyKind {
		d.note(action, "makes children of any kind: grant %v on those that you accept", owning)
	}
	for _, children := range d.children(action) {
		verbs := slices.Clone(owning)
		if action.Child.AlwaysKept(children.kind.GroupKind()) {
			verbs = slices.DeleteFunc(verbs, func(verb string) bool { return verb == "delete" })
		}
		d.grant(d.rule.ServiceAccount, children, "", verbs...)
		d.delegate(action, children)
	}
}

func (d *deriver) target(action *rules.Action) {
	need, grant := "[patch] on those that you accept", d.patch
	switch {
	case action.Delete == nil:
	case action.Delete.Evict:
		need, grant = "create on pods/eviction", d.evict
	default:
		need, grant = "[delete] on those that you accept", d.delete
	}
	for _, root := range action.Reaches {
		if _, anyKind := d.rule.KindsOf(root); anyKind {
			d.note(action, "acts on objects of any kind: grant %s", need)
		}
		for _, targets := range d.reached(root) {
			grant(action, targets)
		}
	}
}

func (d *deriver) delete(_ *rules.Action, targets objects) {
	d.grant(d.rule.ServiceAccount, targets, "", "delete")
}

func (d *deriver) evict(_ *rules.Action, targets objects) {
	if targets.kind.GroupKind() == (schema.GroupKind{Kind: "Pod"}) {
		d.grant(d.rule.ServiceAccount, targets, "eviction", "create")
	}
}

func (d *deriver) patch(action *rules.Action, targets objects) {
	account := d.rule.ServiceAccount
	d.grant(account, targets, action.Patch.Subresource, "get", "patch")
	if action.Patch.Revert {
		// The record of what to put back is on the object itself, and is found by a watch of its kind.
		d.grant(account, targets, "", "patch")
		d.grant(account, objects{kind: targets.kind, namespaces: targets.namespaces}, "", reading...)
	}
	if targets.kind.Group == rbacv1.GroupName {
		d.note(action, "changes a %s, which the server allows only to an account that holds every right that it gives", targets.kind.Kind)
	}
}

// delegate covers what the server demands of an account that hands permissions to others.
func (d *deriver) delegate(action *rules.Action, children objects) {
	if children.kind.Group != rbacv1.GroupName {
		return
	}
	if children.kind.Kind == "Role" || children.kind.Kind == "ClusterRole" {
		d.note(action, "makes a %s: grant every right in it, as the server otherwise demands escalate", children.kind.Kind)
		return
	}
	kind, _ := action.Child.Manifest.Field("roleRef", "kind").Literal()
	stated, _ := action.Child.Manifest.Field("roleRef", "name").Literal()
	name, _ := stated.(string)
	resource := map[string]string{"Role": "roles", "ClusterRole": "clusterroles"}[fmt.Sprint(kind)]
	if resource == "" || name == "" {
		d.note(action, "binds a role whose name is computed: grant bind on the roles that you accept")
		return
	}
	d.allow(d.rule.ServiceAccount, d.scopes(children), right{group: rbacv1.GroupName, resource: resource, name: name}, "bind")
}

func (d *deriver) grant(account types.NamespacedName, on objects, subresource string, verbs ...string) {
	resource := d.info(on.kind).Plural
	if subresource != "" {
		resource += "/" + subresource
	}
	d.allow(account, d.scopes(on), right{group: on.kind.Group, resource: resource, name: on.name}, verbs...)
}

// scopes gives where a right on some objects is held. A confined instance gets none outside its namespaces.
func (d *deriver) scopes(on objects) []string {
	if !d.info(on.kind).Namespaced {
		return []string{clusterScope}
	}
	if on.namespaces == nil {
		return []string{everywhere}
	}
	return slices.DeleteFunc(slices.Clone(on.namespaces), func(namespace string) bool {
		outside := d.namespaces != nil && !slices.Contains(d.namespaces, namespace)
		if outside {
			d.note(nil, "needs %s in namespace %s, which lies outside --namespaces", d.info(on.kind).Plural, namespace)
		}
		return outside
	})
}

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

// note records a remark on an action, or on the rule if that is nil.
func (d *deriver) note(action *rules.Action, format string, args ...any) {
	position := cmp.Or(action, &rules.Action{Position: d.rule.Position}).Position
	text := fmt.Sprintf("%s: rule %s %s", position, d.rule.Name, fmt.Sprintf(format, args...))
	if !slices.Contains(d.Notes, text) {
		d.Notes = append(d.Notes, text)
	}
}
