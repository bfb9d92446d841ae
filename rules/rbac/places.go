package rbac

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// objects are those of one kind that a rule may reach.
type objects struct {
	kind schema.GroupVersionKind
	// namespaces is nil for all, and counts only for a namespaced kind.
	namespaces []string
	// name is empty for all.
	name string
}

func watched(source *rules.Source) objects {
	return objects{kind: source.Kind, namespaces: source.Namespaces}
}

func (d *deriver) found(lookup *rules.Lookup) objects {
	return objects{lookup.Kind, d.rule.LookupNamespaces(lookup), lookup.FixedName()}
}

func (d *deriver) children(action *rules.Action) (all []objects) {
	for _, kind := range action.Child.Kinds {
		all = append(all, objects{kind: kind, namespaces: d.rule.ChildNamespaces(action)})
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
		if action := d.rule.Named[root.Member]; action.Cluster == nil {
			all = d.children(action)
		}
	default:
		for _, source := range d.rule.Watch {
			all = append(all, watched(source))
		}
	}
	return all
}
