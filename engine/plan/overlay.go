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

// overlay holds what a plan supposes, and the API server does not know yet. It does not change during a dry run.
type overlay struct {
	// objects holds the new and changed objects of Options.With, whole, by unversioned reference.
	objects map[object.Ref]*object.Object
	// byKind holds the same objects, in the order of their files.
	byKind map[schema.GroupKind][]*object.Object
	// kinds holds the kinds whose CRD a rule's define creates or changes.
	kinds map[schema.GroupVersionKind]openapi.Kind
}

func newOverlay() *overlay {
	return &overlay{
		objects: map[object.Ref]*object.Object{},
		byKind:  map[schema.GroupKind][]*object.Object{},
		kinds:   map[schema.GroupVersionKind]openapi.Kind{},
	}
}

func (o *overlay) add(supposed *object.Object) {
	o.objects[supposed.Unversioned()] = supposed
	o.byKind[supposed.Kind.GroupKind()] = append(o.byKind[supposed.Kind.GroupKind()], supposed)
}

// bearsOn reports whether the overlay changes an object, its kind or its namespace.
func (o *overlay) bearsOn(ref object.Ref) bool {
	_, redefined := o.kinds[ref.Kind]
	return ref.Cluster == "" && (redefined || o.objects[ref.Unversioned()] != nil || o.namespace(ref.Namespace) != nil)
}

func (o *overlay) namespace(name string) *object.Object {
	return o.objects[object.Ref{Kind: namespaceKind.WithVersion(""), Name: name}]
}

// overlayReader shows a rule the cluster with an overlay on top.
type overlayReader struct {
	world.Reader
	*overlay
	rule *rules.Rule
}

// Resource implements world.Reader.
func (r overlayReader) Resource(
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
func (r overlayReader) Schema(
	ctx context.Context, cluster string, kind schema.GroupVersionKind,
) (*openapi.Schema, error) {
	if defined, found := r.kinds[kind]; found && cluster == "" {
		return defined.Schema, nil
	}
	return r.Reader.Schema(ctx, cluster, kind)
}

// Parent implements world.Reader.
func (r overlayReader) Parent(ctx context.Context, ref object.Ref) (*object.Object, error) {
	if supposed := r.objects[ref.Unversioned()]; supposed != nil {
		return project(supposed, ref.Kind, pass.ParentProjection(r.rule))
	}
	return r.Reader.Parent(ctx, ref)
}

// Namespace implements world.Reader.
func (r overlayReader) Namespace(ctx context.Context, name string) (*object.Object, error) {
	if supposed := r.namespace(name); supposed != nil {
		return supposed, nil
	}
	return r.Reader.Namespace(ctx, name)
}

// Get implements world.Reader.
func (r overlayReader) Get(
	ctx context.Context, ref object.Ref, as world.Identity, subresource string,
) (*object.Object, error) {
	if supposed := r.objects[ref.Unversioned()]; supposed != nil && subresource == "" {
		return project(supposed, ref.Kind, object.Whole())
	}
	return r.Reader.Get(ctx, ref, as, subresource)
}

// Find implements world.Reader.
func (r overlayReader) Find(ctx context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error) {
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
func (r overlayReader) matching(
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
