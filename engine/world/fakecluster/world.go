package fakecluster

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// ruleWorld is the world.World of one rule. It hands out no more of an object than
// the rule's watches would hold, and grants every identity every right.
type ruleWorld struct {
	engine  *Engine
	rule    *rules.Rule
	runner  *runner.Runner
	parents object.Projection
	// readers holds who has looked up what, and reading the queries of the turn under way.
	readers map[lookupKey]*cache.Tracker[object.Ref]
	reading map[lookupKey][]object.Query
}

// lookupKey is an entry of related in one cluster, for which the real engine has a watch.
type lookupKey struct {
	lookup  *rules.Lookup
	cluster string
}

func newWorld(e *Engine, rule *rules.Rule) *ruleWorld {
	return &ruleWorld{
		engine: e, rule: rule, runner: runner.New(rule, e.signer, runner.Options{}), parents: pass.ParentProjection(rule),
		readers: map[lookupKey]*cache.Tracker[object.Ref]{}, reading: map[lookupKey][]object.Query{},
	}
}

func (w *ruleWorld) turn(ctx context.Context, ref object.Ref) runner.Outcome {
	clear(w.reading)
	turn := w.runner.Process(ctx, w, ref, w.engine.now)
	for key, readers := range w.readers {
		if turn.Passed {
			readers.Replace(ref, w.reading[key])
			continue
		}
		for _, query := range w.reading[key] {
			readers.Add(ref, query)
		}
	}
	return turn
}

// show gives what a pass sees of an object.
func (w *ruleWorld) show(r *record, kind schema.GroupVersionKind, projection object.Projection) *object.Object {
	if w.engine.config.Whole {
		projection.Fields = fields.All()
	}
	return r.project(kind, projection)
}

func noCluster(name string) error {
	return &world.UnavailableError{Err: fmt.Errorf("there is no cluster called %q", name)}
}

// serving gives a cluster and its kind, or the reason to wait for them.
func (w *ruleWorld) serving(cluster string, gvk schema.GroupVersionKind) (*Server, *kind, error) {
	server := w.engine.Server(cluster)
	if server == nil {
		return nil, nil, noCluster(cluster)
	}
	k, err := server.kind(gvk)
	if err != nil {
		return nil, nil, &world.UnavailableError{Err: err}
	}
	return server, k, nil
}

func (w *ruleWorld) Resource(_ context.Context, cluster string, gvk schema.GroupVersionKind) (object.Resource, error) {
	_, k, err := w.serving(cluster, gvk)
	if err != nil {
		return object.Resource{}, err
	}
	return k.Resource, nil
}

func (w *ruleWorld) Schema(_ context.Context, cluster string, gvk schema.GroupVersionKind) (*openapi.Schema, error) {
	_, k, err := w.serving(cluster, gvk)
	if err != nil {
		return nil, err
	}
	return k.schema, nil
}

func (w *ruleWorld) ClusterNamespaces(_ context.Context, cluster string) (string, error) {
	namespaces, ok := w.engine.config.Clusters[cluster]
	if !ok {
		return "", noCluster(cluster)
	}
	return namespaces, nil
}

func (w *ruleWorld) Parent(_ context.Context, ref object.Ref) (*object.Object, error) {
	if !w.runner.Watches(ref) {
		return nil, nil
	}
	return w.show(w.engine.Server("").find(ref), ref.Kind, w.parents), nil
}

func (w *ruleWorld) Namespace(_ context.Context, name string) (*object.Object, error) {
	if namespace := w.engine.Server("").namespace(name); namespace != nil {
		return namespace.Object, nil
	}
	return nil, nil
}

func (w *ruleWorld) Find(_ context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error) {
	server, _, err := w.serving(query.Cluster, query.Kind)
	if err != nil {
		return nil, err
	}
	key, projection := lookupKey{lookup, query.Cluster}, pass.LookupProjection(lookup)
	if w.reading[key] = append(w.reading[key], query); w.readers[key] == nil {
		w.readers[key] = cache.NewTracker[object.Ref]()
	}
	var found []*object.Object
	for stored := range server.index.candidates(query) {
		// Without a body, a query judges all but fields, which spares decoding most objects.
		if !query.Matches(stored.WithoutBody(), server.namespaceLabels) {
			continue
		}
		if o := w.show(stored, query.Kind, projection); query.Matches(o, server.namespaceLabels) {
			found = append(found, o)
		}
	}
	return sorted(found), nil
}

func (w *ruleWorld) Marked(_ context.Context, parent object.Ref) ([]*object.Object, []world.UnsyncedScope) {
	var found []*object.Object
	for _, place := range w.engine.places[w.rule.Name] {
		for r := range w.engine.Server(place.Cluster).index[markedFor(place.Kind.GroupKind(), parent)] {
			if o := w.marked(place, r); o != nil {
				found = append(found, o)
			}
		}
	}
	return sorted(found), nil
}

func sorted(objects []*object.Object) []*object.Object {
	slices.SortStableFunc(objects, func(a, b *object.Object) int { return a.Compare(b.Ref) })
	return objects
}

func (w *ruleWorld) Get(_ context.Context, ref object.Ref, _ world.Identity, subresource string) (*object.Object, error) {
	server, k, err := w.serving(ref.Cluster, ref.Kind)
	if err != nil {
		return nil, err
	}
	r := server.find(ref)
	switch {
	case r == nil:
		return nil, nil
	case subresource == "", subresource == statusField && k.HasStatus:
		return r.project(ref.Kind, object.Whole()), nil
	case subresource == scaleSubresource && k.replicas != nil:
		return object.FromValue(ref.Cluster, k.scale(r))
	}
	return nil, nil
}

func (w *ruleWorld) Prepare(_ context.Context, place world.ChildScope, _ string) error {
	if _, _, err := w.serving(place.Cluster, place.Kind); err != nil {
		return err
	}
	if places := w.engine.places; !slices.Contains(places[w.rule.Name], place) {
		places[w.rule.Name] = append(places[w.rule.Name], place)
	}
	return nil
}

// write makes one write, and gives its answer with a projection.
func (w *ruleWorld) write(ref object.Ref, projection object.Projection, do func(*Server) (*record, error)) (*object.Object, error) {
	server, _, err := w.serving(ref.Cluster, ref.Kind)
	if err != nil {
		return nil, err
	}
	r, err := do(server)
	return w.show(r, ref.Kind, projection), err
}

func (w *ruleWorld) Apply(_ context.Context, request world.Apply) (*object.Object, error) {
	projection := object.Projection{Fields: request.Reads, Managers: object.OwnManagers}
	return w.write(request.Ref, projection, func(s *Server) (*record, error) { return s.apply(request) })
}

func (w *ruleWorld) Patch(_ context.Context, request world.Patch) (*object.Object, error) {
	to := writeTo(request.Target)
	to.manager, to.subresource = request.Manager, request.Subresource
	return w.write(to.ref, object.Whole(), func(s *Server) (*record, error) { return s.patch(to, request.Body) })
}

func (w *ruleWorld) Delete(_ context.Context, target *object.Object, evict bool) (*object.Object, error) {
	return w.write(target.Ref, object.Whole(), func(s *Server) (*record, error) { return s.delete(writeTo(target), evict) })
}

func writeTo(target *object.Object) write {
	return write{ref: target.Ref, uid: target.UID, resourceVersion: target.ResourceVersion}
}

// Event stores the Event, since a rule may watch Events. One about a cluster-scoped object lies outside every test.
func (w *ruleWorld) Event(_ context.Context, on *object.Object, event world.Event) error {
	server := w.engine.Server("")
	if namespace := server.namespace(on.Namespace); event.Own && on.Kind.Kind == "Event" || namespace == nil || !namespace.Deleting.IsZero() {
		return nil
	}
	ref := object.Ref{Kind: namespaceKind.GroupVersion().WithKind("Event"), Namespace: on.Namespace, Name: fmt.Sprintf("%s.%x", on.Name, server.revision)}
	involved := map[string]any{"apiVersion": on.Kind.GroupVersion().String(), "kind": on.Kind.Kind, "namespace": on.Namespace, "name": on.Name, "uid": on.UID}
	return server.Create(ref, map[string]any{
		"involvedObject": involved, "type": event.Type, "reason": event.Reason, "message": event.Message,
		"count": 1, "firstTimestamp": server.timestamp(), "lastTimestamp": server.timestamp(),
	}, marks.ChildManager(instance))
}

func (w *ruleWorld) Send(ctx context.Context, request world.Request) (world.Response, error) {
	return w.engine.config.Send(ctx, request)
}
