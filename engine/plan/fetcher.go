package plan

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
)

// maxGets is the number of GET requests for one kind beyond which a LIST is assumed to be cheaper.
const maxGets = 32

// childFetcher reads the objects that dry runs apply, so that a plan can show their diffs. It starts with a GET for
// each object, and switches to an informer for a kind once there are many.
type childFetcher struct {
	pool *clusters.Pool
	// cache is separate from that of the rules, whose informers would have to list again to hold whole objects.
	cache *cache.Cache

	mu    sync.Mutex
	kinds map[fetchKey]*fetchState
}

// fetchKey keeps two needs apart. An update needs the whole child, while a creation only needs to know whether any
// object, child or not, has the name.
type fetchKey struct {
	kind   schema.GroupVersionKind
	update bool
}

type fetchState struct {
	// gets holds the namespace of each GET since the last informer was started.
	gets []string
	// informers is keyed by namespace, where "" stands for all namespaces.
	informers map[string]*cache.Subscription
}

func newChildFetcher(ctx context.Context, pool *clusters.Pool) *childFetcher {
	return &childFetcher{pool: pool, cache: cache.New(ctx, pool.Client, "", pool.Log), kinds: map[fetchKey]*fetchState{}}
}

// fetchWith returns the Fetch for one dry run, which sends its GET requests through a reader.
func (f *childFetcher) fetchWith(reader world.Reader) impact.Fetch {
	return func(ctx context.Context, request world.Apply, _ *object.Object) (*object.Object, error) {
		ref := request.Ref
		update := request.UID != ""
		resource, err := reader.Resource(ctx, ref.Cluster, ref.Kind)
		if err != nil {
			return nil, err
		}
		// A GET is still needed if the user has no permission to list, or if the object is about to be adopted and
		// so lacks the label by which the informer selects children.
		if informer := f.informerFor(ref, resource, update); informer != nil && informer.Wait(ctx) == nil {
			o, err := informer.Get(ctx, ref.Namespace, ref.Name)
			if err == nil && (o != nil || !update) {
				return o, nil
			}
		}
		return reader.Get(ctx, ref, world.AsRule, "")
	}
}

// informerFor returns the informer that covers an object, or nil if the object is to be read with a GET.
func (f *childFetcher) informerFor(ref object.Ref, resource object.Resource, update bool) *cache.Subscription {
	if ref.Cluster != "" || !f.pool.Inside(ref) {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	key := fetchKey{kind: ref.Kind, update: update}
	if f.kinds[key] == nil {
		f.kinds[key] = &fetchState{informers: map[string]*cache.Subscription{}}
	}
	state := f.kinds[key]
	if informer := cmp.Or(state.informers[ref.Namespace], state.informers[""]); informer != nil {
		return informer
	}
	state.gets = append(state.gets, ref.Namespace)
	if len(state.gets) < maxGets {
		return nil
	}

	// If all the reads were in one namespace, listing that namespace is enough.
	request := cache.Request{Resource: resource, Namespaces: f.pool.Namespaces}
	namespace := ""
	if resource.Namespaced && len(slices.Compact(state.gets)) == 1 {
		namespace = ref.Namespace
		request.Namespaces = []string{namespace}
	}
	if update {
		request.LabelSelector = marks.InstanceLabel + "=" + f.pool.Instance
		request.Projection = object.Whole()
	}
	state.gets = nil
	state.informers[namespace] = f.cache.Subscribe(request, cache.Handler{})
	f.cache.Start()
	return state.informers[namespace]
}
