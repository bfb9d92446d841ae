package rbac

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// Options say where rules will run.
type Options struct {
	// Namespaces are those to which the instance is confined, or nil.
	Namespaces []string
	// Describe says how the cluster serves a kind.
	Describe func(schema.GroupVersionKind) (openapi.Info, error)
}

// Derive gives the rights that rules need. It fails on each kind that cannot be described.
func Derive(all []*rules.Rule, options Options) (*Rights, error) {
	rights := &Rights{namespaces: slices.Compact(slices.Sorted(slices.Values(options.Namespaces))), granted: map[right]bool{}}
	var failures []error
	for _, rule := range all {
		d := deriver{Rights: rights, rule: rule, describe: options.Describe, failed: map[schema.GroupVersionKind]bool{}}
		d.derive()
		failures = append(failures, d.failures...)
	}
	return rights, errors.Join(failures...)
}

// deriver adds the needs of one rule.
type deriver struct {
	*Rights
	rule     *rules.Rule
	describe func(schema.GroupVersionKind) (openapi.Info, error)
	failed   map[schema.GroupVersionKind]bool
	failures []error
}

// objects are those of one kind in some namespaces, which count only if the kind has any.
type objects struct {
	kind       schema.GroupVersionKind
	namespaces []string
}

// engine is the account of the engine itself.
var engine types.NamespacedName

var (
	reading       = []string{"get", "list", "watch"}
	namespaceKind = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
	eventKind     = schema.GroupVersionKind{Version: "v1", Kind: "Event"}
)

func (d *deriver) derive() {
	account := d.rule.ServiceAccount
	if account != engine {
		d.granted[right{holder: holder{namespace: account.Namespace}, resource: "serviceaccounts", name: account.Name, verb: "impersonate"}] = true
	}
	if name, defines := (fields.Path{"metadata", "name"}).Get(d.rule.Definition).(string); defines {
		for _, verb := range []string{"get", "create", "patch"} {
			d.granted[right{holder: holder{account: account}, group: "apiextensions.k8s.io", resource: "customresourcedefinitions", name: name, verb: verb}] = true
		}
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
	} else if slices.ContainsFunc(d.rule.Actions, keepsReceipt) {
		d.grant(engine, parents, "", "get", "patch")
	}
	events := objects{eventKind, parents.namespaces}
	if !info.Namespaced {
		events.namespaces = []string{metav1.NamespaceDefault}
	}
	d.grant(engine, events, "", rules.VerbEvent.APIVerbs()...)
}

func keepsReceipt(action *rules.Action) bool {
	return action.HTTP != nil && action.HTTP.Method != http.MethodGet
}

func (d *deriver) selectNamespaces(selects bool) {
	if selects {
		d.grant(d.rule.ServiceAccount, objects{kind: namespaceKind}, "", reading...)
	}
}

func (d *deriver) child(action *rules.Action) {
	if action.Child.AnyKind {
		d.note(action, "makes children of any kind: grant %v on those that you accept", action.Verb.APIVerbs())
	}
	for _, children := range d.children(action) {
		d.grant(d.rule.ServiceAccount, children, "", action.Verb.APIVerbs()...)
		d.delegate(action, children)
	}
}

func (d *deriver) target(action *rules.Action) {
	account := d.rule.ServiceAccount
	for _, root := range action.Reaches {
		if _, anyKind := d.rule.KindsOf(root); anyKind {
			d.note(action, "acts on objects of any kind: grant %v on those that you accept", action.Verb.APIVerbs())
		}
		for _, targets := range d.reached(root) {
			switch {
			case action.Evict:
				if targets.kind.GroupKind() == (schema.GroupKind{Kind: "Pod"}) {
					d.grant(account, targets, "eviction", "create")
				}
			case action.Patch == nil:
				d.grant(account, targets, "", action.Verb.APIVerbs()...)
			default:
				d.patch(action, targets)
			}
		}
	}
}

func (d *deriver) patch(action *rules.Action, targets objects) {
	account := d.rule.ServiceAccount
	d.grant(account, targets, action.Patch.Subresource, append([]string{"get"}, action.Verb.APIVerbs()...)...)
	if action.Patch.Revert {
		// The record of what to put back is on the object itself.
		d.grant(account, targets, "", action.Verb.APIVerbs()...)
	}
	if targets.kind.Group == rbacv1.GroupName {
		d.note(action, "changes a %s, which the server allows only to an account that holds every right that it gives", targets.kind.Kind)
	}
}

// delegate covers what the server demands of an account that hands rights to others.
func (d *deriver) delegate(action *rules.Action, children objects) {
	if children.kind.Group != rbacv1.GroupName {
		return
	}
	if children.kind.Kind == "Role" || children.kind.Kind == "ClusterRole" {
		d.note(action, "makes a %s: grant every right in it, as the server otherwise demands escalate", children.kind.Kind)
		return
	}
	kind, name := literal(action.Child.Manifest.Field("roleRef", "kind")), literal(action.Child.Manifest.Field("roleRef", "name"))
	resource := map[string]string{"Role": "roles", "ClusterRole": "clusterroles"}[kind]
	if resource == "" || name == "" {
		d.note(action, "binds a role whose name is computed: grant bind on the roles that you accept")
		return
	}
	for _, namespace := range d.scopes(children) {
		d.granted[right{holder{d.rule.ServiceAccount, namespace}, rbacv1.GroupName, resource, name, "bind"}] = true
	}
}

func (d *deriver) grant(account types.NamespacedName, on objects, subresource string, verbs ...string) {
	resource := d.info(on.kind).Plural
	if subresource != "" {
		resource += "/" + subresource
	}
	for _, namespace := range d.scopes(on) {
		for _, verb := range verbs {
			d.granted[right{holder{account, namespace}, on.kind.Group, resource, "", verb}] = true
		}
	}
}

// scopes gives where a right on some objects is held. A confined instance gets none outside its namespaces.
func (d *deriver) scopes(on objects) []string {
	if !d.info(on.kind).Namespaced {
		return []string{clusterScope}
	}
	return slices.DeleteFunc(slices.Clone(on.namespaces), func(namespace string) bool {
		outside := d.namespaces != nil && namespace != everywhere && !slices.Contains(d.namespaces, namespace)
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

// literal gives the text of a template that holds no expression.
func literal(t *template.Template) string {
	value, _ := t.Literal()
	text, _ := value.(string)
	return text
}
