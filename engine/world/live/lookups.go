package live

import (
	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
)

// lookupKey names a lookup. A nil spec is the Namespaces of a remote cluster.
type lookupKey struct {
	spec    *rules.Lookup
	cluster string
}

// lookup is the watch of one entry of related in one cluster, and who has looked for what in it.
type lookup struct {
	*lookout
	spec    *rules.Lookup
	readers *cache.Tracker[object.Ref]
	// namespaces serves a namespaceSelector.
	namespaces *lookout
}

func (w *RuleCache) lookup(spec *rules.Lookup, cluster string) *lookup {
	key := lookupKey{spec, cluster}
	w.mu.RLock()
	l := w.lookups[key]
	w.mu.RUnlock()
	if l != nil {
		return l
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lookups[key] == nil {
		w.lookups[key] = w.newLookup(spec, cluster)
	}
	return w.lookups[key]
}

func (w *RuleCache) newLookup(spec *rules.Lookup, cluster string) *lookup {
	l := &lookup{spec: spec, readers: cache.NewTracker[object.Ref](), namespaces: w.namespaces}
	request := cache.Request{Namespaces: w.rule.LookupNamespaces(spec), Projection: w.widen(pass.LookupProjection(spec)), Keep: lookupKeeper(spec)}
	request.Name = spec.FixedName()
	if cluster == "" {
		request.Namespaces = w.clusters.Restrict(request.Namespaces)
	}
	if spec.NamespaceSelector != nil && (cluster != "" || l.namespaces == nil) {
		l.namespaces = w.remoteNamespaces(cluster)
	}
	l.lookout = &lookout{cluster: cluster, kind: spec.Kind, request: request, required: true, changed: l.changed, synced: w.resubscribed()}
	w.post(l.lookout)
	return l
}

// resubscribed gives a lookout's synced: a new subscription tells nothing of what changed since the last.
func (w *RuleCache) resubscribed() func(bool) {
	again := false
	return func(fresh bool) {
		if !fresh {
			return
		}
		if driver := w.driver.Load(); driver != nil && again {
			w.touch(driver.Runner.Tracked()...)
		}
		again = true
	}
}

// remoteNamespaces gives the watch of a cluster's Namespaces. The caller holds w.mu.
func (w *RuleCache) remoteNamespaces(cluster string) *lookout {
	key := lookupKey{cluster: cluster}
	if w.lookups[key] == nil {
		changed := func(event cache.Event) { w.namespaceMoved(cluster, labelsOf(event.Old), labelsOf(event.New)) }
		l := &lookout{cluster: cluster, kind: namespaceKind, request: cache.Request{Index: byName()}, changed: changed, synced: w.resubscribed()}
		w.lookups[key] = &lookup{lookout: w.post(l), readers: cache.NewTracker[object.Ref]()}
	}
	return w.lookups[key].lookout
}

// lookupKeeper says whose fields are cached before anyone asks: where a look-up goes by name, nobody's.
func lookupKeeper(spec *rules.Lookup) func(*object.Object) bool {
	stated, _ := spec.Names.Literal()
	if spec.Names != nil && stated == nil && spec.Fields == nil || spec.OwnerOf != nil {
		return func(*object.Object) bool { return false }
	}
	var query object.Query
	if names, ok := stated.([]any); ok {
		for _, name := range names {
			text, _ := jsonvalue.Text(name)
			query.Names = append(query.Names, text)
		}
	}
	if value, _ := spec.Selector.Literal(); value != nil {
		query.Selector, _ = expression.ParseSelector(value)
	}
	return func(o *object.Object) bool { return query.Matches(o, nil) }
}

// changed starts a pass of those who found the object, or would now.
func (l *lookup) changed(event cache.Event) {
	driver := l.world.driver.Load()
	if driver == nil {
		return
	}
	namespaces := l.namespaces.lastLabels
	found, finding := l.readers.Affected(event.Old, nil, namespaces), l.readers.Affected(nil, event.New, namespaces)
	due := driver.Runner.OnLookedUp(l.spec, event.Old, event.New, found, finding, driver.Now())
	for _, ref := range due {
		driver.Due(ref, len(due) <= maxFresh)
	}
}

// namespaceMoved starts a pass of those whose namespaceSelector a namespace has entered or left.
func (w *RuleCache) namespaceMoved(cluster string, old, current labels.Labels) {
	for _, l := range w.allLookups() {
		if l.cluster == cluster {
			w.touch(l.readers.NamespaceChanged(old, current)...)
		}
	}
}

func (w *RuleCache) allLookups() []*lookup {
	w.mu.RLock()
	defer w.mu.RUnlock()
	all := make([]*lookup, 0, len(w.lookups))
	for _, l := range w.lookups {
		all = append(all, l)
	}
	return all
}
