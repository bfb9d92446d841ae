package pass

import (
	"cmp"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// ParentProjection is what passes need of watched objects.
func ParentProjection(rule *rules.Rule) object.Projection {
	if rule.Status == nil && len(rule.Conditions) == 0 {
		return object.Projection{Fields: rule.Reads.Object}
	}
	// All of status, to tell the fields that the rule no longer states from those of others.
	return object.Projection{Fields: fields.Union(rule.Reads.Object, fields.Of(fields.Path{"status"})), Managers: object.OwnManagers}
}

// LookupProjection is what passes need of the objects that a look-up finds.
func LookupProjection(lookup *rules.Lookup) object.Projection {
	return object.Projection{Fields: lookup.Reads}
}

// MarkedProjection is what passes need of the marked objects in a place.
func MarkedProjection(rule *rules.Rule, place ChildScope) object.Projection {
	if place.Patched {
		// A record is an annotation, and its target is read live before anything is put back.
		return object.Projection{}
	}
	var reads *fields.Set
	for _, action := range rule.AllActions() {
		if MayWrite(action, place) {
			reads = fields.Union(reads, action.Child.Reads)
		}
	}
	return object.Projection{Fields: reads, Managers: object.OwnManagers}
}

// MayWrite reports whether an action can leave marks in a place.
func MayWrite(action *rules.Action, place ChildScope) bool {
	if place.Patched {
		return action.Patch != nil && action.Patch.Revert
	}
	if action.Child == nil || (action.Cluster == nil) != (place.Cluster == "") {
		return false
	}
	for _, kind := range action.Child.Kinds {
		if kind.GroupKind() == place.Kind.GroupKind() {
			return true
		}
	}
	return action.Child.AnyKind
}

// SourceQueries gives the query of each entry of watch.
func SourceQueries(rule *rules.Rule) []object.Query {
	queries := make([]object.Query, len(rule.Watch))
	for i, source := range rule.Watch {
		queries[i] = object.Query{
			Kind: source.Kind, Names: slices.Clone(source.Names), Namespaces: slices.Clone(source.Namespaces),
			NamespaceSelector: source.NamespaceSelector, Selector: source.Selector,
		}
		for _, field := range source.Fields {
			text, _ := jsonvalue.Text(field.Value) // The loader admits only scalars.
			queries[i].Fields = append(queries[i].Fields, object.Field{Path: field.Path, Value: text})
		}
	}
	return queries
}

// FinalizerName gives the name of a rule's finalizer, or "" if it has none.
func FinalizerName(instance string, rule *rules.Rule) string {
	if rule.Finalizer == nil {
		return ""
	}
	return cmp.Or(rule.Finalizer.Name, marks.Finalizer(instance, rule.Name))
}
