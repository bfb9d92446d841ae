package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/route"
)

// lookupWatches holds one watch for each entry of a rule's `related`, in each cluster that a pass has queried.
type lookupWatches struct {
	plan    watchPlan
	group   *watchGroup
	parents *parentWatches
	queries *route.LookupTracker

	mu      sync.RWMutex
	watches map[route.LookupKey]lookupWatch
	// namespaces holds, by cluster, the watches of Namespaces that were started on demand for a namespaceSelector.
	namespaces map[string]*managedWatch
}

// lookupWatch answers the queries of one look-up in one cluster.
type lookupWatch struct {
	objects *managedWatch
	// namespaces watches the Namespaces of the same cluster. It is nil unless the look-up has a namespaceSelector.
	namespaces *managedWatch
}

func startLookupWatches(plan watchPlan, group *watchGroup, parents *parentWatches) *lookupWatches {
	l := &lookupWatches{
		plan:       plan,
		group:      group,
		parents:    parents,
		queries:    route.NewLookupTracker(),
		watches:    map[route.LookupKey]lookupWatch{},
		namespaces: map[string]*managedWatch{},
	}
	for _, lookup := range plan.staticLookups() {
		l.ensure(route.LookupKey{Lookup: lookup})
	}
	return l
}

// ensure returns the watch of a look-up, and starts it if it is not running.
func (l *lookupWatches) ensure(key route.LookupKey) lookupWatch {
	l.mu.RLock()
	watch, running := l.watches[key]
	l.mu.RUnlock()
	if running {
		return watch
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, running := l.watches[key]; !running {
		l.watches[key] = l.startLocked(key)
	}
	return l.watches[key]
}

func (l *lookupWatches) startLocked(key route.LookupKey) lookupWatch {
	var namespaces *managedWatch
	if key.Lookup.NamespaceSelector != nil {
		namespaces = l.namespacesLocked(key.Cluster)
	}
	onEvent := func(router *route.Router, event cache.Event) {
		router.LookedUp(key, event.Old, event.New, namespaces.namespaceLabels)
	}
	spec := l.plan.lookupWatch(key.Lookup, key.Cluster)
	objects := l.group.start(spec, watchHandler{onEvent: onEvent, requeuesAll: true})
	return lookupWatch{objects: objects, namespaces: namespaces}
}

// namespacesLocked returns the watch of a cluster's Namespaces, and starts it if it is not running.
func (l *lookupWatches) namespacesLocked(cluster string) *managedWatch {
	if cluster == "" && l.parents.namespaces != nil {
		return l.parents.namespaces
	}
	if l.namespaces[cluster] == nil {
		handler := watchHandler{onEvent: l.parents.onNamespace, requeuesAll: true}
		l.namespaces[cluster] = l.group.start(namespacesWatch(cluster, false), handler)
	}
	return l.namespaces[cluster]
}

func (l *lookupWatches) all() []*managedWatch {
	l.mu.RLock()
	defer l.mu.RUnlock()
	all := slices.Collect(maps.Values(l.namespaces))
	for _, watch := range l.watches {
		all = append(all, watch.objects)
	}
	return all
}

// find runs a query. An error is a *cache.OutsideError if the watch does not cover the query, and otherwise a
// *world.UnavailableError.
func (w lookupWatch) find(ctx context.Context, query object.Query) ([]*object.Object, error) {
	subscription, err := w.objects.ready(ctx)
	if err == nil && query.NamespaceSelector != nil {
		_, err = w.namespaces.ready(ctx)
	}
	if err != nil {
		return nil, err
	}
	// A Namespace that cannot be read must fail the query. Treating it as unselected would shorten the result,
	// and the rule would prune the children that it made for the missing objects.
	var namespaceErr error
	found, err := subscription.Find(ctx, query, func(name string) labels.Labels {
		var namespace *object.Object
		namespaces, err := w.namespaces.state()
		if err == nil {
			namespace, err = namespaces.Get(ctx, "", name)
		}
		namespaceErr = cmp.Or(namespaceErr, err)
		return route.LabelsOf(namespace)
	})
	err = cmp.Or(err, namespaceErr)
	if is[*cache.OutsideError](err) {
		return nil, err
	}
	return found, w.objects.unavailable(err)
}
