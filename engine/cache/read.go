package cache

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
)

// OutsideError is returned for a read of a namespace or a name that the subscription does not watch.
type OutsideError struct {
	Kind string
	// Part is "namespace" or "name", and Value is the one that was asked for.
	Part, Value string
}

func (e *OutsideError) Error() string {
	return fmt.Sprintf("%s %q is outside what is watched of %s", e.Part, e.Value, e.Kind)
}

// Get returns an object with its Body, or nil if it does not exist or the server has filtered it out. If the cache
// cannot tell, because the watch has not synced, is failing or does not cover the object, Get returns an error.
func (s *Subscription) Get(ctx context.Context, namespace, name string) (*object.Object, error) {
	sub, k, err := s.locate(namespace, name)
	if sub == nil {
		return nil, err
	}
	return sub.get(ctx, k)
}

// Has reports whether an object is cached. The caveats of Indexed apply.
func (s *Subscription) Has(namespace, name string) bool {
	sub, k, _ := s.locate(namespace, name) // What is not watched is not cached.
	if sub == nil {
		return false
	}
	sub.informer.mu.Lock()
	defer sub.informer.mu.Unlock()
	return sub.active && sub.informer.store.get(k) != nil
}

// locate returns the subscriber whose informer can hold an object, and the object's key. The subscriber is nil after an
// error, and for a name that the Filter leaves out.
func (s *Subscription) locate(namespace, name string) (*subscriber, key, error) {
	k := key{name: name}
	if s.request.Resource.Namespaced {
		k.namespace = namespace
	}
	if err := s.checkName(name); err != nil {
		return nil, k, err
	}
	subscribers, err := s.subscribersFor(k.namespace)
	for _, sub := range subscribers {
		if sub.informer.covers(k) {
			return sub, k, nil
		}
	}
	return nil, k, err
}

// Find returns the objects that match a query, with their Bodies, sorted by namespace and name. A query for all
// namespaces searches those of the Request. Like Get, it returns an error rather than an incomplete result.
func (s *Subscription) Find(
	ctx context.Context, query object.Query, namespaceLabels object.NamespaceLabels,
) ([]*object.Object, error) {
	searches, err := s.searches(query)
	if err != nil {
		return nil, err
	}
	var all []*object.Object
	for i := range searches {
		found, err := searches[i].find(ctx, namespaceLabels)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return sortByKey(all), nil
}

// search is the part of a query that one informer answers.
type search struct {
	subscriber *subscriber
	// namespaces replaces the query's own, which are nil. An empty string stands for all namespaces.
	namespaces []string
	query      object.Query
}

// searches splits a query among the subscription's informers.
func (s *Subscription) searches(query object.Query) (searches []search, err error) {
	for _, name := range query.Names {
		if err := s.checkName(name); err != nil {
			return nil, err
		}
	}
	namespaces := query.Namespaces
	query.Namespaces = nil
	query.Cluster, query.Kind = s.cache.cluster, s.request.Resource.Kind
	if namespaces == nil || !s.request.Resource.Namespaced {
		for _, sub := range s.subscribers {
			searches = append(searches, search{subscriber: sub, namespaces: []string{sub.informer.namespace}, query: query})
		}
		return searches, nil
	}
	if len(namespaces) != 1 || namespaces[0] == "" {
		namespaces = sets.List(sets.New(namespaces...).Delete(""))
	}
	if s.watchesAllNamespaces() {
		for _, sub := range s.subscribers {
			searches = append(searches, search{subscriber: sub, namespaces: namespaces, query: query})
		}
		return searches, nil
	}
	for _, namespace := range namespaces {
		subscribers, err := s.subscribersFor(namespace)
		if err != nil {
			return nil, err
		}
		for _, sub := range subscribers {
			searches = append(searches, search{subscriber: sub, namespaces: []string{namespace}, query: query})
		}
	}
	return searches, nil
}

// checkName returns an OutsideError if the subscription watches a single name, and it is not this one.
func (s *Subscription) checkName(name string) error {
	if s.request.Name != "" && name != s.request.Name {
		return &OutsideError{Kind: s.request.Resource.Kind.Kind, Part: "name", Value: name}
	}
	return nil
}

func (s *Subscription) watchesAllNamespaces() bool {
	return len(s.scopes) == 1 && s.scopes[0].namespace == ""
}

// subscribersFor returns the subscribers whose informers cover a namespace, or an OutsideError.
func (s *Subscription) subscribersFor(namespace string) ([]*subscriber, error) {
	if s.watchesAllNamespaces() {
		return s.subscribers, nil
	}
	first, found := slices.BinarySearchFunc(s.subscribers, namespace, func(sub *subscriber, namespace string) int {
		return strings.Compare(sub.informer.namespace, namespace)
	})
	if !found {
		return nil, &OutsideError{Kind: s.request.Resource.Kind.Kind, Part: "namespace", Value: namespace}
	}
	end := first + 1
	for end < len(s.subscribers) && s.subscribers[end].informer.namespace == namespace {
		end++
	}
	return s.subscribers[first:end], nil
}

// matches returns the cached objects that match. Some may lack their Body, and those pass every field filter.
func (s *search) matches(namespaceLabels object.NamespaceLabels) (all []*object.Object, err error) {
	if err := s.subscriber.checkReadable(); err != nil {
		return nil, err
	}
	inf := s.subscriber.informer
	prepared := index.NewSearch(s.query)
	for _, namespace := range s.namespaces {
		var found []*object.Object
		remaining := s.query
		inf.mu.Lock()
		// With both the namespace and the names known, the store needs no index to find the objects.
		if s.query.Names != nil && (namespace != "" || !inf.resource.Namespaced) {
			found = inf.store.getAll(namespace, s.query.Names)
			remaining.Names = nil
		} else {
			remaining = inf.store.index.Candidates(prepared, namespace, func(e *entry) { found = append(found, e.visible) })
		}
		inf.mu.Unlock()
		// Match without the lock, because namespaceLabels reads the cache.
		found = slices.DeleteFunc(found, func(o *object.Object) bool { return !remaining.Matches(o, namespaceLabels) })
		all = append(all, found...)
	}
	return all, nil
}

// Indexed returns the objects for which Request.Index computes the key, sorted by namespace and name.
//
// It returns whatever is cached, even while Err reports a failure, and it never fetches a Body. An object can lack its
// Body if no subscriber keeps it, or just after it was written in another API version. Use Get to load the Body.
func (s *Subscription) Indexed(key string) (found []*object.Object) {
	if s.request.Index.Keys == nil {
		return nil
	}
	s.eachActiveStore(func(st *store) {
		st.index.ByKey(s.request.Index, key, func(e *entry) { found = append(found, e.visible) })
	})
	return sortByKey(found)
}

// Each visits every cached object, in no particular order. The caveats of Indexed apply.
func (s *Subscription) Each(visit func(*object.Object)) {
	var all []*object.Object
	s.eachActiveStore(func(st *store) { all = append(all, st.visibleObjects()...) })
	for _, o := range all {
		visit(o)
	}
}

// eachActiveStore calls read, under the informer's lock, for each store that the subscription may read already.
func (s *Subscription) eachActiveStore(read func(*store)) {
	for _, sub := range s.subscribers {
		sub.informer.mu.Lock()
		if sub.active {
			read(sub.informer.store)
		}
		sub.informer.mu.Unlock()
	}
}
