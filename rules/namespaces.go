package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// LookupNamespaces returns the namespaces that a look-up may search, or nil if they are only known at run time.
func (r *Rule) LookupNamespaces(lookup *Lookup) []string {
	switch {
	case lookup.Namespaces != nil || lookup.AllNamespaces:
		return literalNamespaces(lookup.Namespaces)
	case lookup.OwnerOf == nil:
		return r.defaultNamespaces()
	}
	// A namespaced owner is always in the same namespace as the object that it owns.
	return allNamespaces(lookup.owned, func(root expression.Root) []string {
		if root.Variable == varRelated {
			return r.LookupNamespaces(r.Related[root.Member])
		}
		return r.defaultNamespaces()
	})
}

// ChildNamespaces returns the namespaces in which an action may have children, or nil if they are only known at run
// time.
func (r *Rule) ChildNamespaces(action *Action) []string {
	if action.Child.AnyNamespace {
		return literalNamespaces(action.Child.Manifest.Field("metadata", "namespace"))
	}
	return r.defaultNamespaces()
}

// defaultNamespaces returns the namespaces that look-ups and children default to. That is the parent's namespace or,
// if the parent is a Namespace, the parent itself.
func (r *Rule) defaultNamespaces() []string {
	return allNamespaces(r.Watch, func(source *Source) []string {
		if isNamespace(source.Kind) {
			return source.Names
		}
		return source.Namespaces
	})
}

// allNamespaces returns the sorted union of the namespaces of some items, or nil if those of any item are unknown.
func allNamespaces[T any](things []T, of func(T) []string) (namespaces []string) {
	for _, thing := range things {
		own := of(thing)
		if own == nil {
			return nil
		}
		namespaces = append(namespaces, own...)
	}
	return slices.Compact(slices.Sorted(slices.Values(namespaces)))
}

func literalNamespaces(t *template.Template) (namespaces []string) {
	value, _ := t.Literal()
	for _, item := range jsonvalue.List(value) {
		if name, ok := item.(string); ok {
			namespaces = append(namespaces, name)
		}
	}
	return namespaces
}

// scopeOf reports whether a kind is namespaced. Without a cluster, that is known only for built-in kinds and for the
// kind that the rule defines.
func (r *Rule) scopeOf(kind schema.GroupVersionKind) (namespaced, known bool) {
	if _, info, ok := openapi.Builtin(kind); ok {
		return info.Namespaced, true
	}
	define := r.spec.Get("define")
	if define != nil && len(r.Watch) > 0 && r.Watch[0].Kind == kind {
		return define.Get("scope").Str() != "Cluster", true
	}
	return false, false
}

func isNamespace(kind schema.GroupVersionKind) bool {
	return kind.Group == "" && kind.Kind == "Namespace"
}

// refuseNamespaces reports a namespace filter on a cluster-scoped kind.
func refuseNamespaces(v *validate.Validator, rule *Rule, source *yamlnode.Node, kind schema.GroupVersionKind) {
	for _, key := range []string{"namespace", "namespaceSelector"} {
		if !source.Has(key) || source.Get(key).Str() == "*" || isNamespace(kind) {
			continue
		}
		if namespaced, known := rule.scopeOf(kind); known && !namespaced {
			v.Errorf(source.KeyAt(key), "a %s is in no namespace", kind.Kind).Suggest("remove " + key)
		}
	}
}

// needsNamespace reports whether a kind is namespaced while all watched kinds are cluster-scoped, so that there is no
// default namespace.
func (r *Rule) needsNamespace(kind schema.GroupVersionKind) bool {
	for _, source := range r.Watch {
		if namespaced, known := r.scopeOf(source.Kind); !known || namespaced || isNamespace(source.Kind) {
			return false
		}
	}
	namespaced, _ := r.scopeOf(kind)
	return namespaced && len(r.Watch) > 0
}

// ClusterSecretNamespaces returns the namespaces in which a cluster that is written as a map may have its kubeconfig
// Secret, or nil if they are only known at run time.
func (r *Rule) ClusterSecretNamespaces(cluster *template.Template) []string {
	namespace := cluster.Field("namespace")
	if e := namespace.Unwrap(); e != nil && strings.TrimSpace(e.String()) == "object.metadata.namespace" {
		return r.defaultNamespaces()
	}
	return literalNamespaces(namespace)
}
