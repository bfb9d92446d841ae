// Package route maps watch events to the parents that need a pass, as the event handlers of controller-runtime do.
// The real engine and the fake cluster both use it, so a RuleTest reacts to the same events as a running rule.
package route

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
)

// maxFresh is the most parents that one event may enqueue as fresh changes. More than that are bulk work, which
// must not delay the changes that users are waiting for.
const maxFresh = 100

// Router shows events to the runner of one rule, and enqueues the parents that the runner asks for.
// In all its methods, old is nil for an addition and current is nil for a deletion.
type Router struct {
	Runner  *runner.Runner
	Lookups *LookupTracker
	// Enqueue adds a parent to the work queue. Fresh is false for start-up and bulk work, which may wait.
	Enqueue func(parent object.Ref, fresh bool)
	Now     func() time.Time
	// Visible, if set, hides the parents for which it returns false.
	Visible func(object.Ref) bool
}

func (r *Router) visible(parent object.Ref) bool { return r.Visible == nil || r.Visible(parent) }

// Parent routes an event of a watched object to that object itself.
func (r *Router) Parent(event runner.Event) {
	parent := cmp.Or(event.New, event.Old).Ref
	if r.visible(parent) && r.Runner.OnParent(event, r.Now()) {
		r.Enqueue(parent, !event.Initial)
	}
}

// Outsider routes an event of an object that the API server filters out of the rule's watch. It needs only metadata.
func (r *Router) Outsider(old, current *object.Object) {
	if parent := r.Runner.Key(cmp.Or(current, old).Ref); r.visible(parent) {
		r.Runner.OnOutsider(old, current)
		r.Enqueue(parent, true)
	}
}

// Child routes an event of a child or of a patched object to the parents that its marks name.
func (r *Router) Child(old, current *object.Object, fresh bool) {
	if old == nil && current == nil {
		return
	}
	// OnChild creates state for each parent, which nothing would free if the parent never gets a pass.
	if r.Visible != nil {
		parents := slices.Concat(r.Runner.Parents(old), r.Runner.Parents(current))
		if !slices.ContainsFunc(parents, r.Visible) {
			return
		}
	}
	parents := r.Runner.OnChild(old, current)
	for _, parent := range parents {
		if r.visible(parent) {
			r.Enqueue(parent, fresh && len(parents) <= maxFresh)
		}
	}
}

// LookedUp routes an event of a look-up's kind to the parents whose queries matched the object before, or match it now.
func (r *Router) LookedUp(key LookupKey, old, current *object.Object, namespaces object.NamespaceLabels) {
	queries := r.Lookups.tracker(key)
	if queries == nil {
		return
	}
	matchedOld := queries.Affected(old, nil, namespaces)
	matchCurrent := queries.Affected(nil, current, namespaces)
	parents := r.Runner.OnLookedUp(key.Lookup, old, current, matchedOld, matchCurrent, r.Now())
	for _, parent := range parents {
		r.Enqueue(parent, len(parents) <= maxFresh)
	}
}

// Namespace routes an event of a Namespace to the parents with a namespaceSelector, on watch or on a look-up, that
// the Namespace has entered or left. parentsIn returns the objects of a watched kind in one namespace.
func (r *Router) Namespace(old, current *object.Object, parentsIn func(schema.GroupKind, string) []*object.Object) {
	namespace := cmp.Or(current, old)
	oldLabels, currentLabels := LabelsOf(old), LabelsOf(current)
	for _, queries := range r.Lookups.inCluster(namespace.Cluster) {
		r.RequestPasses(queries.NamespaceChanged(oldLabels, currentLabels)...)
	}
	if namespace.Cluster != "" {
		return // Parents are always in the local cluster.
	}
	reselected := r.Runner.Reselected(oldLabels, currentLabels, func(kind schema.GroupKind) []*object.Object {
		return parentsIn(kind, namespace.Name)
	})
	r.RequestPasses(slices.DeleteFunc(reselected, func(parent object.Ref) bool { return !r.visible(parent) })...)
}

// RequestPasses enqueues parents for a pass that runs even if the runner has seen no change to them.
func (r *Router) RequestPasses(parents ...object.Ref) {
	for _, parent := range parents {
		r.Runner.RequestPass(parent)
	}
	// No pass may begin before all the parents are in the delete guard's burst.
	for _, parent := range parents {
		r.Enqueue(parent, len(parents) <= maxFresh)
	}
}

// Together routes many events that have one cause, such as the recovery of a watch. Their parents form one burst for
// the delete guard, and none is enqueued until routeAll has returned.
func (r *Router) Together(routeAll func(*Router)) {
	var parents []object.Ref
	collector := *r
	collector.Enqueue = func(parent object.Ref, _ bool) {
		r.Runner.JoinBurst(parent)
		parents = append(parents, parent)
	}
	routeAll(&collector)
	for _, parent := range parents {
		r.Enqueue(parent, false)
	}
}

// LabelsOf returns an object's labels. It returns nil only for a nil object, which is how selectors tell a missing
// namespace from one that has no labels.
func LabelsOf(o *object.Object) labels.Labels {
	if o == nil {
		return nil
	}
	return o.Labels
}
