package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/template"
)

// LookupNamespaces gives the namespaces in which a look-up may search, or nil if the rule's text does not fix them.
func (r *Rule) LookupNamespaces(lookup *Lookup) []string {
	if lookup.Namespaces == nil && !lookup.AllNamespaces {
		return r.homeNamespaces()
	}
	return statedNamespaces(lookup.Namespaces)
}

// ChildNamespaces gives the namespaces in which an action may have children, or nil if the rule's text does not fix them.
func (r *Rule) ChildNamespaces(action *Action) []string {
	if action.Child.AnyNamespace {
		return statedNamespaces(action.Child.Manifest.Field("metadata", "namespace"))
	}
	return r.homeNamespaces()
}

// homeNamespaces gives those that look-ups and children default to: a parent's own, or a Namespace's itself.
func (r *Rule) homeNamespaces() (namespaces []string) {
	for _, source := range r.Watch {
		own := source.Namespaces
		if source.Kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
			own = source.Names
		}
		if own == nil {
			return nil
		}
		namespaces = append(namespaces, own...)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func statedNamespaces(t *template.Template) (namespaces []string) {
	if t == nil {
		return nil
	}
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
