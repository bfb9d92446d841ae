package live

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// watchParents starts one watch for each watched kind. Selectors are judged here
// and not by the server, so an object that leaves one is seen, and never taken for deleted.
func (w *RuleCache) watchParents(held bool) {
	for _, source := range w.rule.Watch {
		kind := source.Kind.GroupKind()
		if w.parents[kind] != nil {
			continue
		}
		l := &lookout{kind: source.Kind, required: true, after: w.namespaces, changed: w.parentChanged}
		l.request = cache.Request{Namespaces: w.watchedNamespaces(kind), Projection: pass.ParentProjection(w.rule), Keep: w.keeper()}
		if len(w.rule.Watch) == 1 && len(source.Names) == 1 && w.rule.Finalizer == nil && !held {
			l.request.Name = source.Names[0]
		}
		if w.namespaces != nil {
			l.request.Index = cache.Index{Name: "namespace", Keys: func(o *object.Object) []string { return []string{o.Namespace} }}
		}
		l.synced = func(bool) { w.replayParents(l) }
		w.parents[kind] = l
	}
	for _, l := range w.parents {
		w.post(l)
	}
}

// watchedNamespaces gives where a kind is watched, where nil is everywhere.
func (w *RuleCache) watchedNamespaces(kind schema.GroupKind) (namespaces []string) {
	for _, source := range w.rule.Watch {
		if source.Kind.GroupKind() != kind {
			continue
		}
		if source.Namespaces == nil {
			return w.clusters.Restrict(nil)
		}
		namespaces = append(namespaces, source.Namespaces...)
	}
	slices.Sort(namespaces)
	return w.clusters.Restrict(slices.Compact(namespaces))
}

// keeper says whose fields are cached. A trigger or hook may ask what an object was before it was selected.
func (w *RuleCache) keeper() func(*object.Object) bool {
	if len(w.rule.Hooks) > 0 || slices.ContainsFunc(w.rule.Watch, func(source *rules.Source) bool { return len(source.Triggers) > 0 || source.Fields != nil }) {
		return nil
	}
	return func(o *object.Object) bool {
		return slices.ContainsFunc(w.queries, func(query object.Query) bool { return query.Matches(o, w.namespaces.lastLabels) })
	}
}

func (w *RuleCache) parentChanged(event cache.Event) {
	driver, o := w.driver.Load(), event.New
	if o == nil {
		o = event.Old
	}
	if driver == nil || !w.clusters.Visible(o.Ref) {
		return
	}
	sighting := runner.Event{Old: event.Old, New: event.New, Initial: event.Initial, Namespaces: w.freshNamespaceLabels}
	if driver.Runner.OnParent(sighting, driver.Now()) {
		driver.Due(o.Ref, !event.Initial)
	}
}

func (w *RuleCache) replayParents(l *lookout) {
	if w.driver.Load() != nil {
		l.each(func(o *object.Object) { w.parentChanged(cache.Event{New: o, Initial: true}) })
	}
}

// FinalizerScopes lists where the rule may put its finalizer.
func (w *RuleCache) FinalizerScopes() (holds []ledger.FinalizerScope) {
	name := pass.FinalizerName(w.clusters.Instance, w.rule)
	if name == "" {
		return nil
	}
	for _, source := range w.rule.Watch {
		apiVersion, kind := source.Kind.ToAPIVersionAndKind()
		for _, namespace := range orAll(w.watchedNamespaces(source.Kind.GroupKind())) {
			if hold := (ledger.FinalizerScope{Name: name, APIVersion: apiVersion, Kind: kind, Namespace: namespace}); !slices.Contains(holds, hold) {
				holds = append(holds, hold)
			}
		}
	}
	return holds
}

// orAll gives a list of namespaces in which the empty name stands for all.
func orAll(namespaces []string) []string {
	if namespaces == nil {
		return []string{""}
	}
	return namespaces
}

func onlyIn(namespace string) []string {
	if namespace == "" {
		return nil
	}
	return []string{namespace}
}

// watchHold looks for objects that have a finalizer of an earlier revision, which the rule may no longer watch.
func (w *RuleCache) watchHold(hold ledger.FinalizerScope) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.holds[hold] != nil {
		return
	}
	visit := func(o *object.Object) {
		if driver := w.driver.Load(); driver != nil && o != nil && slices.Contains(o.Finalizers, hold.Name) && w.clusters.Visible(o.Ref) {
			w.touch(driver.Runner.Key(o.Ref))
		}
	}
	l := &lookout{kind: schema.FromAPIVersionAndKind(hold.APIVersion, hold.Kind), leftover: true, changed: func(event cache.Event) { visit(event.New) }}
	l.request.Namespaces, l.synced = w.clusters.Restrict(onlyIn(hold.Namespace)), func(bool) { l.each(visit) }
	w.holds[hold] = w.post(l)
}

func (w *RuleCache) watchNamespaces() {
	needed := slices.ContainsFunc(w.rule.Watch, func(source *rules.Source) bool { return source.NamespaceSelector != nil })
	for _, l := range w.rule.Related {
		needed = needed || l.NamespaceSelector != nil && l.Cluster == nil
	}
	if needed {
		w.namespaces = &lookout{kind: namespaceKind, request: cache.Request{Index: byName()}, required: true, changed: w.namespaceChanged, synced: func(bool) {}}
		w.post(w.namespaces)
	}
}

func labelsOf(o *object.Object) labels.Labels {
	if o == nil {
		return nil
	}
	return o.Labels
}

// namespaceChanged starts a pass of the objects that a namespace takes into or out of a selector.
func (w *RuleCache) namespaceChanged(event cache.Event) {
	driver := w.driver.Load()
	if driver == nil {
		return
	}
	old, current := labelsOf(event.Old), labelsOf(event.New)
	w.namespaceMoved("", old, current)
	refs := driver.Runner.Reselected(old, current, func(kind schema.GroupKind) []*object.Object {
		if subscription, _ := w.parents[kind].state(); subscription != nil {
			return subscription.Indexed(cmp.Or(event.New, event.Old).Name)
		}
		return nil
	})
	w.touch(slices.DeleteFunc(refs, func(ref object.Ref) bool { return !w.clusters.Visible(ref) })...)
}

func byName() cache.Index {
	return cache.Index{Name: "name", Keys: func(o *object.Object) []string { return []string{o.Name} }}
}

// lastLabels gives what a watch of Namespaces last knew of one. That serves to judge events even
// while the watch is down, as it tells of every change once it is back.
func (l *lookout) lastLabels(namespace string) labels.Labels {
	if l == nil {
		return nil
	}
	if subscription, _ := l.state(); subscription != nil {
		if found := subscription.Indexed(namespace); len(found) > 0 {
			return found[0].Labels
		}
	}
	return nil
}

// freshNamespaceLabels also knows a namespace that is newer than the cache.
func (w *RuleCache) freshNamespaceLabels(name string) labels.Labels {
	if known := w.namespaces.lastLabels(name); known != nil {
		return known
	}
	found, _ := w.ClientFor(object.Ref{}).get(w.ctx, object.Ref{Kind: namespaceKind, Name: name}, world.AsRule, "", false)
	return labelsOf(found)
}
