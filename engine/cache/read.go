package cache

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
)

// OutsideError is the refusal of a read that a subscription does not cover.
type OutsideError struct {
	Kind string
	// Part is "namespace" or "name", and Value the one that was asked for.
	Part, Value string
}

func (e *OutsideError) Error() string {
	return fmt.Sprintf("%s %q is outside what is watched of %s", e.Part, e.Value, e.Kind)
}

// Get gives an object with its Body, or nil if there is none. What is not known is an error.
func (s *Subscription) Get(ctx context.Context, namespace, name string) (*object.Object, error) {
	if !s.request.Resource.Namespaced {
		namespace = ""
	}
	if err := s.coversName(name); err != nil {
		return nil, err
	}
	m, err := s.memberFor(namespace)
	if err != nil {
		return nil, err
	}
	return m.feed.get(ctx, m, key{namespace, name})
}

// Find gives the objects that match, with their Bodies, sorted by namespace and name. A query for
// all namespaces covers those of the request. What is not known is an error.
func (s *Subscription) Find(ctx context.Context, query object.Query, namespaceLabels object.NamespaceLabels) ([]*object.Object, error) {
	searches, err := s.searches(query)
	if err != nil {
		return nil, err
	}
	var all []*object.Object
	for _, search := range searches {
		found, err := search.member.feed.find(ctx, search, namespaceLabels)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return sortByKey(all), nil
}

// search is the part of a query that one feed answers.
type search struct {
	member *member
	// namespaces are those to look in, where "" is all. The query leaves them out.
	namespaces []string
	query      object.Query
}

func (s *Subscription) searches(query object.Query) ([]search, error) {
	for _, name := range query.Names {
		if err := s.coversName(name); err != nil {
			return nil, err
		}
	}
	namespaces := query.Namespaces
	query.Namespaces, query.Cluster, query.Kind = nil, s.hub.cluster, s.request.Resource.Kind
	var searches []search
	if namespaces == nil || !s.request.Resource.Namespaced {
		for _, m := range s.ordered {
			searches = append(searches, search{m, []string{m.feed.namespace}, query})
		}
		return searches, nil
	}
	if len(namespaces) != 1 || namespaces[0] == "" {
		namespaces = sets.List(sets.New(namespaces...).Delete(""))
	}
	if m := s.members[""]; m != nil {
		return []search{{m, namespaces, query}}, nil
	}
	for _, namespace := range namespaces {
		m, err := s.memberFor(namespace)
		if err != nil {
			return nil, err
		}
		searches = append(searches, search{m, []string{namespace}, query})
	}
	return searches, nil
}

func (s *Subscription) coversName(name string) error {
	if s.request.Name != "" && name != s.request.Name {
		return &OutsideError{s.request.Resource.Kind.Kind, "name", name}
	}
	return nil
}

func (s *Subscription) memberFor(namespace string) (*member, error) {
	for _, covering := range [...]string{"", namespace} {
		if m := s.members[covering]; m != nil {
			return m, nil
		}
	}
	return nil, &OutsideError{s.request.Resource.Kind.Kind, "namespace", namespace}
}

// matches gives what the store shows for a search. Objects may lack their Body.
func (f *feed) matches(search search, namespaceLabels object.NamespaceLabels) ([]*object.Object, error) {
	if err := f.readable(search.member); err != nil {
		return nil, err
	}
	prepared := index.NewSearch(search.query)
	var all []*object.Object
	for _, namespace := range search.namespaces {
		var found []*object.Object
		rest := search.query
		f.mu.Lock()
		if rest.Names != nil && (namespace != "" || !f.resource.Namespaced) {
			found, rest.Names = f.store.named(namespace, rest.Names), nil
		} else {
			rest = f.store.index.Candidates(prepared, namespace, func(e *entry) { found = append(found, e.shown) })
		}
		f.mu.Unlock()
		all = append(all, slices.DeleteFunc(found, func(o *object.Object) bool { return !rest.Matches(o, namespaceLabels) })...)
	}
	return all, nil
}

// Indexed gives the objects to which Request.Index gives the key, sorted. It tells
// what is cached, whatever Err says. An object lacks its Body if nobody Keeps it and
// there was no room, or just after a write in another version of its kind: use Get.
func (s *Subscription) Indexed(key string) []*object.Object {
	if s.request.Index.Keys == nil {
		return nil
	}
	return sortByKey(s.gather(func(st *store) (found []*object.Object) {
		st.index.ByKey(s.request.Index, key, func(e *entry) { found = append(found, e.shown) })
		return found
	}))
}

// Each visits every object, in no order, on the same terms as Indexed.
func (s *Subscription) Each(visit func(*object.Object)) {
	for _, o := range s.gather((*store).shown) {
		visit(o)
	}
}

func (s *Subscription) gather(from func(*store) []*object.Object) (all []*object.Object) {
	for _, m := range s.ordered {
		m.feed.mu.Lock()
		if m.joined {
			all = append(all, from(m.feed.store)...)
		}
		m.feed.mu.Unlock()
	}
	return all
}

func (s *store) named(namespace string, names []string) []*object.Object {
	var found []*object.Object
	if len(names) > 1 {
		names = sets.New(names...).UnsortedList()
	}
	for _, name := range names {
		if o := s.get(key{namespace, name}); o != nil {
			found = append(found, o)
		}
	}
	return found
}
