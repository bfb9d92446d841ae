package index

import (
	"iter"
	"slices"

	"windvane.dev/windvane/engine/object"
)

// QueryIndex finds the objects of one kind that may match a query. T is the caller's record of one object.
//
// It keeps one inverted index for each attribute that queries filter by, and builds each on first use.
type QueryIndex[T any] struct {
	all      iter.Seq2[*T, *object.Object]
	inverted map[indexID]*invertedIndex[T]
}

// Indexer computes custom index keys for objects, like an IndexFunc of client-go.
type Indexer struct {
	// Name identifies the index. Indexers with the same name share one, so they must compute the same keys.
	Name string
	// Keys may depend only on the object's Ref, UID, Labels, Annotations and Owners. It runs under the cache's lock,
	// so it must not call the cache.
	Keys func(*object.Object) []string
	// Observer, if set, follows the content of the index. The indexer then needs a name of its own.
	Observer Observer
}

// Observer follows a custom index from its first use on. Its methods run under the cache's lock, so they must not call
// the cache.
type Observer interface {
	// Count reports that an object has gained a key, with the change 1, or has lost it, with -1.
	Count(key string, change int)
	// Dropping reports that the index is about to be freed. Calls of Count follow, which take back all its objects.
	Dropping()
}

// indexID identifies one inverted index of a QueryIndex.
type indexID struct {
	filterGroup
	// namespaced is true if the terms include the object's namespace.
	namespaced bool
}

// NewQueryIndex returns an index over the items that all yields, each with its current object. The index reads all
// whenever it builds an inverted index, and the caller must report every change to the items through Update.
func NewQueryIndex[T any](all iter.Seq2[*T, *object.Object]) *QueryIndex[T] {
	return &QueryIndex[T]{all: all, inverted: map[indexID]*invertedIndex[T]{}}
}

// Update records that an item's object has changed. For an addition old is nil, and for a deletion current is.
func (x *QueryIndex[T]) Update(item *T, old, current *object.Object) {
	for _, inverted := range x.inverted {
		inverted.update(item, old, current)
	}
}

// ByKey visits the items for which the indexer computes the key.
func (x *QueryIndex[T]) ByKey(indexer Indexer, key string, visit func(*T)) {
	id := indexID{filterGroup: filterGroup{by: byIndexer, key: indexer.Name}}
	inverted := x.ensure(id, indexer.Observer, func(terms []term, o *object.Object) []term {
		for _, key := range indexer.Keys(o) {
			terms = append(terms, term{by: byIndexer, value: key})
		}
		return terms
	})
	for item := range inverted.items[term{by: byIndexer, value: key}].All() {
		visit(item)
	}
}

// DropIndexer frees the index that ByKey has built for the indexer of this name.
func (x *QueryIndex[T]) DropIndexer(name string) {
	id := indexID{filterGroup: filterGroup{by: byIndexer, key: name}}
	if inverted := x.inverted[id]; inverted != nil && inverted.observer != nil {
		inverted.observer.Dropping()
		for item, o := range x.all {
			inverted.update(item, o, nil)
		}
	}
	delete(x.inverted, id)
}

// Search is a query that has been prepared once for calls of Candidates in any number of namespaces.
type Search struct {
	query   object.Query
	filters []filter
}

// NewSearch prepares a query.
func NewSearch(query object.Query) Search {
	return Search{query: query, filters: filtersOf(&query)}
}

// Candidates visits, once each, the items that pass the most selective filter of a query. It searches one namespace,
// or all of them if namespace is empty, whatever the query's own Namespaces are.
//
// It returns the query that the candidates must still be matched against. That query omits a list of names or owners
// that was used to find them, because checking each of N results against a list of N would take quadratic time.
func (x *QueryIndex[T]) Candidates(search Search, namespace string, visit func(*T)) (remaining object.Query) {
	remaining, filters := search.query, search.filters
	if len(filters) == 0 && namespace == "" {
		for item := range x.all {
			visit(item)
		}
		return remaining
	}
	if len(filters) == 0 {
		filters = []filter{matchAll}
	}
	sets, used := x.mostSelective(namespace, filters)
	visitUnion(sets, visit)
	switch used {
	case byName:
		remaining.Names = nil
	case byOwner:
		remaining.OwnedBy = nil
	default:
	}
	return remaining
}

// mostSelective finds the filter that the fewest items pass. It returns those items, and the filter's attribute.
func (x *QueryIndex[T]) mostSelective(namespace string, filters []filter) (best []SmallSet[T], used attribute) {
	fewest := 0
	for i, f := range filters {
		sets, count := x.passing(namespace, f)
		if i == 0 || count < fewest {
			best, used, fewest = sets, f.by, count
		}
		// The remaining filters could save one candidate at most, which is not worth building their indexes.
		if fewest <= 1 {
			break
		}
	}
	return best, used
}

// passing returns the items that pass a filter as sets, which may overlap, and the sum of their sizes.
func (x *QueryIndex[T]) passing(namespace string, f filter) (sets []SmallSet[T], count int) {
	id := indexID{filterGroup: f.group(), namespaced: namespace != ""}
	inverted := x.ensure(id, nil, func(terms []term, o *object.Object) []term {
		if id.namespaced {
			return f.appendObjectTerms(terms, o.Namespace, o)
		}
		return f.appendObjectTerms(terms, "", o)
	})
	f.eachTerm(namespace, func(t term) {
		if set := inverted.items[t]; set.Len() > 0 {
			sets = append(sets, set)
			count += set.Len()
		}
	})
	return sets, count
}

// ensure returns an inverted index, and builds it if this is its first use.
func (x *QueryIndex[T]) ensure(
	id indexID, observer Observer, appendTerms func([]term, *object.Object) []term,
) *invertedIndex[T] {
	inverted := x.inverted[id]
	if inverted == nil {
		inverted = &invertedIndex[T]{
			appendTerms: appendTerms, items: setsByTerm[T]{}, observer: observer, readsBody: id.by == byField,
		}
		for item, o := range x.all {
			inverted.update(item, nil, o)
		}
		x.inverted[id] = inverted
	}
	return inverted
}

// visitUnion visits each item of the sets once.
func visitUnion[T any](sets []SmallSet[T], visit func(*T)) {
	var seen SmallSet[T]
	for _, set := range sets {
		for item := range set.All() {
			if !seen.Has(item) {
				visit(item)
			}
			if len(sets) > 1 {
				seen.Insert(item)
			}
		}
	}
}

// invertedIndex maps the terms of one attribute to the items whose objects have them.
type invertedIndex[T any] struct {
	appendTerms func([]term, *object.Object) []term
	items       setsByTerm[T]
	observer    Observer
	// readsBody is true if the terms can change while the metadata stays the same.
	readsBody bool
	// before and after are buffers that update reuses.
	before, after []term
}

func (x *invertedIndex[T]) update(item *T, old, current *object.Object) {
	if !x.readsBody && sameIndexedMetadata(old, current) {
		return
	}
	x.before = x.termsOf(x.before[:0], old)
	x.after = x.termsOf(x.after[:0], current)
	if slices.Equal(x.before, x.after) {
		return
	}
	for _, t := range x.before {
		x.items.delete(t, item)
	}
	for _, t := range x.after {
		x.items.insert(t, item)
	}
	if x.observer == nil {
		return
	}
	// The new terms come first, so that the observer never counts zero for a key that stays.
	for _, t := range x.after {
		x.observer.Count(t.value, 1)
	}
	for _, t := range x.before {
		x.observer.Count(t.value, -1)
	}
}

func (x *invertedIndex[T]) termsOf(buffer []term, o *object.Object) []term {
	if o == nil {
		return buffer
	}
	return x.appendTerms(buffer, o)
}

// sameIndexedMetadata reports whether two states of an object both exist and agree in all metadata that is indexed.
func sameIndexedMetadata(a, b *object.Object) bool {
	return a != nil && b != nil && a.UID == b.UID &&
		slices.Equal(a.Labels, b.Labels) &&
		slices.Equal(a.Annotations, b.Annotations) &&
		slices.Equal(a.Owners, b.Owners)
}
