package cache

import (
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
)

// Tracker maps a changed object back to the readers that looked it up, or would
// find it now. It is safe for concurrent use, and keeps the queries that it is given.
type Tracker[R comparable] struct {
	mu      sync.Mutex
	readers map[R]*reader[R]
	queries map[string]*tracked[R]
	kinds   map[kindID]*shelf[tracked[R]]
	// namespaces files, a second time, the queries that have a NamespaceSelector.
	namespaces *shelf[tracked[R]]
	// round tells the readers and queries that one call has visited.
	round uint64
}

type kindID struct {
	cluster string
	kind    schema.GroupKind
}

type reader[R comparable] struct {
	name    R
	queries []*tracked[R]
	round   uint64
}

// tracked is one distinct query.
type tracked[R comparable] struct {
	object.Query
	id                   string
	readers              bag[reader[R]]
	filed, filedBySpaces filing
	round                uint64
}

// NewTracker gives a tracker with no readers.
func NewTracker[R comparable]() *Tracker[R] {
	return &Tracker[R]{
		readers: map[R]*reader[R]{}, queries: map[string]*tracked[R]{},
		kinds: map[kindID]*shelf[tracked[R]]{}, namespaces: newShelf[tracked[R]](),
	}
}

// Add adds a query to those of a reader. Call it before the read, so that no change falls between the two.
func (t *Tracker[R]) Add(name R, query object.Query) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, q := t.reader(name), t.track(&query)
	if !q.readers.has(r) {
		q.readers.add(r)
		r.queries = append(r.queries, q)
	}
}

// Replace makes these the only queries of a reader. None forgets the reader.
func (t *Tracker[R]) Replace(name R, queries []object.Query) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.round++
	r := t.reader(name)
	current := make([]*tracked[R], 0, len(queries))
	for i := range queries {
		if q := t.track(&queries[i]); q.round != t.round {
			q.round = t.round
			q.readers.add(r)
			current = append(current, q)
		}
	}
	for _, q := range r.queries {
		if q.round != t.round {
			t.untrack(q, r)
		}
	}
	if r.queries = current; len(current) == 0 {
		delete(t.readers, name)
	}
}

// Affected gives, each once, the readers with a query that either state matches. A
// state may be nil. namespaceLabels must not call the tracker.
func (t *Tracker[R]) Affected(old, current *object.Object, namespaceLabels object.NamespaceLabels) []R {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.round++
	var names []R
	for _, o := range [...]*object.Object{old, current} {
		if o == nil {
			continue
		}
		queries := t.kinds[kindID{o.Cluster, o.Kind.GroupKind()}]
		if queries == nil {
			continue
		}
		ofNamespace := func() labels.Labels { return o.NamespaceLabels(namespaceLabels) }
		queries.visit(o, ofNamespace, func(q *tracked[R]) {
			if q.round != t.round && q.Matches(o, namespaceLabels) {
				names = t.appendReaders(names, q)
			}
		})
	}
	return names
}

// NamespaceChanged gives, each once, the readers with a NamespaceSelector that a
// namespace has entered or left. Nil labels stand for a namespace that does not exist.
func (t *Tracker[R]) NamespaceChanged(old, current labels.Labels) []R {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.round++
	var names []R
	for _, state := range [...]labels.Labels{old, current} {
		t.namespaces.visit(&object.Object{}, func() labels.Labels { return state }, func(q *tracked[R]) {
			if q.round != t.round && q.AdmitsNamespace(old) != q.AdmitsNamespace(current) {
				names = t.appendReaders(names, q)
			}
		})
	}
	return names
}

func (t *Tracker[R]) appendReaders(names []R, q *tracked[R]) []R {
	q.round = t.round
	for r := range q.readers.all() {
		if r.round != t.round {
			r.round = t.round
			names = append(names, r.name)
		}
	}
	return names
}

func (t *Tracker[R]) reader(name R) *reader[R] {
	r := t.readers[name]
	if r == nil {
		r = &reader[R]{name: name}
		t.readers[name] = r
	}
	return r
}

func (t *Tracker[R]) track(query *object.Query) *tracked[R] {
	id := appendIdentity(make([]byte, 0, 256), query)
	if q := t.queries[string(id)]; q != nil {
		return q
	}
	q := &tracked[R]{Query: *query, id: string(id)}
	t.queries[q.id] = q

	kind := kindID{q.Cluster, q.Kind.GroupKind()}
	if t.kinds[kind] == nil {
		t.kinds[kind] = newShelf[tracked[R]]()
	}
	bySpaces := selectorChoices(byNamespaceLabel, q.NamespaceSelector)
	among, namespace := append(choices(query), bySpaces...), ""
	if len(q.Namespaces) == 1 {
		namespace = q.Namespaces[0]
	} else if q.Namespaces != nil {
		among = append(among, choice{by: byNamespace, values: q.Namespaces})
	}
	q.filed = t.kinds[kind].file(q, namespace, among)
	if q.NamespaceSelector != nil {
		q.filedBySpaces = t.namespaces.file(q, "", bySpaces)
	}
	return q
}

func (t *Tracker[R]) untrack(q *tracked[R], r *reader[R]) {
	if q.readers.remove(r); q.readers.size() > 0 {
		return
	}
	delete(t.queries, q.id)
	kind := kindID{q.Cluster, q.Kind.GroupKind()}
	if t.kinds[kind].remove(q, q.filed); t.kinds[kind].size == 0 {
		delete(t.kinds, kind)
	}
	if q.NamespaceSelector != nil {
		t.namespaces.remove(q, q.filedBySpaces)
	}
}

// appendIdentity appends a text that only equal queries share.
func appendIdentity(id []byte, q *object.Query) []byte {
	id = appendTexts(id, []string{q.Cluster, q.Kind.Group, q.Kind.Kind, string(q.UID)})
	id = appendTexts(appendTexts(appendTexts(id, q.Namespaces), q.Names), q.OwnedBy)
	id = appendSelector(appendSelector(id, q.Selector), q.NamespaceSelector)
	for _, field := range q.Fields {
		id = appendTexts(appendTexts(id, field.Path), []string{field.Value})
	}
	return id
}

func appendSelector(id []byte, selector labels.Selector) []byte {
	if selector == nil {
		return append(id, '-')
	}
	requirements, selectable := selector.Requirements()
	id = strconv.AppendBool(id, selectable)
	for _, r := range requirements {
		id = appendTexts(appendTexts(id, []string{r.Key(), string(r.Operator())}), r.ValuesUnsorted())
	}
	return append(id, '.')
}

func appendTexts[S ~string](id []byte, texts []S) []byte {
	if texts == nil {
		return append(id, '-')
	}
	for _, text := range texts {
		id = append(append(strconv.AppendInt(id, int64(len(text)), 10), ':'), text...)
	}
	return append(id, ';')
}
