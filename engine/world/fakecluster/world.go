package fakecluster

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/route"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// ruleWorld is the world.World of one revision of a rule. It returns only the fields that its real watches would cache,
// and grants every permission to every identity.
type ruleWorld struct {
	engine     *Engine
	supervisor *supervisor
	rule       *rules.Rule
	runner     *runner.Runner
	parents    object.Projection
	router     route.Router
	// routed holds the parents that the router has enqueued since the last flush.
	routed []object.Ref
	// parent and queries describe the work item that is running: its object, and its look-ups so far.
	parent  object.Ref
	queries route.Queries
}

func newWorld(s *supervisor, rule *rules.Rule, options runner.Options) *ruleWorld {
	w := &ruleWorld{
		engine:     s.engine,
		supervisor: s,
		rule:       rule,
		runner:     runner.New(rule, s.engine.signer, options),
		parents:    pass.ParentProjection(rule),
	}
	w.router = route.Router{
		Runner:  w.runner,
		Lookups: route.NewLookupTracker(),
		Enqueue: func(parent object.Ref, _ bool) { w.routed = append(w.routed, parent) },
		Now:     s.engine.Now,
	}
	return w
}

// begin starts the work item of one parent.
func (w *ruleWorld) begin(ref object.Ref) { w.parent, w.queries = ref, route.Queries{} }

// end finishes the work item. After a pass, the parent depends only on the look-ups that it has just made.
func (w *ruleWorld) end(passed bool) {
	if passed {
		w.router.Lookups.Replace(w.parent, w.queries)
	}
}

// view returns the fields of an object that a pass would see.
func (w *ruleWorld) view(r *record, kind schema.GroupVersionKind, projection object.Projection) *object.Object {
	if w.engine.config.Whole {
		projection.Fields = fields.All()
	}
	return r.project(kind, projection)
}

func noCluster(name string) error {
	return &world.UnavailableError{Err: fmt.Errorf("there is no cluster called %q", name)}
}

// serving returns a cluster's server and one of its kinds. If either is missing, the error makes the pass wait.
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

// KindStays is always true, because a rule test cannot delete a CRD.
func (*ruleWorld) KindStays(context.Context, string, schema.GroupVersionKind) bool { return true }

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
	return w.view(w.engine.Server("").find(ref), ref.Kind, w.parents), nil
}

func (w *ruleWorld) Namespace(_ context.Context, name string) (*object.Object, error) {
	return w.engine.Server("").namespace(name).metadata(), nil
}

func (w *ruleWorld) Find(_ context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error) {
	server, _, err := w.serving(query.Cluster, query.Kind)
	if err != nil {
		return nil, err
	}
	key := route.LookupKey{Lookup: lookup, Cluster: query.Cluster}
	w.router.Lookups.Add(w.parent, key, query)
	w.queries[key] = append(w.queries[key], query)
	projection := pass.LookupProjection(lookup)
	var found []*object.Object
	for stored := range server.candidates(query) {
		// Matching the metadata first avoids decoding most objects. Only field filters need the rest.
		if !query.Matches(stored.WithoutBody(), server.namespaceLabels) {
			continue
		}
		if o := w.view(stored, query.Kind, projection); query.Matches(o, server.namespaceLabels) {
			found = append(found, o)
		}
	}
	return sorted(found), nil
}

func (w *ruleWorld) Marked(_ context.Context, parent object.Ref) ([]*object.Object, []world.UnsyncedScope) {
	var found []*object.Object
	byParent := index.Indexer{Name: "parents", Keys: route.ParentKeys}
	for _, scope := range w.supervisor.childScopes {
		records := w.engine.Server(scope.Cluster).index(scope.Kind.GroupKind())
		records.ByKey(byParent, route.ParentKey(parent), func(r *record) {
			if o := w.childView(scope, r); o != nil {
				found = append(found, o)
			}
		})
	}
	return sorted(found), nil
}

func sorted(objects []*object.Object) []*object.Object {
	slices.SortStableFunc(objects, func(a, b *object.Object) int { return a.Compare(b.Ref) })
	return objects
}

func (w *ruleWorld) Get(
	_ context.Context, ref object.Ref, _ world.Identity, subresource string,
) (*object.Object, error) {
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

func (w *ruleWorld) Prepare(_ context.Context, scope world.ChildScope, _ string) error {
	if _, _, err := w.serving(scope.Cluster, scope.Kind); err != nil {
		return err
	}
	if !slices.Contains(w.supervisor.childScopes, scope) {
		w.supervisor.childScopes = append(w.supervisor.childScopes, scope)
	}
	return nil
}

// write runs one write against an object's server, and returns the result with a projection.
func (w *ruleWorld) write(
	ref object.Ref, projection object.Projection, do func(*Server) (*record, error),
) (*object.Object, error) {
	server, _, err := w.serving(ref.Cluster, ref.Kind)
	if err != nil {
		return nil, err
	}
	r, err := do(server)
	return w.view(r, ref.Kind, projection), err
}

func (w *ruleWorld) Apply(_ context.Context, request world.Apply) (*object.Object, error) {
	projection := object.Projection{Fields: request.Reads, Managers: object.OwnManagers}
	return w.write(request.Ref, projection, func(s *Server) (*record, error) { return s.apply(request) })
}

func (w *ruleWorld) Patch(_ context.Context, request world.Patch) (*object.Object, error) {
	to := writeTo(request.Target)
	to.manager, to.subresource, to.dryRun = request.Manager, request.Subresource, request.DryRun
	return w.write(to.ref, object.Whole(), func(s *Server) (*record, error) { return s.patch(to, request.Body) })
}

func (w *ruleWorld) Delete(_ context.Context, target *object.Object, evict bool) (*object.Object, error) {
	return w.write(target.Ref, object.Whole(), func(s *Server) (*record, error) {
		return s.delete(writeTo(target), evict)
	})
}

func writeTo(target *object.Object) write {
	return write{ref: target.Ref, uid: target.UID, resourceVersion: target.ResourceVersion}
}

// Event stores the Event as an object, because a rule may watch Events. One about a cluster-scoped object is dropped:
// it would go to the default namespace, which no test sees.
func (w *ruleWorld) Event(_ context.Context, on *object.Object, event world.Event) error {
	server := w.engine.Server("")
	namespace := server.namespace(on.Namespace)
	warnsAboutEvent := event.Own && on.Kind.Kind == "Event"
	if warnsAboutEvent || namespace == nil || !namespace.Deleting.IsZero() {
		return nil
	}
	ref := object.Ref{
		Kind:      namespaceKind.GroupVersion().WithKind("Event"),
		Namespace: on.Namespace,
		Name:      fmt.Sprintf("%s.%x", on.Name, server.revision),
	}
	return server.Create(ref, map[string]any{
		"involvedObject": map[string]any{
			"apiVersion": on.Kind.GroupVersion().String(),
			"kind":       on.Kind.Kind,
			"namespace":  on.Namespace,
			"name":       on.Name,
			"uid":        on.UID,
		},
		"type":           event.Type,
		"reason":         event.Reason,
		"message":        event.Message,
		"count":          1,
		"firstTimestamp": server.timestamp(),
		"lastTimestamp":  server.timestamp(),
	}, marks.ChildManager(instance))
}

func (w *ruleWorld) Send(ctx context.Context, request world.Request) (world.Response, error) {
	return w.engine.authorizer.Send(ctx, request)
}

// Parents lists the objects that the rule's watch selects.
func (w *ruleWorld) Parents(context.Context) (refs []object.Ref, _ error) {
	server := w.engine.Server("")
	for _, r := range server.everything() {
		ref := w.runner.Key(r.Ref)
		if w.runner.Watches(ref) && w.runner.Source(w.view(r, ref.Kind, w.parents), server.namespaceLabels) != nil {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}
