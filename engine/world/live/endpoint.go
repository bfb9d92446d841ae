package live

import (
	"context"
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"k8s.io/client-go/dynamic"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
)

// endpoint sends the requests about one object, and keeps the rule's cache in step with their responses.
type endpoint struct {
	client   *Client
	ref      object.Ref
	resource object.Resource
	// conn sends the requests.
	conn *clusters.Connection
	// cache is the one that the rule reads from. It is not conn's if the engine acts for a rule with a service account.
	cache *cache.Cache
	// creates is true if the request is a server-side apply that also needs the permission to create.
	creates bool
	// optional is true if the rule works without the request, so that a 403 does not make it Forbidden.
	optional bool
}

// locate finds the connection and the REST resource for an object.
func (c *Client) locate(ctx context.Context, ref object.Ref, as world.Identity) (endpoint, error) {
	conn, err := c.cache.group.connect(ctx, ref.Cluster)
	if err != nil {
		return endpoint{}, c.noteBlocked(err)
	}
	e := endpoint{client: c, ref: ref, conn: conn, cache: conn.Cache}
	if as == world.AsEngine && ref.Cluster == "" {
		if e.conn, err = c.cache.group.pool.Recorder(); err != nil {
			return endpoint{}, err
		}
	}
	e.resource, err = e.conn.Client.Resource(ctx, ref.Kind)
	if err != nil && !errors.Is(err, context.Canceled) {
		err = c.noteBlocked(&world.UnavailableError{Err: inCluster(ref.Cluster, err)})
	}
	return e, err
}

func (e endpoint) dynamic() dynamic.ResourceInterface {
	return e.conn.Client.DynamicFor(e.resource, e.ref.Namespace)
}

// raw sends a request past the dynamic client, and returns the JSON of the response. Applies and patches use it
// because decoding whole responses costs too much CPU, and deletes because the dynamic client discards the response.
func (e endpoint) raw(ctx context.Context, request kube.Request) ([]byte, error) {
	request.Resource, request.Namespace = e.resource, e.ref.Namespace
	if request.Method != http.MethodPost {
		request.Name = e.ref.Name
	}
	response, err := e.conn.Client.Do(e.client.warnings.Hold(ctx), request)
	return response, e.check(err)
}

// check converts the error of a request to the one that the pass should see, and notes a missing permission.
func (e endpoint) check(err error) error {
	switch {
	case err == nil:
	case kube.IsUnknownPath(err):
		// The resource itself is gone, for example with its CRD. That does not prove that the object was deleted.
		e.conn.Client.Forget(e.ref.Kind)
		err = &kube.NotServedError{Kind: e.ref.Kind}
	case e.ref.Cluster == "" && !e.optional:
		e.client.cache.noteDenial(e.conn, err, e.creates)
	}
	return e.client.noteBlocked(err)
}

// get reads the whole object, or its subresource, from the API server. It returns nil if there is none.
func (e endpoint) get(ctx context.Context, subresource string) (*object.Object, error) {
	var subresources []string
	if subresource != "" {
		subresources = []string{subresource}
	}
	found, err := e.dynamic().Get(ctx, e.ref.Name, metav1.GetOptions{}, subresources...)
	err = e.check(err)
	if kube.IsMissingObject(err, e.ref.Name) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	response, err := found.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if subresource == "scale" {
		// A Scale is an object of another kind, and must stay out of the cache.
		return object.Decode(e.ref.Cluster, schema.GroupVersionKind{}, response, object.Whole())
	}
	return e.recordWrite(response, object.Whole())
}

// getProjected is get for some fields of the object. It returns nil if there is none.
func (e endpoint) getProjected(ctx context.Context, needs object.Projection) (*object.Object, error) {
	response, err := e.raw(ctx, kube.Request{Method: http.MethodGet})
	if kube.IsMissingObject(err, e.ref.Name) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return e.recordWrite(response, needs)
}

// recordWrite makes the cache show a response before its watch event arrives. It returns the response's object,
// with at least the fields that are needed.
func (e endpoint) recordWrite(response []byte, needs object.Projection) (o *object.Object, err error) {
	if o = e.cache.RecordWrite(e.ref.Kind, response, needs); o == nil {
		o, err = object.Decode(e.ref.Cluster, e.ref.Kind, response, needs)
	}
	if outside := e.client.outside.Load(); outside != nil && err == nil {
		outside.update(e.ref, o)
	}
	return o, err
}
