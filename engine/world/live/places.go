package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// maxRemoteNamespaces is how many namespaces of a remote kind are watched one by
// one, which a kubeconfig with narrow permissions needs, before all are.
const maxRemoteNamespaces = 16

func placeOf(stored ledger.ChildScope) world.ChildScope {
	return world.ChildScope{Cluster: stored.Cluster, Kind: schema.FromAPIVersionAndKind(stored.APIVersion, stored.Kind), Patched: stored.Patched}
}

func storedPlace(place world.ChildScope, namespace string) ledger.ChildScope {
	apiVersion, kind := place.Kind.ToAPIVersionAndKind()
	return ledger.ChildScope{Cluster: place.Cluster, APIVersion: apiVersion, Kind: kind, Namespace: namespace, Patched: place.Patched}
}

// watchStatedPlaces watches the kinds of children that the rule's text fixes. One that only a when or a finalizer asks for may be missing.
func (w *RuleCache) watchStatedPlaces() {
	for _, action := range w.rule.Actions {
		if action.Child == nil || action.Cluster != nil || action.Child.ComputedKind || action.When != nil {
			continue
		}
		place := world.ChildScope{Kind: action.Child.Kinds[0]}
		for _, namespace := range orAll(w.childNamespaces(place)) {
			w.place(storedPlace(place, namespace), true).recorded.Store(true)
		}
	}
}

// StaticChildScopes lists the places that the rule is sure to write.
func (w *RuleCache) StaticChildScopes() (places []ledger.ChildScope) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for place, l := range w.places {
		if l.required {
			places = append(places, place)
		}
	}
	slices.SortFunc(places, func(a, b ledger.ChildScope) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return places
}

// childNamespaces gives where the rule may have children of a kind in the engine's cluster, where nil is everywhere.
// Each child of each pass asks, so the answer is kept.
func (w *RuleCache) childNamespaces(place world.ChildScope) []string {
	w.reachMu.Lock()
	defer w.reachMu.Unlock()
	namespaces, known := w.reach[place]
	if !known {
		namespaces = w.findChildNamespaces(place)
		w.reach[place] = namespaces
	}
	return namespaces
}

func (w *RuleCache) findChildNamespaces(place world.ChildScope) []string {
	namespaces := []string{}
	for _, action := range w.rule.AllActions() {
		if !pass.MayWrite(action, place) {
			continue
		}
		own := w.rule.ChildNamespaces(action)
		if own == nil {
			return w.clusters.Restrict(nil)
		}
		namespaces = append(namespaces, own...)
	}
	slices.Sort(namespaces)
	return w.clusters.Restrict(slices.Compact(namespaces))
}

// scope gives the namespace of the watch that is to cover a write, where "" is all. It is never wider than the rule's permissions.
func (w *RuleCache) scope(place world.ChildScope, namespace string) string {
	var fixed []string
	switch {
	case place.Cluster != "":
		return w.remoteScope(place, namespace)
	case !place.Patched:
		if fixed = w.childNamespaces(place); namespace == "" && len(fixed) > 0 {
			// The namespace of a cluster-scoped kind's place does not count.
			return fixed[0]
		}
	default:
		fixed = slices.Concat(w.clusters.Namespaces, w.watchedNamespaces(place.Kind.GroupKind()))
		for _, spec := range w.rule.Related {
			fixed = append(fixed, w.rule.LookupNamespaces(spec)...)
		}
		fixed = append(fixed, w.childNamespaces(world.ChildScope{Kind: place.Kind})...)
	}
	if slices.Contains(fixed, namespace) {
		return namespace
	}
	return ""
}

func (w *RuleCache) remoteScope(place world.ChildScope, namespace string) string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.places[storedPlace(place, namespace)] != nil {
		return namespace
	}
	count := 0
	for stored := range w.places {
		if placeOf(stored) == place {
			count++
		}
	}
	if count >= maxRemoteNamespaces {
		return ""
	}
	return namespace
}

// stated reports whether this revision may write a place.
func (w *RuleCache) stated(stored ledger.ChildScope) bool {
	place := placeOf(stored)
	if !slices.ContainsFunc(w.rule.AllActions(), func(action *rules.Action) bool { return pass.MayWrite(action, place) }) {
		return false
	}
	return place.Patched || place.Cluster != "" || slices.Contains(orAll(w.childNamespaces(place)), stored.Namespace)
}

// names reports whether the rule's text names a kind.
func (w *RuleCache) names(kind schema.GroupKind) bool {
	var kinds []schema.GroupVersionKind
	for _, source := range w.rule.Watch {
		kinds = append(kinds, source.Kind)
	}
	for _, lookup := range w.rule.Related {
		kinds = append(kinds, lookup.Kind)
	}
	for _, action := range w.rule.AllActions() {
		if action.Child != nil {
			kinds = append(kinds, action.Child.Kinds...)
		}
	}
	return slices.ContainsFunc(kinds, func(named schema.GroupVersionKind) bool { return named.GroupKind() == kind })
}

// speculative reports whether only some object's wish depends on a watch, so that its failure is not the rule's.
func (l *lookout) speculative() bool { return l.chosen && !l.recorded.Load() }

// place gives the watch of the instance's marks in a place.
func (w *RuleCache) place(stored ledger.ChildScope, required bool) *lookout {
	w.mu.RLock()
	l := w.places[stored]
	w.mu.RUnlock()
	if l != nil {
		return l
	}
	place := placeOf(stored)
	l = &lookout{cluster: place.Cluster, kind: place.Kind, required: required, leftover: !w.stated(stored)}
	l.chosen = !l.leftover && !w.names(place.Kind.GroupKind())
	l.request = cache.Request{
		Namespaces: onlyIn(stored.Namespace), Projection: pass.MarkedProjection(w.rule, place),
		Index: cache.Index{Name: fmt.Sprint("parents of ", place), Keys: func(o *object.Object) []string { return parentKeys(place.View(o)) }},
	}
	if place.Patched {
		// With no selector, it shares the watch from which the rule takes its targets.
		l.request.Keep = func(o *object.Object) bool { return place.View(o) != nil }
	} else {
		l.request.Projection = w.widen(l.request.Projection)
		l.request.LabelSelector = marks.InstanceLabel + "=" + w.clusters.Instance
	}
	if place.Cluster == "" {
		l.request.Namespaces = w.clusters.Restrict(l.request.Namespaces)
	}
	l.changed = func(event cache.Event) { w.markedChanged(place.View(event.Old), place.View(event.New), true) }
	l.synced = func(bool) {
		if w.driver.Load() != nil {
			l.each(func(o *object.Object) { w.markedChanged(nil, place.View(o), false) })
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.places[stored] == nil {
		w.places[stored] = w.post(l)
	}
	return w.places[stored]
}

func parentKeys(o *object.Object) (keys []string) {
	if o == nil {
		return nil
	}
	for _, parent := range marks.Parents(o) {
		keys = append(keys, parentKey(parent))
	}
	return keys
}

func parentKey(parent object.Ref) string {
	return parent.Kind.Group + "/" + parent.Kind.Kind + "/" + parent.Namespace + "/" + parent.Name
}

func (w *RuleCache) markedChanged(old, current *object.Object, fresh bool) {
	driver := w.driver.Load()
	if driver == nil || old == nil && current == nil {
		return
	}
	if w.clusters.Namespaces != nil || w.clusters.Scope != nil {
		// The runner must not come to remember a parent that is not the instance's.
		if !slices.ContainsFunc(slices.Concat(driver.Runner.Parents(old), driver.Runner.Parents(current)), w.clusters.Visible) {
			return
		}
	}
	for _, parent := range driver.Runner.OnChild(old, current) {
		if w.clusters.Visible(parent) {
			driver.Due(parent, fresh)
		}
	}
}

// Marked implements world.Reader.
func (s *Client) Marked(ctx context.Context, parent object.Ref) (marked []*object.Object, gaps []world.UnsyncedScope) {
	s.world.mu.RLock()
	places := maps.Clone(s.world.places)
	s.world.mu.RUnlock()
	key := parentKey(parent)
	for stored, l := range places {
		subscription, err := l.state()
		if err == nil {
			var found []*object.Object
			found, err = markedIn(ctx, subscription, placeOf(stored), key)
			marked = append(marked, found...)
		}
		if err != nil && l.recorded.Load() && !l.holdsNothing(err) {
			gaps = append(gaps, world.UnsyncedScope{ChildScope: placeOf(stored), Err: s.stall(l.explain(err))})
		}
	}
	slices.SortFunc(gaps, func(a, b world.UnsyncedScope) int { return strings.Compare(a.Err.Error(), b.Err.Error()) })
	return marked, gaps
}

// markedIn gives a parent's objects in one place, with their Bodies.
func markedIn(ctx context.Context, subscription *cache.Subscription, place world.ChildScope, parent string) (_ []*object.Object, err error) {
	objects := subscription.Indexed(parent)
	for i, o := range objects {
		if o.Body == nil {
			if o, err = subscription.Get(ctx, o.Namespace, o.Name); err != nil {
				return nil, err
			}
		}
		objects[i] = place.View(o)
	}
	return slices.DeleteFunc(objects, func(o *object.Object) bool { return o == nil }), nil
}

// holdsNothing reports whether a failed watch need hold up no finalizer: its
// kind is gone, or the right to it went with the action that wrote it.
func (l *lookout) holdsNothing(err error) bool {
	if absent, ok := errors.AsType[*kube.NotServedError](err); ok {
		l.mu.Lock()
		defer l.mu.Unlock()
		// Only discovery, and not the watch's own 404, knows of other versions.
		return l.obstacle != nil && len(absent.Versions) == 0
	}
	_, denied := errors.AsType[*kube.DeniedError](err)
	return denied && l.leftover
}

// Prepare implements world.Writer.
func (s *Client) Prepare(ctx context.Context, place world.ChildScope, namespace string) error {
	w := s.world
	if err := w.checkInside(object.Ref{Cluster: place.Cluster, Namespace: namespace}); err != nil {
		return err
	}
	stored := storedPlace(place, w.scope(place, namespace))
	l := w.place(stored, false)
	if _, err := l.ready(ctx); err != nil {
		return s.stall(err)
	}
	l.recorded.Store(true)
	if driver := w.driver.Load(); driver != nil {
		return s.stall(driver.Record(ctx, stored))
	}
	return context.Canceled
}

// DropEmptyScopes lists, and stops watching, what earlier revisions recorded and is now known to be empty.
// It also ends the speculative watches that fail: an object that still wants one starts it again.
func (w *RuleCache) DropEmptyScopes(runner *runner.Runner) (places []ledger.ChildScope, holds []ledger.FinalizerScope) {
	empty := func(l *lookout, namespace string, concerns func(*object.Object) bool) bool {
		_, err := l.state()
		found := err != nil || !l.leftover || w.clusters.Namespaces != nil && !slices.Contains(w.clusters.Namespaces, namespace)
		if !found {
			l.each(func(o *object.Object) { found = found || concerns(o) })
		}
		return !found
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for place, l := range w.places {
		if empty(l, place.Namespace, func(o *object.Object) bool { return len(runner.Parents(placeOf(place).View(o))) > 0 }) {
			places = append(places, place)
		} else if _, err := l.state(); err == nil || !l.speculative() {
			continue
		}
		delete(w.places, place)
		l.cancel()
	}
	for hold, l := range w.holds {
		if empty(l, hold.Namespace, func(o *object.Object) bool { return slices.Contains(o.Finalizers, hold.Name) }) {
			holds = append(holds, hold)
			delete(w.holds, hold)
			l.cancel()
		}
	}
	return places, holds
}
