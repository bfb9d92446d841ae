package cache

import (
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
)

// Tracker records which reader ran which queries, and maps a changed object back to the readers that found it or
// would find it now. It does the job of the map function in controller-runtime's EnqueueRequestsFromMapFunc.
//
// R identifies a reader, such as the parent whose pass did a look-up. A Tracker is safe for concurrent use. It
// retains the queries that it is given, so callers must not modify them.
type Tracker[R comparable] struct {
	mu      sync.Mutex
	readers map[R]*reader[R]
	// queries holds each distinct query once, by the key that appendQueryKey builds.
	queries map[string]*trackedQuery[R]
	kinds   map[clusterKind]*index.ReverseIndex[trackedQuery[R]]
	// namespaceSelectors indexes the queries that have a NamespaceSelector again, by that selector alone.
	namespaceSelectors *index.ReverseIndex[trackedQuery[R]]
	// call numbers the method calls. A call stamps the readers and queries that it has seen with its number, which
	// removes duplicates without allocating a set.
	call uint64
}

type clusterKind struct {
	cluster string
	kind    schema.GroupKind
}

type reader[R comparable] struct {
	id         R
	queries    []*trackedQuery[R]
	seenInCall uint64
}

// trackedQuery is one distinct query, shared by all the readers that ran it.
type trackedQuery[R comparable] struct {
	object.Query
	key     string
	readers index.SmallSet[reader[R]]
	// inKind and inNamespaceSelectors are the query's registrations in the Tracker's two indexes.
	inKind, inNamespaceSelectors index.Registration
	seenInCall                   uint64
}

// NewTracker returns a tracker with no readers.
func NewTracker[R comparable]() *Tracker[R] {
	return &Tracker[R]{
		readers:            map[R]*reader[R]{},
		queries:            map[string]*trackedQuery[R]{},
		kinds:              map[clusterKind]*index.ReverseIndex[trackedQuery[R]]{},
		namespaceSelectors: index.NewReverseIndex[trackedQuery[R]](),
	}
}

// Add adds a query to those of a reader. Call it before running the query, so that no change in between is missed.
func (t *Tracker[R]) Add(id R, query object.Query) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, q := t.reader(id), t.track(&query)
	if !q.readers.Has(r) {
		q.readers.Insert(r)
		r.queries = append(r.queries, q)
	}
}

// Replace makes these the only queries of a reader. With no queries, it forgets the reader.
func (t *Tracker[R]) Replace(id R, queries []object.Query) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.call++
	r := t.reader(id)
	current := make([]*trackedQuery[R], 0, len(queries))
	for i := range queries {
		if q := t.track(&queries[i]); q.seenInCall != t.call {
			q.seenInCall = t.call
			q.readers.Insert(r)
			current = append(current, q)
		}
	}
	for _, q := range r.queries {
		if q.seenInCall != t.call {
			t.untrack(q, r)
		}
	}
	r.queries = current
	if len(current) == 0 {
		delete(t.readers, id)
	}
}

// Affected returns, once each, the readers with a query that matches the old or the current state of an object.
// Either state may be nil. namespaceLabels must not call the tracker.
func (t *Tracker[R]) Affected(old, current *object.Object, namespaceLabels object.NamespaceLabels) []R {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.call++
	var ids []R
	for _, o := range [...]*object.Object{old, current} {
		if o == nil {
			continue
		}
		queries := t.kinds[clusterKind{cluster: o.Cluster, kind: o.Kind.GroupKind()}]
		if queries == nil {
			continue
		}
		ofNamespace := func() labels.Labels { return o.NamespaceLabels(namespaceLabels) }
		queries.Visit(o, ofNamespace, func(q *trackedQuery[R]) {
			if q.seenInCall != t.call && q.Matches(o, namespaceLabels) {
				ids = t.appendReaders(ids, q)
			}
		})
	}
	return ids
}

// NamespaceChanged returns, once each, the readers with a NamespaceSelector that a namespace has started or stopped
// matching. Nil labels mean that the namespace does not exist.
func (t *Tracker[R]) NamespaceChanged(old, current labels.Labels) []R {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.call++
	var ids []R
	for _, state := range [...]labels.Labels{old, current} {
		t.namespaceSelectors.Visit(&object.Object{}, func() labels.Labels { return state }, func(q *trackedQuery[R]) {
			if q.seenInCall != t.call && q.MatchesNamespace(old) != q.MatchesNamespace(current) {
				ids = t.appendReaders(ids, q)
			}
		})
	}
	return ids
}

// appendReaders appends the readers of a query that the current call has not returned yet.
func (t *Tracker[R]) appendReaders(ids []R, q *trackedQuery[R]) []R {
	q.seenInCall = t.call
	for r := range q.readers.All() {
		if r.seenInCall != t.call {
			r.seenInCall = t.call
			ids = append(ids, r.id)
		}
	}
	return ids
}

func (t *Tracker[R]) reader(id R) *reader[R] {
	r := t.readers[id]
	if r == nil {
		r = &reader[R]{id: id}
		t.readers[id] = r
	}
	return r
}

// track returns the shared record of a query, and indexes the query if it is new.
func (t *Tracker[R]) track(query *object.Query) *trackedQuery[R] {
	key := appendQueryKey(make([]byte, 0, 256), query)
	if q := t.queries[string(key)]; q != nil {
		return q
	}
	q := &trackedQuery[R]{Query: *query, key: string(key)}
	t.queries[q.key] = q

	kind := clusterKind{cluster: q.Cluster, kind: q.Kind.GroupKind()}
	if t.kinds[kind] == nil {
		t.kinds[kind] = index.NewReverseIndex[trackedQuery[R]]()
	}
	q.inKind = t.kinds[kind].Add(q, &q.Query)
	if q.NamespaceSelector != nil {
		q.inNamespaceSelectors = t.namespaceSelectors.Add(q, &object.Query{NamespaceSelector: q.NamespaceSelector})
	}
	return q
}

// untrack removes a reader from a query, and forgets the query if that was its last reader.
func (t *Tracker[R]) untrack(q *trackedQuery[R], r *reader[R]) {
	q.readers.Delete(r)
	if q.readers.Len() > 0 {
		return
	}
	delete(t.queries, q.key)
	kind := clusterKind{cluster: q.Cluster, kind: q.Kind.GroupKind()}
	t.kinds[kind].Remove(q, q.inKind)
	if t.kinds[kind].Empty() {
		delete(t.kinds, kind)
	}
	if q.NamespaceSelector != nil {
		t.namespaceSelectors.Remove(q, q.inNamespaceSelectors)
	}
}

// appendQueryKey appends an encoding of the query that no different query has.
func appendQueryKey(key []byte, q *object.Query) []byte {
	key = appendStrings(key, []string{q.Cluster, q.Kind.Group, q.Kind.Kind, string(q.UID)})
	key = appendStrings(key, q.Namespaces)
	key = appendStrings(key, q.Names)
	key = appendStrings(key, q.OwnedBy)
	key = appendSelector(key, q.Selector)
	key = appendSelector(key, q.NamespaceSelector)
	for _, field := range q.Fields {
		key = appendStrings(appendStrings(key, field.Path), []string{field.Value})
	}
	return key
}

func appendSelector(key []byte, selector labels.Selector) []byte {
	if selector == nil {
		return append(key, '-')
	}
	requirements, selectable := selector.Requirements()
	key = strconv.AppendBool(key, selectable)
	for _, r := range requirements {
		key = appendStrings(appendStrings(key, []string{r.Key(), string(r.Operator())}), r.ValuesUnsorted())
	}
	return append(key, '.')
}

// appendStrings prefixes each string with its length. It encodes nil and an empty list differently, because in a
// query the first matches everything and the second nothing.
func appendStrings[S ~string](key []byte, values []S) []byte {
	if values == nil {
		return append(key, '-')
	}
	for _, value := range values {
		key = strconv.AppendInt(key, int64(len(value)), 10)
		key = append(append(key, ':'), value...)
	}
	return append(key, ';')
}
