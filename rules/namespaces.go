package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// LookupNamespaces gives the namespaces in which a look-up may search, or nil if the rule's text does not fix them.
func (r *Rule) LookupNamespaces(lookup *Lookup) []string {
	switch {
	case lookup.Namespaces != nil || lookup.AllNamespaces:
		return statedNamespaces(lookup.Namespaces)
	case lookup.OwnerOf == nil:
		return r.homeNamespaces()
	}
	// An owner is in the namespace of what it owns.
	return allNamespaces(lookup.owned, func(root expression.Root) []string {
		if root.Variable == varRelated {
			return r.LookupNamespaces(r.Related[root.Member])
		}
		return r.homeNamespaces()
	})
}

// ChildNamespaces gives the namespaces in which an action may have children, or nil if the rule's text does not fix them.
func (r *Rule) ChildNamespaces(action *Action) []string {
	if action.Child.AnyNamespace {
		return statedNamespaces(action.Child.Manifest.Field("metadata", "namespace"))
	}
	return r.homeNamespaces()
}

// homeNamespaces gives those that look-ups and children default to: a parent's own, or a Namespace's itself.
func (r *Rule) homeNamespaces() []string {
	return allNamespaces(r.Watch, func(source *Source) []string {
		if isNamespace(source.Kind) {
			return source.Names
		}
		return source.Namespaces
	})
}

// allNamespaces gives the namespaces of some things, or nil if those of any are not fixed.
func allNamespaces[T any](things []T, of func(T) []string) (namespaces []string) {
	for _, thing := range things {
		own := of(thing)
		if own == nil {
			return nil
		}
		namespaces = append(namespaces, own...)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func statedNamespaces(t *template.Template) (namespaces []string) {
	value, _ := t.Literal()
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if name, ok := item.(string); ok {
			namespaces = append(namespaces, name)
		}
	}
	return namespaces
}

// scopeOf says whether a kind is namespaced, if that is known without a cluster.
func (c *compiler) scopeOf(kind schema.GroupVersionKind) (namespaced, known bool) {
	if _, info, ok := openapi.Builtin(kind); ok {
		return info.Namespaced, true
	}
	define := c.rule.spec.get("define")
	if define != nil && len(c.rule.Watch) > 0 && c.rule.Watch[0].Kind == kind {
		return define.get("scope").str() != "Cluster", true
	}
	return false, false
}

func isNamespace(kind schema.GroupVersionKind) bool {
	return kind.Group == "" && kind.Kind == "Namespace"
}

// refuseNamespaces refuses a filter by namespace on a kind that has none.
func (c *compiler) refuseNamespaces(source *node, kind schema.GroupVersionKind) {
	for _, key := range []string{"namespace", "namespaceSelector"} {
		if !source.has(key) || source.get(key).str() == "*" || isNamespace(kind) {
			continue
		}
		if namespaced, known := c.scopeOf(kind); known && !namespaced {
			c.errorf(source.keyAt(key), "a %s is in no namespace", kind.Kind).suggest("remove " + key)
		}
	}
}

// needsNamespace reports whether a kind is namespaced while no watched object has a namespace to lend it.
func (c *compiler) needsNamespace(kind schema.GroupVersionKind) bool {
	for _, source := range c.rule.Watch {
		if namespaced, known := c.scopeOf(source.Kind); !known || namespaced || isNamespace(source.Kind) {
			return false
		}
	}
	namespaced, _ := c.scopeOf(kind)
	return namespaced && len(c.rule.Watch) > 0
}
