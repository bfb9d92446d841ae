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
)

// feed is one list and watch, its store, and the subscriptions that share them.
//
// Locks are taken in the order feed.delivering, Subscription.calling, Hub.mu,
// feed.mu. Of a subscriber's code only Index.Keys runs under the last two.
type feed struct {
	scope
	hub    *Cache
	ctx    context.Context
	cancel context.CancelFunc
	// references counts members, started or not. Hub.mu guards it.
	references int

	// delivering is held from a change that the watch makes to the store until every handler has seen it.
	delivering sync.Mutex

	mu    sync.Mutex
	store *store
	// members holds those that are started, and audience those that have joined. Both are replaced, never changed.
	members, audience []*member
	started           bool
	// keepAll says that readers ask for so many Bodies that all are held.
	keepAll bool
	// failure is why the list or watch does not work. watched says that a watch has once been opened.
	failure error
	watched bool
	// next is how the next attempt begins, and interrupt ends the current one.
	next      beginning
	interrupt context.CancelFunc
	// listing says that a list is under way, and lists counts those that were stored.
	listing bool
	lists   int
}

// member is the place of a subscription in a feed. feed.mu guards its flags.
type member struct {
	subscription *Subscription
	feed         *feed
	// listedFor says that a list has been made with this member's needs in mind.
	listedFor bool
	// joined says that it may read and gets events, and synced that it has had the Initial ones.
	joined, synced bool
}

func newFeed(h *Cache, sc scope) *feed {
	selector, err := labels.Parse(sc.labelSelector)
	if err != nil {
		// The server refuses the list with the same complaint.
		selector = labels.Nothing()
	}
	ctx, cancel := context.WithCancel(h.ctx)
	return &feed{scope: sc, hub: h, ctx: ctx, cancel: cancel, store: newStore(h.cluster, sc.resource, selector), next: listNewest}
}

func (f *feed) resourceName() string {
	return schema.GroupResource{Group: f.resource.Kind.Group, Resource: f.resource.Plural}.String()
}

// enrol adds members, and reports whether they are the first.
func (f *feed) enrol(members []*member) (first bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members = slices.Concat(f.members, members)
	first, f.started = !f.started, true
	return first
}

func (f *feed) leave(m *member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	without := func(members []*member) []*member {
		return slices.DeleteFunc(slices.Clone(members), func(other *member) bool { return other == m })
	}
	f.members, f.audience = without(f.members), without(f.audience)
	m.joined = false
	name := m.subscription.request.Index.Name
	if name != "" && !slices.ContainsFunc(f.members, func(other *member) bool { return other.subscription.request.Index.Name == name }) {
		f.store.index.DropIndexer(name)
	}
}

func (f *feed) currentMembers() []*member {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.members
}

// keeps reports whether any member wants an object's Body held.
func (f *feed) keeps(o *object.Object) bool {
	f.mu.Lock()
	members, all := f.members, f.keepAll
	f.mu.Unlock()
	return all || slices.ContainsFunc(members, func(m *member) bool { return m.keeps(o) })
}

func (m *member) keeps(o *object.Object) bool {
	keep := m.subscription.request.Keep
	return keep == nil || keep(o)
}

// change applies what the watch has told to the store, and delivers the events that follow.
func (f *feed) change(apply func(*store) []Event) {
	f.delivering.Lock()
	defer f.delivering.Unlock()
	f.mu.Lock()
	events, audience := apply(f.store), f.audience
	f.mu.Unlock()
	for _, event := range events {
		for _, m := range audience {
			m.subscription.deliver(event)
		}
	}
}

// admit syncs the new members whose needs the store meets, and has a list made for the others.
func (f *feed) admit() {
	f.delivering.Lock()
	defer f.delivering.Unlock()
	stored := sync.OnceValue(func() []*object.Object {
		f.mu.Lock()
		objects := f.store.stored()
		f.mu.Unlock()
		return sortByKey(objects)
	})
	// All join before any is told, as a handler may read from another of them.
	for _, m := range slices.DeleteFunc(slices.Clone(f.currentMembers()), func(m *member) bool { return !f.join(m, stored) }) {
		for _, o := range stored() {
			m.subscription.deliver(Event{New: o, Initial: true})
		}
		f.mu.Lock()
		m.synced = true
		f.mu.Unlock()
	}
	f.report()
}

// join reports whether a member has just joined.
func (f *feed) join(m *member, stored func() []*object.Object) bool {
	f.mu.Lock()
	waiting := !m.joined && f.store.version != ""
	covered, listedFor := f.store.projection.Covers(m.subscription.request.Projection), m.listedFor
	f.mu.Unlock()
	if !waiting {
		return false
	}
	var kept []*object.Object
	if covered && !listedFor {
		kept = slices.DeleteFunc(slices.Clone(stored()), func(o *object.Object) bool { return !m.keeps(o) })
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	// A list that is under way may bring fewer fields than are stored, and ends in another admit.
	if m.subscription.closed.Load() || f.listing {
		return false
	}
	if !covered || slices.ContainsFunc(kept, func(o *object.Object) bool { return o.Body == nil }) {
		f.wantList()
		return false
	}
	for _, o := range kept {
		f.store.keep(keyOf(o))
	}
	m.joined = true
	f.audience = append(slices.Clip(f.audience), m)
	return true
}

// wantList has the objects listed again, for their Bodies. The caller holds f.mu.
func (f *feed) wantList() {
	f.next = max(f.next, listSame)
	if f.interrupt != nil && !f.listing {
		f.interrupt()
	}
}

// health gives a member's part of Subscription.Err.
func (f *feed) health(m *member) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure == nil && (!m.synced || !f.watched) {
		return ErrNotSynced
	}
	return f.failure
}

// readable gives the reason why a member may not trust the store, or nil. Its
// handler may read from the first Initial event on.
func (f *feed) readable(m *member) error {
	if m.subscription.closed.Load() || f.ctx.Err() != nil {
		return ErrClosed
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure == nil && !m.joined {
		return ErrNotSynced
	}
	return f.failure
}

// fail records why the list or watch does not work.
func (f *feed) fail(err error) {
	f.mu.Lock()
	news := !sameHealth(f.failure, err)
	f.failure = err
	f.mu.Unlock()
	if news {
		f.hub.log.Debug("watch failed", "cluster", f.hub.cluster, "namespace", f.namespace, "error", err)
		f.report()
	}
}

// works records that the watch does.
func (f *feed) works() {
	f.mu.Lock()
	news := f.failure != nil || !f.watched
	f.failure, f.watched = nil, true
	f.mu.Unlock()
	if news {
		f.report()
	}
}

func (f *feed) report() {
	for _, m := range f.currentMembers() {
		m.subscription.report()
	}
}

// explain turns the 404 of a resource into an error that nobody mistakes for a missing object.
func (f *feed) explain(err error) error {
	if !apierrors.IsNotFound(err) {
		return err
	}
	return &kube.NotServedError{Kind: f.resource.Kind}
}

// sameHealth reports whether two states are of one kind. Their texts may differ at each retry.
func sameHealth(a, b error) bool {
	var notServed *kube.NotServedError
	return (a == nil) == (b == nil) && apierrors.ReasonForError(a) == apierrors.ReasonForError(b) &&
		errors.As(a, &notServed) == errors.As(b, &notServed)
}
