package fakecluster

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/route"
)

// deliver shows a change to the rule's router, once for each watch of the real engine that would report it.
func (w *ruleWorld) deliver(e event, initial bool) {
	ref := cmp.Or(e.next, e.old).Ref
	server := w.engine.Server(ref.Cluster)
	if ref.Cluster == "" && w.runner.Watches(ref) {
		parent := w.parentEvent(e)
		parent.Initial = initial
		w.router.Parent(parent)
		w.flush()
	} else if ref.Cluster == "" && w.hasFinalizer(e.next) {
		w.router.RequestPasses(w.runner.Key(ref))
	}
	for _, scope := range w.supervisor.childScopes {
		if scope.Cluster == ref.Cluster && scope.Kind.GroupKind() == ref.Kind.GroupKind() {
			w.router.Child(w.childView(scope, e.old), w.childView(scope, e.next), !initial)
			w.flush()
		}
	}
	for _, lookup := range w.rule.Related {
		if lookup.Kind.GroupKind() == ref.Kind.GroupKind() {
			projection := pass.LookupProjection(lookup)
			old, next := w.view(e.old, lookup.Kind, projection), w.view(e.next, lookup.Kind, projection)
			w.router.LookedUp(route.LookupKey{Lookup: lookup, Cluster: ref.Cluster}, old, next, server.namespaceLabels)
		}
	}
	w.flush()
	if ref.Kind == namespaceKind {
		w.router.Namespace(e.old.metadata(), e.next.metadata(), server.inNamespace)
		w.flush()
	}
}

// hasFinalizer reports whether an object, which may be nil, has the finalizer of any of the rule's revisions.
func (w *ruleWorld) hasFinalizer(r *record) bool {
	return r != nil && slices.ContainsFunc(w.supervisor.finalizers, func(scope finalizerScope) bool {
		return scope.kind == r.Kind.GroupKind() && slices.Contains(r.Finalizers, scope.name)
	})
}

// parentEvent returns a change of a watched object as the rule's watch would show it.
func (w *ruleWorld) parentEvent(e event) runner.Event {
	kind := w.runner.Key(cmp.Or(e.next, e.old).Ref).Kind
	return runner.Event{
		Old:        w.view(e.old, kind, w.parents),
		New:        w.view(e.next, kind, w.parents),
		Namespaces: w.engine.Server("").namespaceLabels,
	}
}

// flush moves the parents that the router has enqueued to the engine's queue. It sorts them, because the router's
// order depends on map iteration, and a test must run the same way every time.
func (w *ruleWorld) flush() {
	slices.SortFunc(w.routed, object.Ref.Compare)
	w.supervisor.enqueue(w.routed...)
	w.routed = nil
}

// childView returns an object as the watch of a child scope would show it, or nil if the watch's label selector
// would exclude it.
func (w *ruleWorld) childView(scope world.ChildScope, r *record) *object.Object {
	if r == nil || !scope.Patched && r.Labels.Get(marks.InstanceLabel) != instance {
		return nil
	}
	return scope.View(w.view(r, scope.Kind, pass.MarkedProjection(w.rule, scope)))
}

// inNamespace returns the metadata of the objects of a kind in one namespace.
func (s *Server) inNamespace(kind schema.GroupKind, namespace string) (objects []*object.Object) {
	for r := range s.candidates(object.Query{Kind: kind.WithVersion(""), Namespaces: []string{namespace}}) {
		objects = append(objects, r.Object)
	}
	return objects
}
