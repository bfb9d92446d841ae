package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

// Client is the world.World of one turn of one object.
type Client struct {
	world *RuleCache
	ref   object.Ref
	// Stopping, once closed, refuses all that a pass could leave to the next leader.
	Stopping <-chan struct{}
	queries  map[*lookup][]object.Query
	stalled  atomic.Bool
}

// ClientFor begins a turn. Only a world that has a driver remembers its look-ups.
func (w *RuleCache) ClientFor(ref object.Ref) *Client { return &Client{world: w, ref: ref} }

// End ends the turn. After a whole pass, only the look-ups of this turn count.
func (s *Client) End(passed bool) {
	if !passed {
		return
	}
	w := s.world
	if len(w.rule.Related) > 0 {
		for _, l := range w.allLookups() {
			l.readers.Replace(s.ref, s.queries[l])
		}
	}
	if !s.stalled.Load() {
		w.mu.Lock()
		delete(w.stalled, s.ref)
		w.mu.Unlock()
	}
}

// stall notes that the object waits for the world, and gives the error as a pass knows it.
func (s *Client) stall(err error) error {
	_, unavailable := errors.AsType[*world.UnavailableError](err)
	_, unreachable := errors.AsType[*kube.UnreachableError](err)
	_, unserved := errors.AsType[*kube.NotServedError](err)
	_, denied := errors.AsType[*kube.DeniedError](err)
	if (unavailable || unreachable || unserved || denied) && !s.stalled.Swap(true) && s.world.driver.Load() != nil {
		s.world.mu.Lock()
		s.world.stalled[s.ref] = true
		s.world.mu.Unlock()
	}
	if !unavailable && (unreachable || unserved) {
		return &world.UnavailableError{Err: err}
	}
	return err
}

func (w *RuleCache) checkInside(ref object.Ref) error {
	if !w.clusters.Inside(ref) {
		return fmt.Errorf("namespace %s is outside the instance's --namespaces", cmp.Or(ref.Namespace, ref.Name))
	}
	return nil
}

// Resource implements world.Reader.
func (s *Client) Resource(ctx context.Context, cluster string, kind schema.GroupVersionKind) (object.Resource, error) {
	_, resource, err := s.locate(ctx, cluster, kind, world.AsRule)
	return resource, err
}

func (s *Client) locate(ctx context.Context, cluster string, kind schema.GroupVersionKind, as world.Identity) (*clusters.Connection, object.Resource, error) {
	link, err := s.world.link(ctx, cluster, as)
	if err != nil {
		return nil, object.Resource{}, s.stall(err)
	}
	resource, err := link.Client.Resource(ctx, kind)
	if err != nil && !errors.Is(err, context.Canceled) {
		if cluster != "" {
			err = fmt.Errorf("cluster %q: %w", cluster, err)
		}
		err = s.stall(&world.UnavailableError{Err: err})
	}
	return link, resource, err
}

// Schema implements world.Reader. Built-in kinds cost no request.
func (s *Client) Schema(ctx context.Context, cluster string, kind schema.GroupVersionKind) (*openapi.Schema, error) {
	if known, _, ok := openapi.Builtin(kind); ok {
		return known, nil
	}
	link, err := s.world.link(ctx, cluster, world.AsEngine)
	if err != nil {
		return nil, s.stall(err)
	}
	known, err := link.Client.Schema(ctx, kind)
	return known, s.stall(err)
}

// ClusterNamespaces implements world.Reader.
func (s *Client) ClusterNamespaces(ctx context.Context, cluster string) (string, error) {
	secret, err := s.world.clusters.KubeconfigSecret(ctx, cluster)
	if err != nil {
		return "", s.stall(err)
	}
	return secret.Annotations.Get(marks.Namespaces), nil
}

// Parent implements world.Reader.
func (s *Client) Parent(ctx context.Context, ref object.Ref) (*object.Object, error) {
	l := s.world.parents[ref.Kind.GroupKind()]
	if l == nil {
		return nil, nil
	}
	subscription, err := l.ready(ctx)
	if err != nil {
		return nil, s.stall(err)
	}
	o, err := subscription.Get(ctx, ref.Namespace, ref.Name)
	if _, outside := errors.AsType[*cache.OutsideError](err); outside {
		return nil, nil
	}
	return o, s.stall(l.explain(err))
}

// Namespace implements world.Reader.
func (s *Client) Namespace(ctx context.Context, name string) (*object.Object, error) {
	if l := s.world.namespaces; l != nil {
		subscription, err := l.ready(ctx)
		if err != nil {
			return nil, s.stall(err)
		}
		if o, err := subscription.Get(ctx, "", name); o != nil || err != nil {
			return o, s.stall(l.explain(err))
		}
	}
	return s.get(ctx, object.Ref{Kind: namespaceKind, Name: name}, world.AsRule, "", false)
}

// Find implements world.Reader.
func (s *Client) Find(ctx context.Context, spec *rules.Lookup, query object.Query) ([]*object.Object, error) {
	w := s.world
	for _, namespace := range query.Namespaces {
		if err := w.checkInside(object.Ref{Cluster: query.Cluster, Namespace: namespace}); err != nil {
			return nil, err
		}
	}
	l := w.lookup(spec, query.Cluster)
	if w.driver.Load() != nil {
		l.readers.Add(s.ref, query)
		if s.queries == nil {
			s.queries = map[*lookup][]object.Query{}
		}
		s.queries[l] = append(s.queries[l], query)
	}
	subscription, err := l.ready(ctx)
	if err == nil && query.NamespaceSelector != nil {
		_, err = l.namespaces.ready(ctx)
	}
	if err != nil {
		return nil, s.stall(err)
	}
	found, err := s.search(ctx, l, subscription, query)
	if _, outside := errors.AsType[*cache.OutsideError](err); outside {
		return nil, err
	} else if err != nil {
		return nil, s.stall(l.explain(err))
	}
	return slices.DeleteFunc(found, func(o *object.Object) bool { return !w.clusters.Visible(o.Ref) }), nil
}

// search runs a query. A namespace that the cache cannot show must not read as one that is not selected.
func (s *Client) search(ctx context.Context, l *lookup, subscription *cache.Subscription, query object.Query) ([]*object.Object, error) {
	var failure error
	found, err := subscription.Find(ctx, query, func(name string) labels.Labels {
		namespaces, err := l.namespaces.state()
		var namespace *object.Object
		if err == nil {
			namespace, err = namespaces.Get(ctx, "", name)
		}
		failure = cmp.Or(failure, err)
		return labelsOf(namespace)
	})
	return found, cmp.Or(err, failure)
}

// Get implements world.Reader.
func (s *Client) Get(ctx context.Context, ref object.Ref, as world.Identity, subresource string) (*object.Object, error) {
	if err := s.world.checkInside(ref); err != nil {
		return nil, err
	}
	return s.get(ctx, ref, as, subresource, true)
}

// get reads an object. needed says that a refusal makes the rule Forbidden.
func (s *Client) get(ctx context.Context, ref object.Ref, as world.Identity, subresource string, needed bool) (*object.Object, error) {
	response, err := s.do(ctx, call{ref: ref, as: as, optional: !needed, Request: kube.Request{Subresource: subresource}})
	if cache.IsMissingObject(err, ref.Name) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if subresource == "scale" {
		return object.Decode(ref.Cluster, schema.GroupVersionKind{}, response, object.Whole())
	}
	return s.learn(ctx, ref, response, object.Whole())
}
