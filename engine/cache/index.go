package cache

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
)

// indexID tells a store's indexes apart.
type indexID struct {
	aspect
	// namespaced says that the terms include the object's namespace.
	namespaced bool
	// name is that of the Index that gives the terms, if any does.
	name string
}

// index files the entries of a store under the terms of what they show.
type index struct {
	terms   func(into []term, o *object.Object) []term
	entries bags[term, entry]
	// readsBody says that the terms depend on more than sameFiling compares.
	readsBody bool
	// before and after are buffers.
	before, after []term
}

func (x *index) move(e *entry, from, to *object.Object) {
	if !x.readsBody && from != nil && to != nil && sameFiling(from, to) {
		return
	}
	x.before, x.after = x.before[:0], x.after[:0]
	if from != nil {
		x.before = x.terms(x.before, from)
	}
	if to != nil {
		x.after = x.terms(x.after, to)
	}
	if slices.Equal(x.before, x.after) {
		return
	}
	for _, t := range x.before {
		x.entries.remove(t, e)
	}
	for _, t := range x.after {
		x.entries.add(t, e)
	}
}

func sameFiling(a, b *object.Object) bool {
	return a.UID == b.UID && slices.Equal(a.Labels, b.Labels) && slices.Equal(a.Annotations, b.Annotations) && slices.Equal(a.Owners, b.Owners)
}

// index gives an index, which it builds on first use.
func (s *store) index(id indexID, terms func([]term, *object.Object) []term) *index {
	x := s.indexes[id]
	if x == nil {
		x = &index{terms: terms, entries: bags[term, entry]{}, readsBody: id.by == byField}
		for _, e := range s.entries {
			x.move(e, nil, e.shown)
		}
		s.indexes[id] = x
	}
	return x
}

// indexed gives the objects to which an Index gives the key.
func (s *store) indexed(by Index, key string) []*object.Object {
	x := s.index(indexID{name: by.Name}, func(terms []term, o *object.Object) []term {
		for _, key := range by.Keys(o) {
			terms = append(terms, term{by: byRequest, value: key})
		}
		return terms
	})
	return shownBy([]bag[entry]{x.entries[term{by: byRequest, value: key}]})
}

// candidates gives the objects of one namespace, or of all if it is empty, that
// the narrowest choice admits, each once, and the facet that they have all passed.
func (s *store) candidates(namespace string, among []choice) ([]*object.Object, facet) {
	if len(among) == 0 && namespace == "" {
		return s.shown(), byNothing
	}
	// A name needs no index, and leaves so few that none is worth building.
	if i := slices.IndexFunc(among, func(c choice) bool { return c.by == byName }); i >= 0 && (namespace != "" || !s.resource.Namespaced) {
		return s.named(namespace, among[i].values), byName
	}
	if len(among) == 0 {
		among = []choice{{by: byNothing, values: []string{""}}}
	}
	var best []bag[entry]
	fewest, passed := -1, byNothing
	for _, c := range among {
		if found, count := s.admitted(namespace, c); fewest < 0 || count < fewest {
			best, fewest, passed = found, count, c.by
		}
		if fewest <= 1 {
			break
		}
	}
	return shownBy(best), passed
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

func (s *store) admitted(namespace string, c choice) (found []bag[entry], count int) {
	namespaced := namespace != ""
	x := s.index(indexID{aspect: c.aspect(), namespaced: namespaced}, func(terms []term, o *object.Object) []term {
		if namespaced {
			return c.appendTerms(terms, o.Namespace, o)
		}
		return c.appendTerms(terms, "", o)
	})
	add := func(t term) {
		if b := x.entries[t]; b.size() > 0 {
			found, count = append(found, b), count+b.size()
		}
	}
	for _, value := range c.values {
		add(c.term(namespace, value))
	}
	if c.by == byField {
		add(term{by: byUnknown, namespace: namespace, key: c.key})
	}
	return found, count
}

// shownBy gives the objects of the bags, each once.
func shownBy(found []bag[entry]) []*object.Object {
	var objects []*object.Object
	var seen bag[entry]
	for _, b := range found {
		for e := range b.all() {
			if !seen.has(e) {
				objects = append(objects, e.shown)
			}
			if len(found) > 1 {
				seen.add(e)
			}
		}
	}
	return objects
}
