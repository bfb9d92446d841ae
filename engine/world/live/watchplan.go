package live

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world/live/pushdown"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/labelselector"
)

var namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")

// watchSpec describes one watch that a rule needs.
type watchSpec struct {
	cluster string
	kind    schema.GroupVersionKind
	// request is complete except for its Resource and its Filter, which need discovery.
	request cache.Request
	// predicate is what the Filter is made from.
	predicate pushdown.Predicate
	// required is true if the revision cannot start without the watch.
	required bool
	// leftover is true if only earlier revisions needed the watch, which now serves to clean up after them.
	leftover bool
	// computedKind is true if the rule does not name the kind: a parent has chosen it, through `kinds: any`.
	computedKind bool
}

// watchPlan decides which watches a rule needs. Its methods are pure functions of the rule and the instance's
// configuration. In every list of namespaces that they take or return, nil stands for all namespaces.
type watchPlan struct {
	config *clusters.Config
	rule   *rules.Rule
	// user is the service account to impersonate, or empty.
	user string
	// only and wholeObjects are as in Options.
	only         *object.Ref
	wholeObjects bool
}

func newWatchPlan(config *clusters.Config, rule *rules.Rule, options Options) watchPlan {
	p := watchPlan{config: config, rule: rule, only: options.Only, wholeObjects: options.WholeObjects}
	if !options.AsCaller {
		p.user = clusters.User(rule)
	}
	if only := options.Only; only != nil {
		// Children and look-ups default to the namespaces of the rule's watch, so narrowing it narrows them too.
		p.rule = new(*rule)
		p.rule.Watch = []*rules.Source{
			{Kind: only.Kind, Names: []string{only.Name}, Namespaces: namespaceList(only.Namespace)},
		}
	}
	return p
}

// needsNamespaces reports whether a namespaceSelector makes the rule depend on the local cluster's Namespaces.
func (p watchPlan) needsNamespaces() bool {
	onWatch := func(source *rules.Source) bool { return source.NamespaceSelector != nil }
	onLookup := func(lookup *rules.Lookup) bool { return lookup.NamespaceSelector != nil }
	return slices.ContainsFunc(p.rule.Watch, onWatch) || slices.ContainsFunc(p.staticLookups(), onLookup)
}

// mayRouteSlowly reports whether routing an event can evaluate a trigger, or read a Namespace from the API server.
func (p watchPlan) mayRouteSlowly() bool {
	for _, lookup := range p.rule.Related {
		if len(lookup.Triggers) > 0 {
			return true
		}
	}
	return slices.ContainsFunc(p.rule.Watch, func(source *rules.Source) bool {
		return len(source.Triggers) > 0 || source.NamespaceSelector != nil
	})
}

// namespacesWatch describes the watch of a cluster's Namespaces. It needs only their metadata.
func namespacesWatch(cluster string, required bool) watchSpec {
	byName := index.Indexer{Name: "name", Keys: func(o *object.Object) []string { return []string{o.Name} }}
	return watchSpec{cluster: cluster, kind: namespaceKind, request: cache.Request{Index: byName}, required: required}
}

// parentWatches describes one watch for each watched kind. hadFinalizers says that the ledger records a finalizer.
func (p watchPlan) parentWatches(hadFinalizers bool, namespaces object.NamespaceLabels) map[schema.GroupKind]watchSpec {
	request := cache.Request{Projection: pass.ParentProjection(p.rule), Keep: p.parentFilter(namespaces)}
	// Without a filter, a hook, trigger or field selector needs the last state of each object.
	request.Evictable = request.Keep != nil
	// Objects of other names must stay visible if they may still carry the rule's finalizer.
	usesFinalizers := p.only == nil && (p.rule.Finalizer != nil || hadFinalizers)
	if sources := p.rule.Watch; len(sources) == 1 && len(sources[0].Names) == 1 && !usesFinalizers {
		request.Name = sources[0].Names[0]
	}
	if p.needsNamespaces() {
		byNamespace := func(o *object.Object) []string { return []string{o.Namespace} }
		request.Index = index.Indexer{Name: "namespace", Keys: byNamespace}
	}
	specs := map[schema.GroupKind]watchSpec{}
	// Going backwards lets the first entry of each kind decide the version.
	for _, source := range slices.Backward(p.rule.Watch) {
		request.Namespaces = p.parentNamespaces(source.Kind.GroupKind())
		spec := watchSpec{kind: source.Kind, request: request, required: true}
		if request.Name == "" {
			spec.predicate = pushdown.ForWatch(p.rule, source.Kind.GroupKind())
		}
		specs[source.Kind.GroupKind()] = spec
	}
	return specs
}

// parentNamespaces returns the namespaces in which the rule watches a kind.
func (p watchPlan) parentNamespaces(kind schema.GroupKind) []string {
	var lists [][]string
	for _, source := range p.rule.Watch {
		if source.Kind.GroupKind() == kind {
			lists = append(lists, source.Namespaces)
		}
	}
	return p.allowedUnion(lists)
}

// outsideNamespaces returns an error that names the namespaces of the rule's watch which --namespaces does
// not allow, or nil. It also reports whether those are all that the rule watches.
func (p watchPlan) outsideNamespaces() (all bool, err error) {
	var outside []string
	all = true
	for _, source := range p.rule.Watch {
		named := source.Namespaces
		if source.Kind == namespaceKind {
			named = source.Names
		}
		all = all && named != nil
		for _, namespace := range named {
			if p.config.Inside(object.Ref{Namespace: namespace}) {
				all = false
			} else if !slices.Contains(outside, namespace) {
				outside = append(outside, namespace)
			}
		}
	}
	if outside == nil {
		return false, nil
	}
	return all, fmt.Errorf("the rule sees nothing in namespace %s, which is outside the instance's --namespaces",
		strings.Join(outside, " or "))
}

// allowedUnion merges lists of namespaces, and drops those that --namespaces does not allow.
func (p watchPlan) allowedUnion(lists [][]string) []string {
	union := []string{}
	for _, list := range lists {
		if list == nil {
			return p.config.Restrict(nil)
		}
		union = append(union, list...)
	}
	slices.Sort(union)
	return p.config.Restrict(slices.Compact(union))
}

// parentFilter selects the parents whose fields the cache must hold; for the others, metadata is enough. It returns
// nil, meaning all, if a hook, trigger or field selector may read an object from before it matched.
func (p watchPlan) parentFilter(namespaces object.NamespaceLabels) func(*object.Object) bool {
	readsUnselected := func(source *rules.Source) bool { return len(source.Triggers) > 0 || source.Fields != nil }
	if len(p.rule.Hooks) > 0 || slices.ContainsFunc(p.rule.Watch, readsUnselected) {
		return nil
	}
	queries := pass.SourceQueries(p.rule)
	return func(o *object.Object) bool {
		return slices.ContainsFunc(queries, func(query object.Query) bool { return query.Matches(o, namespaces) })
	}
}

// finalizerScopes returns the kinds and namespaces in which the rule may add its finalizer.
func (p watchPlan) finalizerScopes() (scopes []ledger.FinalizerScope) {
	scope := ledger.FinalizerScope{Name: pass.FinalizerName(p.config.Instance, p.rule)}
	if scope.Name == "" {
		return nil
	}
	for _, source := range p.rule.Watch {
		scope.APIVersion, scope.Kind = source.Kind.ToAPIVersionAndKind()
		for _, namespace := range scopeNamespaces(p.parentNamespaces(source.Kind.GroupKind())) {
			scope.Namespace = namespace
			if !slices.Contains(scopes, scope) {
				scopes = append(scopes, scope)
			}
		}
	}
	return scopes
}

// finalizerWatch describes the metadata-only watch of a scope in which an earlier revision added its finalizer.
func (p watchPlan) finalizerWatch(scope ledger.FinalizerScope) watchSpec {
	return watchSpec{
		kind:     schema.FromAPIVersionAndKind(scope.APIVersion, scope.Kind),
		request:  cache.Request{Namespaces: p.config.Restrict(namespaceList(scope.Namespace))},
		leftover: true,
	}
}

// staticLookups returns the look-ups that are watched from the start. One that computes its cluster is not.
func (p watchPlan) staticLookups() (lookups []*rules.Lookup) {
	for _, lookup := range p.rule.Related {
		if lookup.Cluster == nil && p.only == nil {
			lookups = append(lookups, lookup)
		}
	}
	return lookups
}

// lookupWatch describes the watch that answers a look-up in one cluster.
func (p watchPlan) lookupWatch(lookup *rules.Lookup, cluster string) watchSpec {
	request := cache.Request{
		Namespaces: p.rule.LookupNamespaces(lookup),
		Name:       lookup.FixedName(),
		Projection: p.widen(pass.LookupProjection(lookup)),
		Keep:       lookupFilter(lookup),
	}
	if cluster == "" {
		request.Namespaces = p.config.Restrict(request.Namespaces)
	}
	spec := watchSpec{cluster: cluster, kind: lookup.Kind, request: request, required: true}
	if request.Name == "" {
		spec.predicate = pushdown.ForLookup(lookup)
	}
	return spec
}

// lookupFilter selects the objects whose fields the cache holds before any pass has asked for them: those that the
// look-up's literal names and selector match. A look-up by computed name or by owner finds only a few objects of its
// kind, so none are held, and the cache fetches each on demand.
func lookupFilter(lookup *rules.Lookup) func(*object.Object) bool {
	literalNames, _ := lookup.Names.Literal()
	byComputedName := lookup.Names != nil && literalNames == nil && lookup.Fields == nil
	if byComputedName || lookup.OwnerOf != nil {
		return func(*object.Object) bool { return false }
	}
	var query object.Query
	names, _ := literalNames.([]any)
	for _, name := range names {
		text, _ := jsonvalue.Text(name)
		query.Names = append(query.Names, text)
	}
	if selector, _ := lookup.Selector.Literal(); selector != nil {
		query.Selector, _ = labelselector.Parse(selector)
	}
	return func(o *object.Object) bool { return query.Matches(o, nil) }
}

// widen applies Options.WholeObjects to a projection.
func (p watchPlan) widen(projection object.Projection) object.Projection {
	if p.wholeObjects {
		projection.Fields = fields.All()
	}
	return projection
}

// scopeNamespaces converts a list of namespaces to the form of the ledger's scopes, where "" stands for all.
func scopeNamespaces(namespaces []string) []string {
	if namespaces == nil {
		return []string{""}
	}
	return namespaces
}

// namespaceList converts the namespace of a ledger scope to a list, where nil stands for all.
func namespaceList(namespace string) []string {
	if namespace == "" {
		return nil
	}
	return []string{namespace}
}

// coversNamespace reports whether a namespace is among those of the watch. "" is that of a cluster-scoped object.
func (s watchSpec) coversNamespace(namespace string) bool {
	return namespace == "" || s.request.Namespaces == nil || slices.Contains(s.request.Namespaces, namespace)
}
