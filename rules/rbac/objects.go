package rbac

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// objectSet describes the objects of one kind that a rule may access.
type objectSet struct {
	kind schema.GroupVersionKind
	// namespaces is nil for all namespaces. It is ignored for a cluster-scoped kind.
	namespaces []string
	// name restricts the set to the object with that name, unless it is empty.
	name string
}

func watched(source *rules.Source) objectSet {
	return objectSet{kind: source.Kind, namespaces: source.Namespaces}
}

func (d *deriver) lookedUp(lookup *rules.Lookup) objectSet {
	return objectSet{kind: lookup.Kind, namespaces: d.rule.LookupNamespaces(lookup), name: lookup.FixedName()}
}

func (d *deriver) children(action *rules.Action) (all []objectSet) {
	for _, kind := range action.Child.Kinds {
		all = append(all, objectSet{kind: kind, namespaces: d.rule.ChildNamespaces(action)})
	}
	return all
}

// objectsOfRoot returns the objects that a root such as related.pods may hold. It omits those in remote clusters, whose
// permissions come from their kubeconfigs.
func (d *deriver) objectsOfRoot(root expression.Root) (all []objectSet) {
	switch root.Variable {
	case "related":
		if lookup := d.rule.Related[root.Member]; lookup.Cluster == nil {
			all = append(all, d.lookedUp(lookup))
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
