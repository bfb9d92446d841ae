// Package cache keeps caches of a cluster's objects, and tells of their changes.
//
// A Hub runs one feed, which is a list followed by a watch, for each resource,
// namespace, name and label selector that its subscriptions need. A feed decodes
// only the fields that they read, into a store. The store has indexes, and lays
// the engine's own writes over what the watch has told so far. A Tracker maps a
// change back to those who looked the object up.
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
)

// Cache shares watches among subscriptions, within one cluster and identity. It is safe for concurrent use.
type Cache struct {
	ctx     context.Context
	cancel  context.CancelFunc
	client  *kube.Client
	cluster string
	log     *slog.Logger
	running sync.WaitGroup

	mu    sync.Mutex
	feeds map[schema.GroupKind]map[scope]*feed
	// unstarted holds the members that Start has not seen.
	unstarted []*member
}

// scope is what one watch covers. An empty part does not narrow it.
type scope struct {
	resource                       object.Resource
	namespace, name, labelSelector string
}

func (s scope) covers(k key) bool {
	return (s.namespace == "" || s.namespace == k.namespace) && (s.name == "" || s.name == k.name)
}

// New gives a hub whose objects name the cluster. Its watches end with the context, or with Close.
func New(ctx context.Context, client *kube.Client, cluster string, log *slog.Logger) *Cache {
	ctx, cancel := context.WithCancel(ctx)
	return &Cache{ctx: ctx, cancel: cancel, client: client, cluster: cluster, log: log, feeds: map[schema.GroupKind]map[scope]*feed{}}
}

// Close ends every watch, and returns when no handler runs any more.
func (h *Cache) Close() {
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	h.running.Wait()
}

// Subscribe registers a need, and starts nothing: see Start.
func (h *Cache) Subscribe(request Request, handler Handler) *Subscription {
	s := &Subscription{hub: h, request: request, handler: handler, members: map[string]*member{}}
	namespaces := []string{""}
	if request.Namespaces != nil && request.Resource.Namespaced && !slices.Contains(request.Namespaces, "") {
		namespaces = sets.List(sets.New(request.Namespaces...))
	}
	// Whether a kind has a status subresource may change, and makes no other watch.
	resource := request.Resource
	resource.HasStatus = false

	h.mu.Lock()
	defer h.mu.Unlock()
	for _, namespace := range namespaces {
		m := &member{subscription: s, feed: h.acquire(scope{resource, namespace, request.Name, request.LabelSelector})}
		s.members[namespace], s.ordered = m, append(s.ordered, m)
	}
	h.unstarted = append(h.unstarted, s.ordered...)
	return s
}

func (h *Cache) acquire(sc scope) *feed {
	kind := sc.resource.Kind.GroupKind()
	if h.feeds[kind] == nil {
		h.feeds[kind] = map[scope]*feed{}
	}
	f := h.feeds[kind][sc]
	if f == nil {
		f = newFeed(h, sc)
		h.feeds[kind][sc] = f
	}
	f.references++
	return f
}

// release takes a subscription off its feeds, and ends those that it was the last on.
func (h *Cache) release(s *Subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unstarted = slices.DeleteFunc(h.unstarted, func(m *member) bool { return m.subscription == s })
	for _, m := range s.ordered {
		f := m.feed
		f.leave(m)
		if f.references--; f.references > 0 {
			continue
		}
		f.cancel()
		kind := f.resource.Kind.GroupKind()
		if delete(h.feeds[kind], f.scope); len(h.feeds[kind]) == 0 {
			delete(h.feeds, kind)
		}
	}
}

// Start starts, or widens, the watches that the subscriptions so far need. It does not wait for them.
func (h *Cache) Start() {
	h.mu.Lock()
	defer h.mu.Unlock()
	joining := map[*feed][]*member{}
	for _, m := range h.unstarted {
		joining[m.feed] = append(joining[m.feed], m)
	}
	h.unstarted = nil
	if h.ctx.Err() != nil {
		return
	}
	for f, members := range joining {
		if first := f.enrol(members); first {
			h.running.Go(f.run)
		} else {
			h.running.Go(f.admit)
		}
	}
}

// Sizes gives the number of cached objects of each resource, named as in "deployments.apps".
func (h *Cache) Sizes() map[string]int {
	h.mu.Lock()
	defer h.mu.Unlock()
	sizes := map[string]int{}
	for _, feeds := range h.feeds {
		for _, f := range feeds {
			f.mu.Lock()
			sizes[f.resourceName()] += len(f.store.shown())
			f.mu.Unlock()
		}
	}
	return sizes
}

// Watches gives the number of watches.
func (h *Cache) Watches() (count int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, feeds := range h.feeds {
		count += len(feeds)
	}
	return count
}

// RecordWrite makes reads follow a write at once, given the server's answer in JSON, which it keeps.
// The answer to a GET serves too, but not that to a dry run. One that is no object of the resource is ignored.
// It gives the object if what it has decoded holds all that the caller needs, and otherwise nil.
func (h *Cache) RecordWrite(kind schema.GroupVersionKind, response []byte, needs object.Projection) *object.Object {
	var some *feed
	h.mu.Lock()
	for _, some = range h.feeds[kind.GroupKind()] {
		break
	}
	h.mu.Unlock()
	if some == nil {
		return nil
	}
	a := some.parseAnswer(kind, response)
	if h.learn(a); a == nil || !a.projection.Covers(needs) {
		return nil
	}
	return a.Object
}

func (h *Cache) learn(a *answer) {
	switch {
	case a == nil:
	case a.deleted():
		h.RecordDelete(a.Object)
	default:
		h.amend(a.Object, func(s *store) { s.learn(a) })
	}
}

// RecordDelete makes reads follow a deletion at once. The object must be gone, and not just terminating.
func (h *Cache) RecordDelete(o *object.Object) {
	h.amend(o, func(s *store) { s.bury(o) })
}

// amend changes each store that covers an object.
func (h *Cache) amend(o *object.Object, change func(*store)) {
	var covering []*feed
	h.mu.Lock()
	for _, f := range h.feeds[o.Kind.GroupKind()] {
		if f.covers(keyOf(o)) {
			covering = append(covering, f)
		}
	}
	h.mu.Unlock()
	for _, f := range covering {
		f.mu.Lock()
		// A first list that has not begun will hold the write.
		if f.store.version != "" || f.listing {
			change(f.store)
		}
		f.mu.Unlock()
	}
}
