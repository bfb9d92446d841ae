package live

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/route"
	"windvane.dev/windvane/rules"
)

// fromLedger returns a child scope of the ledger without its namespace, which is how passes name scopes.
func fromLedger(stored ledger.ChildScope) world.ChildScope {
	kind := schema.FromAPIVersionAndKind(stored.APIVersion, stored.Kind)
	return world.ChildScope{Cluster: stored.Cluster, Kind: kind, Patched: stored.Patched}
}

func toLedger(scope world.ChildScope, namespace string) ledger.ChildScope {
	stored := ledger.ChildScope{Cluster: scope.Cluster, Namespace: namespace, Patched: scope.Patched}
	stored.APIVersion, stored.Kind = scope.Kind.ToAPIVersionAndKind()
	return stored
}

// staticChildScopes returns the scopes of the children that the rule creates unconditionally, sorted. The kinds of
// other children, behind a `when` or in a finalizer or hook, need not be installed for the rule to start.
func (p watchPlan) staticChildScopes() []ledger.ChildScope {
	return p.childScopesOf(func(action *rules.Action) bool { return !action.IsConditional() })
}

// conditionalChildScopes returns the scopes of children behind a `when` that are watched before the first write. Only a
// rule with existing: false has any: if the ledger is lost, its children are all that shows which objects are its own.
func (p watchPlan) conditionalChildScopes() []ledger.ChildScope {
	return p.childScopesOf(func(action *rules.Action) bool { return action.IsConditional() && p.rule.WatchesOnlyNew() })
}

// childScopesOf returns, sorted, the local scopes of those actions with a literal kind for which a function is true.
func (p watchPlan) childScopesOf(wanted func(*rules.Action) bool) (scopes []ledger.ChildScope) {
	actions := p.rule.Actions
	if p.only != nil {
		actions = p.rule.AllActions()
	}
	for _, action := range actions {
		if action.Child == nil || action.Cluster != nil || action.Child.ComputedKind || !wanted(action) {
			continue
		}
		scope := world.ChildScope{Kind: action.Child.Kinds[0]}
		for _, namespace := range scopeNamespaces(p.childNamespaces(scope)) {
			scopes = append(scopes, toLedger(scope, namespace))
		}
	}
	slices.SortFunc(scopes, func(a, b ledger.ChildScope) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return slices.Compact(scopes)
}

// recordedScopes returns the scopes of a ledger entry that must be watched. It omits the finalizer scopes of this
// revision, which the parent watches cover.
func (p watchPlan) recordedScopes(entry ledger.Entry) ([]ledger.ChildScope, []ledger.FinalizerScope) {
	if p.only != nil {
		return p.narrowToParent(entry.ChildScopes), nil
	}
	current := p.finalizerScopes()
	return entry.ChildScopes, slices.DeleteFunc(slices.Clone(entry.Finalizers), func(scope ledger.FinalizerScope) bool {
		return slices.ContainsFunc(current, func(own ledger.FinalizerScope) bool { return sameObjects(own, scope) })
	})
}

// sameObjects reports whether two scopes differ at most in their API version.
func sameObjects(a, b ledger.FinalizerScope) bool {
	return a.Name == b.Name && a.Namespace == b.Namespace &&
		schema.FromAPIVersionAndKind(a.APIVersion, a.Kind).GroupKind() ==
			schema.FromAPIVersionAndKind(b.APIVersion, b.Kind).GroupKind()
}

// narrowToParent limits child scopes to the namespace of Options.Only, where the rule puts children nowhere else.
func (p watchPlan) narrowToParent(scopes []ledger.ChildScope) []ledger.ChildScope {
	namespace := p.only.Namespace
	if p.only.Kind.GroupKind() == namespaceKind.GroupKind() {
		namespace = p.only.Name
	}
	scopes = slices.Clone(scopes)
	for i, stored := range scopes {
		if stored.Patched || stored.Cluster != "" || namespace == "" {
			continue
		}
		writers := p.writers(fromLedger(stored))
		setsNamespace := func(action *rules.Action) bool { return action.Child.AnyNamespace }
		if len(writers) > 0 && !slices.ContainsFunc(writers, setsNamespace) {
			scopes[i].Namespace = namespace
		}
	}
	return scopes
}

// writers returns the actions that can leave marks in a scope.
func (p watchPlan) writers(scope world.ChildScope) []*rules.Action {
	return slices.DeleteFunc(p.rule.AllActions(), func(action *rules.Action) bool { return !pass.MayWrite(action, scope) })
}

// childNamespaces returns the namespaces of the local cluster in which the rule may create children of a kind.
func (p watchPlan) childNamespaces(scope world.ChildScope) []string {
	var lists [][]string
	for _, action := range p.writers(scope) {
		lists = append(lists, p.rule.ChildNamespaces(action))
	}
	return p.allowedUnion(lists)
}

// namedNamespaces returns the namespaces that the rule or --namespaces name for a scope of the local cluster. The
// rule's permissions may be limited to these, so each is watched on its own. The result may be empty.
func (p watchPlan) namedNamespaces(scope world.ChildScope) []string {
	if !scope.Patched {
		return p.childNamespaces(scope)
	}
	// The target of a patch may be a parent, a child or a looked-up object.
	named := slices.Concat(
		p.config.Namespaces,
		p.parentNamespaces(scope.Kind.GroupKind()),
		p.childNamespaces(world.ChildScope{Kind: scope.Kind}),
	)
	for _, lookup := range p.rule.Related {
		named = append(named, p.rule.LookupNamespaces(lookup)...)
	}
	return named
}

// coveringScope returns the scope whose watch covers a write to a namespace of the local cluster, given the result
// of namedNamespaces. That is the namespace itself if it is named, and otherwise all namespaces.
func coveringScope(scope world.ChildScope, namespace string, named []string) ledger.ChildScope {
	switch {
	case !scope.Patched && namespace == "" && len(named) > 0:
		// A watch of a cluster-scoped kind ignores its namespace, so one that is running already will do.
		namespace = named[0]
	case !slices.Contains(named, namespace):
		namespace = ""
	}
	return toLedger(scope, namespace)
}

// mayWrite reports whether this revision can leave marks in a scope of the ledger.
func (p watchPlan) mayWrite(stored ledger.ChildScope) bool {
	scope := fromLedger(stored)
	if len(p.writers(scope)) == 0 {
		return false
	}
	anyNamespace := scope.Patched || scope.Cluster != ""
	return anyNamespace || slices.Contains(scopeNamespaces(p.childNamespaces(scope)), stored.Namespace)
}

// childWatch describes the watch of the objects in a scope that carry the instance's marks, indexed by parent.
func (p watchPlan) childWatch(stored ledger.ChildScope, required bool) watchSpec {
	scope := fromLedger(stored)
	request := cache.Request{
		Namespaces: namespaceList(stored.Namespace),
		Projection: pass.MarkedProjection(p.rule, scope),
		Index: index.Indexer{
			Name: fmt.Sprint("parents of ", scope),
			Keys: func(o *object.Object) []string { return route.ParentKeys(scope.View(o)) },
		},
	}
	if scope.Patched {
		// Without a label selector, this shares the watch through which the rule finds the targets of its patches.
		request.Keep = func(o *object.Object) bool { return scope.View(o) != nil }
	} else {
		request.LabelSelector = marks.InstanceLabel + "=" + p.config.Instance
		request.Projection = p.widen(request.Projection)
	}
	if scope.Cluster == "" {
		request.Namespaces = p.config.Restrict(request.Namespaces)
	}
	inUse := p.mayWrite(stored)
	named := slices.ContainsFunc(p.rule.Kinds(), func(kind schema.GroupVersionKind) bool {
		return kind.GroupKind() == scope.Kind.GroupKind()
	})
	return watchSpec{
		cluster:      scope.Cluster,
		kind:         scope.Kind,
		request:      request,
		required:     required,
		leftover:     !inUse,
		computedKind: inUse && !named,
	}
}
