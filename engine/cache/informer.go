package cache

import (
	"context"
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
)

// informer is one list and watch, the store that they fill, and the subscribers that share it.
//
// Locks are taken in this order: Cache.handOverMu, informer.deliveryMu, Subscription.handlerMu, Cache.mu, informer.mu.
// The only subscriber code that runs under the last two is Indexer.Keys.
type informer struct {
	scope
	cache  *Cache
	ctx    context.Context
	cancel context.CancelFunc
	// retryNow cuts a backoff short.
	retryNow wakeup.Signal
	// evictedReads holds a token for each read of an evicted Body that is in flight.
	evictedReads chan struct{}
	// references counts the subscribers, including those that are not started yet. Cache.mu guards it.
	references int

	// deliveryMu is held from the moment that a list or a watch event changes the store until every handler has seen
	// the change. A new subscriber therefore neither misses an event nor gets one twice.
	deliveryMu sync.Mutex

	mu    sync.Mutex
	store *store
	// subscribers holds the started subscribers, and active those of them that receive events. Both slices are
	// copied on write, so they can be iterated without the lock.
	subscribers, active []*subscriber
	started             bool
	// keepAll is set once readers have requested so many Bodies that it is cheaper to cache them all.
	keepAll bool
	// failure is why the list or the watch is failing, or nil.
	failure error
	// wasInterrupted is true from the early end of a watch until the cluster is known not to be behind the store.
	// hadOutage is true from a failure that may have hidden a restore until the next list.
	wasInterrupted, hadOutage bool
	// hasWatched is true once a watch has been opened successfully.
	hasWatched bool
	// nextStart is how the next listWatch will start, and interrupt cancels the current one.
	nextStart startMode
	interrupt context.CancelFunc
	// listing is true while a list is in flight, and completedLists counts the lists that have reached the store.
	listing        bool
	completedLists int
	// changed, delivered and relisted are as in object.Progress.
	changed, delivered, relisted string
}

// subscriber connects a Subscription to one of its informers. informer.mu guards its flags.
type subscriber struct {
	subscription *Subscription
	informer     *informer
	// listedFor is true once a list has completed that took this subscriber's Projection and Keep into account.
	listedFor bool
	// active is true while the subscriber may read the store and receives events.
	active bool
	// synced is true once it has received all its Initial events.
	synced bool
}

func newInformer(c *Cache, sc scope) *informer {
	selector, err := labels.Parse(sc.labelSelector)
	if err != nil {
		// The server will reject the list for the same reason, and that error is reported.
		selector = labels.Nothing()
	}
	ctx, cancel := context.WithCancel(c.ctx)
	return &informer{
		scope:     sc,
		cache:     c,
		ctx:       ctx,
		cancel:    cancel,
		store:     newStore(c.cluster, sc.resource, selector),
		retryNow:  wakeup.New(),
		nextStart: listLatest,

		evictedReads: make(chan struct{}, maxEvictedReads),
	}
}

func (inf *informer) resourceName() string {
	return schema.GroupResource{Group: inf.resource.Kind.Group, Resource: inf.resource.Plural}.String()
}

// addSubscribers reports whether these are the first subscribers, in which case the caller must run the informer.
func (inf *informer) addSubscribers(subscribers []*subscriber) (first bool) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.subscribers = slices.Concat(inf.subscribers, subscribers)
	inf.retryNowLocked()
	first = !inf.started
	inf.started = true
	return first
}

// removeSubscriber stops a subscriber's events, and frees its custom index unless another subscriber shares it.
func (inf *informer) removeSubscriber(sub *subscriber) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	isSub := func(other *subscriber) bool { return other == sub }
	inf.subscribers = slices.DeleteFunc(slices.Clone(inf.subscribers), isSub)
	inf.active = slices.DeleteFunc(slices.Clone(inf.active), isSub)
	sub.active = false

	name := sub.subscription.request.Index.Name
	sharesIndex := func(other *subscriber) bool { return other.subscription.request.Index.Name == name }
	if name != "" && !slices.ContainsFunc(inf.subscribers, sharesIndex) {
		inf.store.index.DropIndexer(name)
	}
}

func (inf *informer) currentSubscribers() []*subscriber {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	return inf.subscribers
}

// updateAndNotify applies a list or a watch event to the store, and delivers the resulting events to the handlers.
// update runs under inf.mu.
func (inf *informer) updateAndNotify(update func(*store) []Event) {
	inf.deliveryMu.Lock()
	defer inf.deliveryMu.Unlock()
	inf.mu.Lock()
	position, lists := object.Position{Namespace: inf.namespace, After: inf.store.version}, inf.completedLists
	events := update(inf.store)
	position.Version = inf.store.version
	inf.noteChange(position, len(events) > 0, inf.completedLists != lists)
	active := inf.active
	inf.mu.Unlock()
	for _, event := range events {
		event.Position = position
		for _, sub := range active {
			sub.subscription.deliver(event)
		}
	}
	inf.mu.Lock()
	inf.delivered = position.Version
	inf.mu.Unlock()
}

// syncNewSubscribers activates the new subscribers for which the store has enough data, and sends them their Initial
// events. For the others it requests a list, after which it is called again.
func (inf *informer) syncNewSubscribers() {
	inf.deliveryMu.Lock()
	defer inf.deliveryMu.Unlock()
	stored := sync.OnceValue(func() []*object.Object {
		inf.mu.Lock()
		objects := inf.store.storedObjects()
		inf.mu.Unlock()
		return sortByKey(objects)
	})
	// Activate them all before calling any handler, because one handler may read from another's subscription.
	var activated []*subscriber
	for _, sub := range inf.currentSubscribers() {
		if inf.tryActivate(sub, stored) {
			activated = append(activated, sub)
		}
	}
	for _, sub := range activated {
		for _, o := range stored() {
			sub.subscription.deliver(Event{New: o, Initial: true})
		}
		inf.mu.Lock()
		sub.synced = true
		inf.mu.Unlock()
	}
	inf.reportHealth()
}

// tryActivate activates a waiting subscriber if the store has the fields that it reads and the Bodies that it keeps,
// and otherwise requests a list. It reports whether this call activated the subscriber.
func (inf *informer) tryActivate(sub *subscriber, stored func() []*object.Object) bool {
	inf.mu.Lock()
	waiting := !sub.active && inf.store.listed()
	hasFields := inf.store.projection.Covers(sub.subscription.request.Projection)
	listedFor := sub.listedFor
	inf.mu.Unlock()
	if !waiting {
		return false
	}
	// Request.Keep is the subscriber's code, so it must run without the lock.
	var kept []*object.Object
	if hasFields && !listedFor {
		kept = slices.DeleteFunc(slices.Clone(stored()), func(o *object.Object) bool { return !sub.keeps(o) })
	}

	inf.mu.Lock()
	defer inf.mu.Unlock()
	// A list in flight may have a narrower projection than the store. The subscriber is tried again when it ends.
	if sub.subscription.closed.Load() || inf.listing {
		return false
	}
	if sub.subscription.request.Evictable {
		kept = slices.DeleteFunc(kept, func(o *object.Object) bool { return inf.store.isEvictable(keyOf(o)) })
	}
	if !hasFields || slices.ContainsFunc(kept, func(o *object.Object) bool { return o.Body == nil }) {
		inf.requestRelist()
		return false
	}
	for _, o := range kept {
		inf.store.markKept(keyOf(o))
	}
	sub.active = true
	inf.active = append(slices.Clip(inf.active), sub)
	return true
}

// requestRelist schedules a list that fetches more fields or Bodies. It interrupts a watch, but lets a list in flight
// finish. The caller holds inf.mu.
func (inf *informer) requestRelist() {
	inf.nextStart = max(inf.nextStart, listSameVersion)
	if inf.interrupt != nil && !inf.listing {
		inf.interrupt()
	}
}

// retryNowLocked ends the backoff of an informer that is failing.
func (inf *informer) retryNowLocked() {
	if inf.failure != nil {
		inf.retryNow.Notify()
	}
}

// health returns the informer's failure, ErrNotSynced or nil. Subscription.Err combines it over all informers.
func (sub *subscriber) health() error {
	inf := sub.informer
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if inf.failure == nil && (!sub.synced || !inf.hasWatched) {
		return ErrNotSynced
	}
	return inf.failure
}

// checkReadable returns the reason why the subscriber cannot trust the store, or nil. Unlike health, it succeeds
// during the Initial events, so that a handler can read the cache.
func (sub *subscriber) checkReadable() error {
	inf := sub.informer
	if sub.subscription.closed.Load() || inf.ctx.Err() != nil {
		return ErrClosed
	}
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if inf.failure == nil && !sub.active {
		return ErrNotSynced
	}
	return inf.failure
}

// setFailed records why the list or the watch is failing, and notifies the subscribers if the reason is new.
func (inf *informer) setFailed(err error) {
	inf.mu.Lock()
	changed := !sameHealth(inf.failure, err)
	inf.failure = err
	inf.hadOutage = inf.hadOutage || isOutage(err)
	inf.mu.Unlock()
	if changed {
		inf.cache.log.Debug("watch failed", "cluster", inf.cache.cluster, "namespace", inf.namespace, "error", err)
		inf.reportHealth()
	}
}

// setHealthy records that the watch works, and notifies the subscribers if it did not before.
func (inf *informer) setHealthy() {
	inf.mu.Lock()
	changed := inf.failure != nil || !inf.hasWatched
	inf.failure = nil
	inf.hasWatched = true
	inf.mu.Unlock()
	if changed {
		inf.reportHealth()
	}
}

func (inf *informer) reportHealth() {
	for _, sub := range inf.currentSubscribers() {
		sub.subscription.reportHealth()
	}
}

// translateNotFound turns a 404 for the whole resource, as after its CRD is deleted, into a NotServedError.
func (inf *informer) translateNotFound(err error) error {
	if kube.IsUnknownPath(err) {
		return &kube.NotServedError{Kind: inf.resource.Kind}
	}
	return err
}

// sameHealth reports whether two errors are both nil, or are the same kind of failure. It does not compare messages,
// which may differ on every retry.
func sameHealth(a, b error) bool {
	var notServed *kube.NotServedError
	return (a == nil) == (b == nil) &&
		apierrors.ReasonForError(a) == apierrors.ReasonForError(b) &&
		errors.As(a, &notServed) == errors.As(b, &notServed)
}
