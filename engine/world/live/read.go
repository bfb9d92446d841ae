package live

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/route"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

// Resource implements world.Reader.
func (c *Client) Resource(ctx context.Context, cluster string, kind schema.GroupVersionKind) (object.Resource, error) {
	e, err := c.locate(ctx, object.Ref{Cluster: cluster, Kind: kind}, world.AsRule)
	return e.resource, err
}

// Schema implements world.Reader. The schemas of built-in kinds are compiled in, and cost no request.
func (c *Client) Schema(ctx context.Context, cluster string, kind schema.GroupVersionKind) (*openapi.Schema, error) {
	if builtin, _, ok := openapi.Builtin(kind); ok {
		return builtin, nil
	}
	conn, err := c.cache.group.pool.Connect(ctx, cluster, "")
	if err != nil {
		return nil, c.noteBlocked(err)
	}
	published, err := conn.Client.Schema(ctx, kind)
	return published, c.noteBlocked(err)
}

// KindStays implements world.Reader. A built-in kind costs no request.
func (c *Client) KindStays(ctx context.Context, cluster string, kind schema.GroupVersionKind) bool {
	if _, _, builtin := openapi.Builtin(kind); builtin {
		return true
	}
	conn, err := c.cache.group.pool.Connect(ctx, cluster, "")
	if err != nil {
		return false
	}
	accepts, _ := conn.Client.AcceptsCreates(ctx, kind) // After an error it is not known to stay.
	return accepts
}

// ClusterNamespaces implements world.Reader.
func (c *Client) ClusterNamespaces(ctx context.Context, cluster string) (string, error) {
	c.cache.group.remotes.readsConsent.Store(true)
	secret, err := c.cache.group.pool.KubeconfigSecret(ctx, cluster)
	if err != nil {
		return "", c.noteBlocked(err)
	}
	return secret.Annotations.Get(marks.Namespaces), nil
}

// Parent implements world.Reader. A filtered watch cannot tell whether an object that it lacks is gone, so where that
// matters, Parent asks the API server.
func (c *Client) Parent(ctx context.Context, ref object.Ref) (*object.Object, error) {
	watch := c.cache.parents.byKind[ref.Kind.GroupKind()]
	// The watch may be replaced during the read, by one that is filtered or by one that is not.
	wasFiltered := watch.isFiltered()
	o, err := c.getCached(ctx, watch, ref.Namespace, ref.Name)
	mayExist := o == nil && err == nil && (wasFiltered || watch.isFiltered()) && watch.coversNamespace(ref.Namespace)
	if !mayExist || !c.cache.leavesMarks() {
		return o, err
	}
	ref.Kind = watch.kind
	e, err := c.locate(ctx, ref, world.AsRule)
	if err != nil {
		return nil, err
	}
	outside := c.cache.parents.outsiders[ref.Kind.GroupKind()]
	outside.add(ref)
	c.outside.Store(outside)
	if o, err = e.getProjected(ctx, watch.request.Projection); o == nil && err == nil {
		outside.update(ref, nil)
	}
	return o, err
}

// Namespace implements world.Reader. It asks the API server if the rule does not watch Namespaces, or if the watch
// has not seen this one yet.
func (c *Client) Namespace(ctx context.Context, name string) (*object.Object, error) {
	if cached, err := c.getCached(ctx, c.cache.parents.namespaces, "", name); cached != nil || err != nil {
		return cached, err
	}
	return c.getNamespace(ctx, name)
}

// getCached reads one object from a watch. It returns nil if the watch is nil, or does not cover the object.
func (c *Client) getCached(ctx context.Context, watch *managedWatch, namespace, name string) (*object.Object, error) {
	if watch == nil {
		return nil, nil
	}
	subscription, err := watch.ready(ctx)
	if err != nil {
		return nil, c.noteBlocked(err)
	}
	o, err := subscription.Get(ctx, namespace, name)
	if is[*cache.OutsideError](err) {
		return nil, nil
	}
	return o, c.noteBlocked(watch.unavailable(err))
}

// Find implements world.Reader.
func (c *Client) Find(ctx context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error) {
	for _, namespace := range query.Namespaces {
		if err := c.checkInside(object.Ref{Cluster: query.Cluster, Namespace: namespace}); err != nil {
			return nil, err
		}
	}
	key := route.LookupKey{Lookup: lookup, Cluster: query.Cluster}
	// Without a driver no event is routed, so there is no need to remember the query.
	if c.cache.group.driver.Load() != nil {
		c.cache.lookups.queries.Add(c.parent, key, query)
		if c.queries == nil {
			c.queries = route.Queries{}
		}
		c.queries[key] = append(c.queries[key], query)
	}
	found, err := c.cache.lookups.ensure(key).find(ctx, query)
	if err != nil {
		return nil, c.noteBlocked(err)
	}
	return slices.DeleteFunc(found, func(o *object.Object) bool { return !c.cache.group.pool.Visible(o.Ref) }), nil
}

// Marked implements world.Reader.
func (c *Client) Marked(ctx context.Context, parent object.Ref) ([]*object.Object, []world.UnsyncedScope) {
	marked, unsynced := c.cache.children.marked(ctx, parent)
	for i := range unsynced {
		unsynced[i].Err = c.noteBlocked(unsynced[i].Err)
	}
	return marked, unsynced
}

// Get implements world.Reader.
func (c *Client) Get(
	ctx context.Context, ref object.Ref, as world.Identity, subresource string,
) (*object.Object, error) {
	if err := c.checkInside(ref); err != nil {
		return nil, err
	}
	e, err := c.locate(ctx, ref, as)
	if err != nil {
		return nil, err
	}
	return e.get(ctx, subresource)
}

// getNamespace reads a Namespace from the API server. Rules work without the permission to do so, so a 403 does not
// make the rule Forbidden.
func (c *Client) getNamespace(ctx context.Context, name string) (*object.Object, error) {
	e, err := c.locate(ctx, object.Ref{Kind: namespaceKind, Name: name}, world.AsRule)
	if err != nil {
		return nil, err
	}
	e.optional = true
	return e.get(ctx, "")
}
