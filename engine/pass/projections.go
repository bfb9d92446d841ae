package pass

import (
	"slices"

	"windvane.dev/windvane/engine/world"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// ParentProjection returns the parts of a watched object that a cache must keep for a pass.
func ParentProjection(rule *rules.Rule) object.Projection {
	projection := object.Projection{Fields: rule.Reads.Object}
	if rule.Every > 0 || rule.Schedule != nil || rule.WatchesOnlyNew() {
		projection.Managers = object.OwnManagers // This brings Object.Created, which ticks and existing: false need.
	}
	if rule.Status == nil && len(rule.Conditions) == 0 {
		return projection
	}
	// The whole status and its field managers tell the fields that the rule no longer sets from those of other writers.
	withStatus := fields.Union(rule.Reads.Object, fields.Of(fields.Path{"status"}))
	return object.Projection{Fields: withStatus, Managers: object.OwnManagers}
}

// LookupProjection returns the parts of a looked-up object that a cache must keep for a pass.
func LookupProjection(lookup *rules.Lookup) object.Projection {
	return object.Projection{Fields: lookup.Reads}
}

// MarkedProjection returns the parts of the children or patched objects in a scope that a cache must keep for a pass.
func MarkedProjection(rule *rules.Rule, scope world.ChildScope) object.Projection {
	if scope.Patched {
		// Metadata is enough: a revert record is an annotation, and its target is read from the server before a revert.
		return object.Projection{}
	}
	var reads *fields.Set
	for _, action := range rule.AllActions() {
		if MayWrite(action, scope) {
			reads = fields.Union(reads, action.Child.Cached(scope.Kind))
		}
	}
	return object.Projection{Fields: reads, Managers: object.OwnManagers}
}

// MayWrite reports whether an action can create children, or patch with revert, in a scope.
func MayWrite(action *rules.Action, scope world.ChildScope) bool {
	if scope.Patched {
		return action.Patch != nil && action.Patch.Revert
	}
	if action.Child == nil || (action.Cluster == nil) != (scope.Cluster == "") {
		return false
	}
	for _, kind := range action.Child.Kinds {
		if kind.GroupKind() == scope.Kind.GroupKind() {
			return true
		}
	}
	return action.Child.AnyKind
}

// SourceQueries returns the query of each entry of a rule's watch.
func SourceQueries(rule *rules.Rule) []object.Query {
	queries := make([]object.Query, len(rule.Watch))
	for i, source := range rule.Watch {
		queries[i] = object.Query{
			Kind: source.Kind, Names: slices.Clone(source.Names), Namespaces: slices.Clone(source.Namespaces),
			NamespaceSelector: source.NamespaceSelector, Selector: source.Selector,
		}
		for _, field := range source.Fields {
			text, _ := jsonvalue.Text(field.Value) // A rule whose value is not a scalar does not load.
			term := object.Field{Path: field.Path, Value: text, SetDefaults: rule.DefaultsAt(source.Kind, field.Path)}
			queries[i].Fields = append(queries[i].Fields, term)
		}
	}
	return queries
}
