// Package cache keeps a cluster's objects in memory, and notifies subscribers of their changes. It does the job of
// client-go's shared informers.
//
// A Cache runs one informer for each combination of resource, namespace, name and selectors that its subscriptions
// need, or one for several where that is cheaper (sharing.go). An informer lists and then watches into a store. It
// differs from client-go's in three ways:
//
//   - It decodes only the fields that its subscribers read, and lists again when a new subscriber needs more.
//   - It can drop the Body of an object that no subscriber cares about, and fetch it on demand (bodies.go).
//   - It overlays the engine's own writes on the store until the watch delivers them (overlay.go), so a read never
//     returns a state from before the engine's last write.
//
// A Tracker maps a changed object back to the readers that looked it up.
package cache

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
)

// Cache shares informers among subscriptions, for one cluster and one identity. It is safe for concurrent use.
type Cache struct {
	// Quota, if it is set before the first subscription, limits the memory of the informers.
	Quota *Quota

	ctx     context.Context
	cancel  context.CancelFunc
	client  *kube.Client
	cluster string
	log     *slog.Logger
	running sync.WaitGroup
	// handOverMu is held by the one caller that may hold the deliveryMu of several informers.
	handOverMu sync.Mutex

	mu        sync.Mutex
	informers map[schema.GroupKind]map[scope]*informer
	// demands holds the subscriptions by the scope that they ask for before any Filter.
	demands map[scope]*demand
	// unstarted holds the subscriptions that were made since the last Start.
	unstarted []*Subscription
}

// scope is what one informer lists and watches. An empty namespace, name or selector matches everything.
type scope struct {
	resource                     object.Resource
	namespace, name              string
	labelSelector, fieldSelector string
}

// covers reports whether an object of this name can be in the scope. It does not check the selectors.
func (s scope) covers(k key) bool {
	return (s.namespace == "" || s.namespace == k.namespace) && (s.name == "" || s.name == k.name)
}

// New returns an empty cache. The cluster's name goes into the Ref of every object. Watches stop when the context is
// cancelled, or on Close.
func New(ctx context.Context, client *kube.Client, cluster string, log *slog.Logger) *Cache {
	ctx, cancel := context.WithCancel(ctx)
	return &Cache{
		ctx:       ctx,
		cancel:    cancel,
		client:    client,
		cluster:   cluster,
		log:       log,
		informers: map[schema.GroupKind]map[scope]*informer{},
		demands:   map[scope]*demand{},
	}
}

// Close stops every watch, and waits until no handler is running.
func (c *Cache) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
}

// Subscribe registers a subscription. It sends no request until Start, so that subscriptions which are made together
// share one list. A subscription with a Filter has no informers until then, and may only be closed.
func (c *Cache) Subscribe(request Request, handler Handler) *Subscription {
	s := &Subscription{cache: c, request: request, handler: handler, outdated: wakeup.New()}
	s.stateChanged.Store(new(make(chan struct{})))
	namespaces := []string{""}
	if request.Namespaces != nil && request.Resource.Namespaced && !slices.Contains(request.Namespaces, "") {
		namespaces = sets.List(sets.New(request.Namespaces...))
	}
	// A CRD can gain or lose its status subresource, and that must not start a second watch.
	resource := request.Resource
	resource.HasStatus = false

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, namespace := range namespaces {
		sc := scope{resource: resource, namespace: namespace, name: request.Name, labelSelector: request.LabelSelector}
		s.scopes = append(s.scopes, sc)
	}
	c.addDemand(s)
	if request.Filter.IsEmpty() {
		c.bind(s)
	}
	c.unstarted = append(c.unstarted, s)
	return s
}

// bind connects a subscription to the informers that are to serve it. The caller holds c.mu.
func (c *Cache) bind(s *Subscription) {
	for _, sc := range c.plannedScopes(s) {
		s.subscribers = append(s.subscribers, &subscriber{subscription: s, informer: c.acquire(sc)})
	}
	s.filtered = !s.isServedBy(s.scopes)
}

// acquire takes a reference to the informer of a scope, which it creates if necessary. The caller holds c.mu.
func (c *Cache) acquire(sc scope) *informer {
	kind := sc.resource.Kind.GroupKind()
	if c.informers[kind] == nil {
		c.informers[kind] = map[scope]*informer{}
	}
	inf := c.informers[kind][sc]
	if inf == nil {
		inf = newInformer(c, sc)
		inf.store.quota = c.Quota
		inf.store.fieldSelector = parseFieldSelector(sc.fieldSelector)
		c.informers[kind][sc] = inf
	}
	inf.references++
	return inf
}

// release removes a subscription from its informers, and stops those that no other subscription uses.
func (c *Cache) release(s *Subscription) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unstarted = slices.DeleteFunc(c.unstarted, func(other *Subscription) bool { return other == s })
	c.removeDemand(s)
	c.signalOutdated(s)
	for _, sub := range s.subscribers {
		inf := sub.informer
		inf.removeSubscriber(sub)
		inf.references--
		if inf.references > 0 {
			continue
		}
		inf.cancel()
		kind := inf.resource.Kind.GroupKind()
		delete(c.informers[kind], inf.scope)
		if len(c.informers[kind]) == 0 {
			delete(c.informers, kind)
		}
	}
}

// Start starts the informers that new subscriptions need, and adds new subscriptions to those that already run.
// It does not wait for them to sync: see Subscription.Wait.
func (c *Cache) Start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	added := map[*informer][]*subscriber{}
	for _, s := range c.unstarted {
		if !s.request.Filter.IsEmpty() {
			c.bind(s)
		}
		for _, sub := range s.subscribers {
			added[sub.informer] = append(added[sub.informer], sub)
		}
	}
	c.signalOutdated(c.unstarted...)
	c.unstarted = nil
	if c.ctx.Err() != nil {
		return
	}
	for inf, subscribers := range added {
		if first := inf.addSubscribers(subscribers); first {
			c.running.Go(inf.run)
		} else {
			c.running.Go(inf.syncNewSubscribers)
		}
	}
}

// retryOutages ends the backoff of the informers that have found the API server down.
func (c *Cache) retryOutages() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, informers := range c.informers {
		for _, inf := range informers {
			inf.mu.Lock()
			if isOutage(inf.failure) {
				inf.retryNowLocked()
			}
			inf.mu.Unlock()
		}
	}
}

// Sizes returns the number of cached objects of each resource, by names such as "deployments.apps".
func (c *Cache) Sizes() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	sizes := map[string]int{}
	for _, informers := range c.informers {
		for _, inf := range informers {
			inf.mu.Lock()
			sizes[inf.resourceName()] += len(inf.store.visibleObjects())
			inf.mu.Unlock()
		}
	}
	return sizes
}

// Watches returns the number of informers, each of which has one watch.
func (c *Cache) Watches() (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, informers := range c.informers {
		count += len(informers)
	}
	return count
}

// RecordWrite makes a write visible to reads at once, without waiting for its watch event. It takes the server's
// response in JSON, and retains it. The response to a GET works too, but that to a dry run must not be recorded.
// A response that is not an object of the kind, such as a Status or a Scale, is ignored.
//
// To save the caller from decoding the response again, it returns the object if the cache's own projection covers
// needs. Otherwise it returns nil.
func (c *Cache) RecordWrite(kind schema.GroupVersionKind, data []byte, needs object.Projection) *object.Object {
	// Any informer of the kind will do, since it only supplies the projection to decode with.
	var inf *informer
	c.mu.Lock()
	for _, inf = range c.informers[kind.GroupKind()] {
		break
	}
	c.mu.Unlock()
	if inf == nil {
		return nil
	}
	if r := inf.recordResponse(kind, data); r != nil && r.projection.Covers(needs) {
		return r.Object
	}
	return nil
}

// RecordDelete hides a deleted object from reads at once, without waiting for its watch event. The object must be
// gone, not merely terminating.
func (c *Cache) RecordDelete(o *object.Object) {
	c.updateStores(o, func(s *store) { s.recordDelete(o) })
}

// updateStores calls update, under the informer's lock, on each store that could hold the object.
func (c *Cache) updateStores(o *object.Object, update func(*store)) {
	var covering []*informer
	c.mu.Lock()
	for _, inf := range c.informers[o.Kind.GroupKind()] {
		if inf.covers(keyOf(o)) {
			covering = append(covering, inf)
		}
	}
	c.mu.Unlock()
	for _, inf := range covering {
		inf.mu.Lock()
		// An informer that has not started its first list needs no overlay, because that list will include the write.
		if inf.store.listed() || inf.listing {
			update(inf.store)
		}
		inf.mu.Unlock()
	}
}
