package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/rules"
)

// Watch describes the watches of one purpose that differ only in their namespace.
type Watch struct {
	// Purpose is "watch", "related.NAME", "children", "patched objects" or "namespaceSelector".
	Purpose string `json:"purpose"`
	Kind    string `json:"kind"`
	// Namespaces is nil for all of them.
	Namespaces    []string `json:"namespaces,omitempty"`
	LabelSelector string   `json:"labelSelector,omitempty"`
	FieldSelector string   `json:"fieldSelector,omitempty"`
	// SharedWith names the other rules that use the same watches.
	SharedWith []string `json:"sharedWith,omitempty"`
	// Wider says why the API server sends more than the rule's filters would let it, if it does.
	Wider string `json:"wider,omitempty"`
}

// purposeSpec is a watchSpec with its Watch.Purpose.
type purposeSpec struct {
	watchSpec
	purpose string
}

// localSpecs lists the watches that a rule keeps in the local cluster from its start.
func (p watchPlan) localSpecs(entry ledger.Entry) (specs []purposeSpec) {
	for _, spec := range p.parentWatches(len(entry.Finalizers) > 0, nil) {
		specs = append(specs, purposeSpec{spec, "watch"})
	}
	if p.needsNamespaces() {
		specs = append(specs, purposeSpec{namespacesWatch("", true), "namespaceSelector"})
	}
	for _, lookup := range p.staticLookups() {
		specs = append(specs, purposeSpec{p.lookupWatch(lookup, ""), "related." + lookup.Name})
	}
	for scope := range sets.New(slices.Concat(p.staticChildScopes(), entry.ChildScopes)...) {
		switch {
		case scope.Cluster != "":
		case scope.Patched:
			specs = append(specs, purposeSpec{p.childWatch(scope, false), "patched objects"})
		default:
			specs = append(specs, purposeSpec{p.childWatch(scope, false), "children"})
		}
	}
	return specs
}

// DescribeWatches returns, by rule name, the local watches of the wanted rules in an engine that runs all the rules.
// It starts no watch, and leaves out the kinds that are not served.
func DescribeWatches(
	ctx context.Context, pool *clusters.Pool, all, wanted []*rules.Rule, entryOf func(*rules.Rule) ledger.Entry,
) map[string][]Watch {
	specsOf := func(rule *rules.Rule) []purposeSpec {
		return newWatchPlan(&pool.For(rule).Config, rule, Options{}).localSpecs(entryOf(rule))
	}
	kinds := sets.New[schema.GroupVersionKind]()
	for _, rule := range wanted {
		for _, spec := range specsOf(rule) {
			kinds.Insert(spec.kind)
		}
	}
	p := planner{pool: pool, caches: map[cacheOwner]*cache.Cache{}}
	defer p.close()
	for _, rule := range all {
		for _, spec := range specsOf(rule) {
			if kinds.Has(spec.kind) {
				p.subscribe(ctx, rule, spec)
			}
		}
	}
	return p.describe(wanted)
}

// planner makes the subscriptions of some rules on caches that are never started, to see how those would serve them.
type planner struct {
	pool *clusters.Pool
	// caches has an entry for each user and tenant, as the engine has.
	caches        map[cacheOwner]*cache.Cache
	subscriptions []plannedSubscription
}

type cacheOwner struct{ user, tenant string }

type plannedSubscription struct {
	purposeSpec
	*cache.Subscription
	rule string
}

func (p *planner) subscribe(ctx context.Context, rule *rules.Rule, spec purposeSpec) {
	resource, err := p.pool.Client.Watchable(ctx, spec.kind)
	if err != nil {
		return
	}
	owner := cacheOwner{user: clusters.User(rule), tenant: rule.Tenant()}
	if p.caches[owner] == nil {
		p.caches[owner] = cache.New(ctx, nil, "", p.pool.Log)
		if rule.Tenant() != "" {
			p.caches[owner].Quota = &cache.Quota{}
		}
	}
	spec.request.Resource, spec.request.Filter = resource, spec.filterFor(ctx, p.pool.Client, resource)
	subscription := p.caches[owner].Subscribe(spec.request, cache.Handler{})
	planned := plannedSubscription{purposeSpec: spec, Subscription: subscription, rule: rule.Name}
	p.subscriptions = append(p.subscriptions, planned)
}

func (p *planner) close() {
	for _, c := range p.caches {
		c.Close()
	}
}

func (p *planner) describe(wanted []*rules.Rule) map[string][]Watch {
	users := map[cache.PlannedWatch]sets.Set[string]{}
	for _, s := range p.subscriptions {
		for _, planned := range s.Planned() {
			users[planned] = sets.New(s.rule).Union(users[planned])
		}
	}
	described := map[string][]Watch{}
	for _, s := range p.subscriptions {
		if !slices.ContainsFunc(wanted, func(rule *rules.Rule) bool { return rule.Name == s.rule }) {
			continue
		}
		for _, planned := range s.Planned() {
			others := slices.Sorted(maps.Keys(users[planned].Clone().Delete(s.rule)))
			described[s.rule] = withWatch(described[s.rule], s.describe(planned, others))
		}
	}
	for _, watches := range described {
		slices.SortFunc(watches, func(a, b Watch) int {
			// In reverse order of the alphabet, watch comes first, then related, and children last.
			return cmp.Or(cmp.Compare(b.Purpose[0], a.Purpose[0]), strings.Compare(a.String(), b.String()))
		})
	}
	return described
}

func (s plannedSubscription) describe(planned cache.PlannedWatch, sharedWith []string) Watch {
	w := Watch{
		Purpose: s.purpose, Kind: s.kind.Kind, Namespaces: namespaceList(planned.Namespace), SharedWith: sharedWith,
		LabelSelector: planned.LabelSelector, FieldSelector: planned.FieldSelector, Wider: s.predicate.Withheld,
	}
	if !s.request.Filter.IsEmpty() && w.LabelSelector+w.FieldSelector == "" {
		w.Wider = "one watch for all is cheaper"
	}
	return w
}

// withWatch adds a watch to a list, or only its namespace to one that is otherwise the same.
func withWatch(watches []Watch, w Watch) []Watch {
	for i, other := range watches {
		other.Namespaces = w.Namespaces
		if w.Namespaces != nil && watches[i].Namespaces != nil && other.String() == w.String() {
			watches[i].Namespaces = slices.Sorted(slices.Values(append(watches[i].Namespaces, w.Namespaces...)))
			return watches
		}
	}
	return append(watches, w)
}

// String describes the watch in one line.
func (w Watch) String() string {
	text := w.Purpose + ": every " + w.Kind
	add := func(prefix, value string) {
		if value != "" {
			text += prefix + value
		}
	}
	add(" in namespace ", strings.Join(w.Namespaces, " or "))
	add(" with labels ", w.LabelSelector)
	add(" with fields ", w.FieldSelector)
	add("; shared with ", strings.Join(w.SharedWith, ", "))
	add("; not narrower, because ", w.Wider)
	return text
}
