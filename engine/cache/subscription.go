package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
)

var (
	// ErrNotSynced is the state of a subscription whose first list has not been delivered.
	ErrNotSynced = errors.New("the watch has not synced yet")
	// ErrClosed is the state of a subscription after Close, its own or its hub's.
	ErrClosed = errors.New("the watch is closed")
)

// Request says what a subscription needs.
type Request struct {
	Resource object.Resource
	// Namespaces is nil for all. A cluster-scoped resource ignores it.
	Namespaces []string
	// Name and LabelSelector filter on the server, so an object that leaves the selector reads as deleted.
	Name, LabelSelector string
	// Projection is the least that objects hold. Other subscriptions may make it more.
	Projection object.Projection
	// Keep says whose Body must be held; nil is all. Others have one in events, in what Get
	// and Find give, and elsewhere while there is room. Keep may be asked about an object with
	// no Body, and from several goroutines.
	Keep func(*object.Object) bool
	// Index serves Indexed, and is optional.
	Index index.Indexer
}

// Handler is told what happens to a subscription, one call at a time. It holds
// up the watch, so it should be quick. It may read from any subscription with Get,
// Indexed and Each, but may not Close its own. Either function may be nil.
type Handler struct {
	// Changed gets each object as Initial, and then every event in order.
	Changed func(Event)
	// Failed gets each new kind of failure, and nil on recovery. A denial is a
	// *kube.DeniedError, and a resource that is gone a *kube.NotServedError.
	Failed func(error)
}

// Event is one change. Old is nil for an addition, and New for a deletion. Of
// an object that nobody Keeps, the Body may be missing in an Initial event, in
// the Old of a modification, and in the Old of a deletion that only a list revealed.
type Event struct {
	Old, New *object.Object
	// Initial says that the object was there when the subscription began.
	Initial bool
}

// Subscription is one user's share of the watches of a resource. It is safe for concurrent use.
type Subscription struct {
	hub     *Cache
	request Request
	handler Handler
	// members is by namespace, where "" is all, and ordered has the same, sorted.
	members map[string]*member
	ordered []*member

	closed  atomic.Bool
	changed signal
	// calling is held during each call of the handler, and guards reported.
	calling  sync.Mutex
	reported error
}

// Err is nil only while the subscription is synced and its watches work.
func (s *Subscription) Err() error {
	if s.closed.Load() || s.hub.ctx.Err() != nil {
		return ErrClosed
	}
	var state error
	for _, m := range s.ordered {
		if state = worse(state, m.feed.health(m)); isFailure(state) {
			break
		}
	}
	return state
}

func worse(known, next error) error {
	if next == nil {
		return known
	}
	return next
}

func isFailure(state error) bool { return state != nil && !errors.Is(state, ErrNotSynced) }

// Wait returns when the subscription is synced and its Initial events are delivered, or with its failure.
func (s *Subscription) Wait(ctx context.Context) error {
	for {
		changed := s.changed.next()
		if err := s.Err(); !errors.Is(err, ErrNotSynced) {
			return err
		}
		select {
		case <-changed:
		case <-s.hub.ctx.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Close ends the subscription. Its handler gets no call after Close returns.
func (s *Subscription) Close() {
	s.calling.Lock()
	again := s.closed.Swap(true)
	s.calling.Unlock()
	if !again {
		s.hub.release(s)
		s.changed.fire()
	}
}

func (s *Subscription) deliver(event Event) {
	if s.handler.Changed == nil {
		return
	}
	s.calling.Lock()
	defer s.calling.Unlock()
	if !s.closed.Load() {
		s.handler.Changed(event)
	}
}

// report tells waiters, and the handler if it is news, of the subscription's health.
func (s *Subscription) report() {
	defer s.changed.fire()
	s.calling.Lock()
	defer s.calling.Unlock()
	state := s.Err()
	if errors.Is(state, ErrNotSynced) || errors.Is(state, ErrClosed) || sameHealth(state, s.reported) {
		return
	}
	if s.reported = state; s.handler.Failed != nil {
		s.handler.Failed(state)
	}
}

// signal wakes those who wait for a change. Its zero value is ready.
type signal struct {
	mu    sync.Mutex
	fired chan struct{}
}

// next gives a channel that the next fire closes.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fired == nil {
		s.fired = make(chan struct{})
	}
	return s.fired
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fired != nil {
		close(s.fired)
		s.fired = nil
	}
}
