package plan

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/live"
)

// manyGets is the number of reads of one kind after which a list is taken to be cheaper.
const manyGets = 32

// shelf fetches the objects of applies: one by one at first, and from a list once there are many.
type shelf struct {
	clusters *live.Clusters
	// hub is not that of the rules, whose watches would have to list again to show more.
	hub *cache.Cache

	mu   sync.Mutex
	rows map[rowKey]*row
}

// rowKey tells the children of a kind, which are needed whole, from the names that are in use.
type rowKey struct {
	kind     schema.GroupVersionKind
	children bool
}

type row struct {
	// missed holds the namespace of each read that no list has covered.
	missed []string
	// lists goes by namespace, where "" is all.
	lists map[string]*cache.Subscription
}

func newShelf(ctx context.Context, clusters *live.Clusters) *shelf {
	return &shelf{clusters: clusters, hub: cache.New(ctx, clusters.Client, "", clusters.Log), rows: map[rowKey]*row{}}
}

func (s *shelf) fetch(reader world.Reader) fetch {
	return func(ctx context.Context, request world.Apply, _ *object.Object) (*object.Object, error) {
		ref, update := request.Ref, request.UID != ""
		resource, err := reader.Resource(ctx, ref.Cluster, ref.Kind)
		if err != nil {
			return nil, err
		}
		// The caller may have no right to list, and an object that is to be adopted is no child yet.
		if list := s.list(ref, resource, update); list != nil && list.Wait(ctx) == nil {
			if o, err := list.Get(ctx, ref.Namespace, ref.Name); err == nil && (o != nil || !update) {
				return o, nil
			}
		}
		return reader.Get(ctx, ref, world.AsRule, "")
	}
}

// list gives the list that covers an object, or nil.
func (s *shelf) list(ref object.Ref, resource object.Resource, children bool) *cache.Subscription {
	if ref.Cluster != "" || !s.clusters.Inside(ref) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := rowKey{ref.Kind, children}
	if s.rows[key] == nil {
		s.rows[key] = &row{lists: map[string]*cache.Subscription{}}
	}
	r := s.rows[key]
	for _, namespace := range [...]string{ref.Namespace, ""} {
		if list := r.lists[namespace]; list != nil {
			return list
		}
	}
	if r.missed = append(r.missed, ref.Namespace); len(r.missed) < manyGets {
		return nil
	}
	request, scope := cache.Request{Resource: resource, Namespaces: s.clusters.Namespaces}, ""
	if len(slices.Compact(r.missed)) == 1 && resource.Namespaced {
		request.Namespaces, scope = []string{ref.Namespace}, ref.Namespace
	}
	if children {
		request.LabelSelector, request.Projection = marks.InstanceLabel+"="+s.clusters.Instance, object.Whole()
	}
	r.missed, r.lists[scope] = nil, s.hub.Subscribe(request, cache.Handler{})
	s.hub.Start()
	return r.lists[scope]
}
