package tree

import (
	"context"
	"errors"
	"net/url"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache/transcode"
	"windvane.dev/windvane/engine/cache/wire"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

// Cluster is what a Finder reads. Its methods are called from several goroutines.
type Cluster interface {
	Resource(ctx context.Context, kind schema.GroupVersionKind) (object.Resource, error)
	// List returns the selected objects, with at least the fields of the projection.
	List(ctx context.Context, selection Selection, projection object.Projection) ([]*object.Object, error)
}

// Selection is the objects of one list request. An empty Name or LabelSelector selects all.
type Selection struct {
	Scope
	Name, LabelSelector string
}

// Direct is the Cluster that sends a request for each List. It needs no permission but list.
type Direct struct{ *kube.Client }

// List implements Cluster.
func (d Direct) List(ctx context.Context, selection Selection, projection object.Projection) ([]*object.Object, error) {
	plain := wire.Codec{Kind: selection.Resource.Kind, Projection: projection}
	compact := plain
	compact.EnableProtobuf()
	found, err := d.list(ctx, selection, &compact)
	if errors.Is(err, transcode.ErrInexact) {
		return d.list(ctx, selection, &plain)
	}
	return found, err
}

func (d Direct) list(ctx context.Context, selection Selection, codec *wire.Codec) (found []*object.Object, err error) {
	query := url.Values{"labelSelector": {selection.LabelSelector}}
	if selection.Name != "" {
		query.Set("fieldSelector", fields.OneTermEqualSelector("metadata.name", selection.Name).String())
	}
	body, contentType, err := d.Stream(ctx, kube.Request{
		Resource: selection.Resource, Namespace: selection.Namespace, Query: query, Accept: codec.Accept(false),
	})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	_, err = codec.NewDecoder(body, contentType).List(func(o *object.Object) { found = append(found, o) })
	return found, err
}
