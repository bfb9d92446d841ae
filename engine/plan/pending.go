package plan

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/route"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

var namespaceKind = schema.GroupKind{Kind: "Namespace"}

// pendingWrites holds the objects and kinds that a plan takes as applied, and that the API server does not have yet.
// It does not change during a dry run.
type pendingWrites struct {
	// objects holds the new and changed objects of Options.With, whole, by unversioned reference.
	objects map[object.Ref]*object.Object
	// byKind holds the same objects, in the order of their files.
	byKind map[schema.GroupKind][]*object.Object
	// kinds holds the kinds whose CRD a rule's define creates or changes.
	kinds map[schema.GroupVersionKind]openapi.Kind
}

func newPendingWrites() *pendingWrites {
	return &pendingWrites{
		objects: map[object.Ref]*object.Object{},
		byKind:  map[schema.GroupKind][]*object.Object{},
		kinds:   map[schema.GroupVersionKind]openapi.Kind{},
	}
}

// put adds an object, or replaces an earlier state of it.
func (w *pendingWrites) put(assumed *object.Object) {
	ref, kind := assumed.Unversioned(), assumed.Kind.GroupKind()
	if earlier := w.objects[ref]; earlier != nil {
		w.byKind[kind] = slices.DeleteFunc(w.byKind[kind], func(other *object.Object) bool { return other == earlier })
	}
	w.objects[ref] = assumed
	w.byKind[kind] = append(w.byKind[kind], assumed)
}

// affects reports whether a pending write changes an object, its kind or its namespace.
func (w *pendingWrites) affects(ref object.Ref) bool {
	_, redefined := w.kinds[ref.Kind]
	return ref.Cluster == "" && (redefined || w.objects[ref.Unversioned()] != nil || w.namespace(ref.Namespace) != nil)
}

func (w *pendingWrites) namespace(name string) *object.Object {
	return w.objects[object.Ref{Kind: namespaceKind.WithVersion(""), Name: name}]
}

// pendingReader shows a rule the cluster as it would be after some pending writes.
type pendingReader struct {
	world.Reader
	*pendingWrites
	rule *rules.Rule
}

// Resource implements world.Reader.
func (r pendingReader) Resource(
	ctx context.Context, cluster string, kind schema.GroupVersionKind,
) (object.Resource, error) {
	if defined, found := r.kinds[kind]; found && cluster == "" && r.byKind[kind.GroupKind()] != nil {
		return resourceOf(kind, defined.Info), nil
	}
	return r.Reader.Resource(ctx, cluster, kind)
}

func resourceOf(kind schema.GroupVersionKind, info openapi.Info) object.Resource {
	return object.Resource{Kind: kind, Plural: info.Plural, Namespaced: info.Namespaced, HasStatus: info.HasStatus}
}

// Schema implements world.Reader.
func (r pendingReader) Schema(
	ctx context.Context, cluster string, kind schema.GroupVersionKind,
) (*openapi.Schema, error) {
	if defined, found := r.kinds[kind]; found && cluster == "" {
		return defined.Schema, nil
	}
	return r.Reader.Schema(ctx, cluster, kind)
}

// Parent implements world.Reader.
func (r pendingReader) Parent(ctx context.Context, ref object.Ref) (*object.Object, error) {
	if assumed := r.objects[ref.Unversioned()]; assumed != nil {
		return project(assumed, ref.Kind, pass.ParentProjection(r.rule))
	}
	return r.Reader.Parent(ctx, ref)
}

// Namespace implements world.Reader.
func (r pendingReader) Namespace(ctx context.Context, name string) (*object.Object, error) {
	if assumed := r.namespace(name); assumed != nil {
		return assumed, nil
	}
	return r.Reader.Namespace(ctx, name)
}

// Get implements world.Reader.
func (r pendingReader) Get(
	ctx context.Context, ref object.Ref, as world.Identity, subresource string,
) (*object.Object, error) {
	if assumed := r.objects[ref.Unversioned()]; assumed != nil && subresource == "" {
		return project(assumed, ref.Kind, object.Whole())
	}
	return r.Reader.Get(ctx, ref, as, subresource)
}

// Find implements world.Reader.
func (r pendingReader) Find(ctx context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error) {
	if query.Cluster != "" {
		return r.Reader.Find(ctx, lookup, query)
	}
	// The cache knows only the stored labels of namespaces.
	wider := query
	if r.byKind[namespaceKind] != nil {
		wider.NamespaceSelector = nil
	}
	stored, err := r.Reader.Find(ctx, lookup, wider)
	if err != nil {
		return nil, err
	}
	stored = slices.DeleteFunc(stored, func(o *object.Object) bool { return r.objects[o.Unversioned()] != nil })
	found, err := r.matching(ctx, query, append(stored, r.byKind[query.Kind.GroupKind()]...))
	for i, o := range found {
		if err == nil && r.objects[o.Unversioned()] != nil {
			found[i], err = project(o, query.Kind, pass.LookupProjection(lookup))
		}
	}
	if err != nil {
		return nil, err
	}
	return found, nil
}

// matching returns, sorted, those of some objects that a query selects.
func (r pendingReader) matching(
	ctx context.Context, query object.Query, objects []*object.Object,
) (_ []*object.Object, err error) {
	labelsOf := func(name string) labels.Labels {
		namespace, readErr := r.Namespace(ctx, name)
		if readErr != nil {
			err = readErr
		}
		return route.LabelsOf(namespace)
	}
	objects = slices.DeleteFunc(objects, func(o *object.Object) bool { return !query.Matches(o, labelsOf) })
	slices.SortFunc(objects, func(a, b *object.Object) int { return a.Compare(b.Ref) })
	return objects, err
}

// project returns a whole object as a cache would hold it, in one version of its kind.
func project(whole *object.Object, kind schema.GroupVersionKind, p object.Projection) (*object.Object, error) {
	data, err := json.Marshal(merge.Stored(whole))
	if err != nil {
		return nil, err
	}
	projected, err := object.Decode("", kind, data, p)
	if err != nil {
		return nil, err
	}
	o := *whole
	o.Kind, o.Body = kind, projected.Body
	return &o, nil
}
