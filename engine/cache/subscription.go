package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
)

var (
	// ErrNotSynced is returned until a subscription's first list has been delivered to its handler.
	ErrNotSynced = errors.New("the watch has not synced yet")
	// ErrClosed is returned after a subscription or its Cache has been closed.
	ErrClosed = errors.New("the watch is closed")
)

// Request describes the objects that a subscription needs.
type Request struct {
	Resource object.Resource
	// Namespaces lists the namespaces to watch, and nil means all. It is ignored for a cluster-scoped resource.
	Namespaces []string
	// Name and LabelSelector filter on the server, so an object that stops matching the selector appears deleted.
	Name, LabelSelector string
	// Filter describes the objects that the subscriber needs, where others do no harm. It excludes Name and
	// LabelSelector.
	Filter Filter
	// Brief says that the subscription will soon be closed, so that it is not worth sharing its watch.
	Brief bool
	// Projection names the fields that the subscriber reads. Objects may have more, for other subscribers.
	Projection object.Projection
	// Keep selects the objects whose Body must stay cached, and nil selects all. Other objects still have a Body in
	// watch events and in the results of Get and Find, but may lack it elsewhere. Keep must be safe for concurrent use,
	// and may be called with an object that has no Body.
	Keep func(*object.Object) bool
	// Evictable exempts large Bodies from Keep: they stay cached only within a budget. It suits a subscriber that
	// reads its objects one at a time, with Get.
	Evictable bool
	// Index is the optional custom index that Subscription.Indexed reads.
	Index index.Indexer
}

// Handler receives a subscription's notifications, one call at a time. Each function may be nil.
//
// Calls block the watch, so they should be quick. They may read from any subscription with Get, Indexed and Each, but
// must not Close their own.
type Handler struct {
	// Changed receives an Initial event for each existing object, and then every change in order.
	Changed func(Event)
	// Failed receives each new kind of list or watch failure, and nil on recovery. A missing permission is a
	// *kube.DeniedError, and a resource that the server does not serve is a *kube.NotServedError.
	Failed func(error)
	// Interrupted is called when a watch has ended before its time. The API server ends the watches of a custom
	// resource when its CRD changes.
	Interrupted func()
}

// Event is one change to an object. Old is nil for an addition, and New is nil for a deletion.
//
// An object that no subscriber keeps may lack its Body in three places: in an Initial event, as the Old of an update,
// and as the Old of a deletion that the watch missed and a list revealed.
type Event struct {
	Old, New *object.Object
	// Initial is true if the object already existed when the subscription synced.
	Initial  bool
	Position object.Position
}

// Redefined reports whether the object has not been written, and only reads differently because its CRD has changed.
func (e Event) Redefined() bool {
	return e.Old != nil && e.New != nil && e.Old.ResourceVersion == e.New.ResourceVersion
}

// Subscription is one consumer's handle on the shared informers of a resource. It is safe for concurrent use.
type Subscription struct {
	cache   *Cache
	request Request
	handler Handler
	// scopes has one element for each watched namespace, sorted by namespace, or a single one for all namespaces.
	scopes []scope
	// subscribers has one element for each of scopes, in the same order, or one for each of the Filter's names.
	subscribers []*subscriber
	// filtered is true unless the informers are those of scopes.
	filtered bool
	// outdated is signalled when other informers would serve the subscription better.
	outdated wakeup.Signal

	closed atomic.Bool
	// stateChanged is closed and replaced when the health changes, a list completes or the subscription closes.
	stateChanged atomic.Pointer[chan struct{}]
	// handlerMu is held during each call of the handler. It also guards lastReported.
	handlerMu sync.Mutex
	// lastReported is the last value that was passed to Handler.Failed.
	lastReported error
}

// Err returns nil if the subscription has synced and all its watches work. Otherwise it returns ErrClosed, the failure
// of a watch, or ErrNotSynced, in that order of precedence.
func (s *Subscription) Err() (err error) {
	if s.closed.Load() || s.cache.ctx.Err() != nil {
		return ErrClosed
	}
	for _, sub := range s.subscribers {
		switch health := sub.health(); {
		case errors.Is(health, ErrNotSynced):
			err = health
		case health != nil:
			return health
		}
	}
	return err
}

// Wait blocks until the handler has received all Initial events, like WaitForCacheSync. It returns early with the
// error if a list or a watch fails.
func (s *Subscription) Wait(ctx context.Context) error {
	return s.waitUntil(ctx, func() (bool, error) {
		err := s.Err()
		return !errors.Is(err, ErrNotSynced), err
	})
}

// waitUntil calls check after each change of state until it is done, and then returns its error. check must be done
// once the Cache is closed.
func (s *Subscription) waitUntil(ctx context.Context, check func() (done bool, err error)) error {
	for {
		changed := *s.stateChanged.Load()
		if done, err := check(); done {
			return err
		}
		select {
		case <-changed:
		case <-s.cache.ctx.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Retry makes the subscription's failing watches try again now, without sitting out their backoff.
func (s *Subscription) Retry() {
	for _, sub := range s.subscribers {
		sub.informer.mu.Lock()
		sub.informer.retryNowLocked()
		sub.informer.mu.Unlock()
	}
}

// Close ends the subscription. Its handler is not called after Close returns.
func (s *Subscription) Close() {
	s.handlerMu.Lock()
	alreadyClosed := s.closed.Swap(true)
	s.handlerMu.Unlock()
	if !alreadyClosed {
		s.cache.release(s)
		s.wakeWaiters()
	}
}

func (s *Subscription) deliver(event Event) {
	if s.handler.Changed == nil {
		return
	}
	s.handlerMu.Lock()
	defer s.handlerMu.Unlock()
	if !s.closed.Load() {
		s.handler.Changed(event)
	}
}

func (s *Subscription) reportInterruption() {
	s.handlerMu.Lock()
	defer s.handlerMu.Unlock()
	if s.handler.Interrupted != nil && !s.closed.Load() {
		s.handler.Interrupted()
	}
}

// reportHealth calls Handler.Failed if the subscription's health has changed, and wakes the callers of waitUntil.
func (s *Subscription) reportHealth() {
	defer s.wakeWaiters()
	s.handlerMu.Lock()
	defer s.handlerMu.Unlock()
	err := s.Err()
	if errors.Is(err, ErrNotSynced) || errors.Is(err, ErrClosed) || sameHealth(err, s.lastReported) {
		return
	}
	s.lastReported = err
	if s.handler.Failed != nil {
		s.handler.Failed(err)
	}
}

// wakeWaiters wakes every caller of waitUntil, like sync.Cond.Broadcast.
func (s *Subscription) wakeWaiters() {
	close(*s.stateChanged.Swap(new(make(chan struct{}))))
}
