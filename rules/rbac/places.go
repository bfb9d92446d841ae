package rbac

import (
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/template"
)

func orEverywhere(namespaces []string) []string {
	if namespaces == nil {
		return []string{everywhere}
	}
	return namespaces
}

func watched(source *rules.Source) objects {
	return objects{source.Kind, orEverywhere(source.Namespaces)}
}

// home lists the namespaces that look-ups and children default to: a parent's own, or a Namespace's itself.
func (d *deriver) home() (namespaces []string) {
	for _, source := range d.rule.Watch {
		if source.Kind == namespaceKind {
			namespaces = append(namespaces, orEverywhere(source.Names)...)
		} else {
			namespaces = append(namespaces, orEverywhere(source.Namespaces)...)
		}
	}
	return namespaces
}

// stated gives the namespaces that a template renders, as far as its text fixes them.
func stated(t *template.Template) (namespaces []string) {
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
	return orEverywhere(namespaces)
}

func (d *deriver) found(lookup *rules.Lookup) objects {
	if lookup.Namespaces == nil && !lookup.AllNamespaces {
		return objects{lookup.Kind, d.home()}
	}
	return objects{lookup.Kind, stated(lookup.Namespaces)}
}

func (d *deriver) children(action *rules.Action) (all []objects) {
	namespaces := d.home()
	if action.Child.AnyNamespace {
		namespaces = stated(action.Child.Manifest.Field("metadata", "namespace"))
	}
	for _, kind := range action.Child.Kinds {
		all = append(all, objects{kind, namespaces})
	}
	return all
}

// reached gives the objects of the engine's own cluster that lie behind a root.
func (d *deriver) reached(root expression.Root) (all []objects) {
	switch root.Variable {
	case "related":
		if lookup := d.rule.Related[root.Member]; lookup.Cluster == nil {
			all = append(all, d.found(lookup))
		}
	case "actions":
		for _, action := range d.rule.AllActions() {
			if action.Name == root.Member && action.Cluster == nil {
				all = d.children(action)
			}
		}
	default:
		for _, source := range d.rule.Watch {
			all = append(all, watched(source))
		}
	}
	return all
}
