package cache

import (
	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/object"
)

// shelf is the reverse of an index: it files queries under terms, and finds those that an object may match.
type shelf[Q any] struct {
	queries bags[term, Q]
	// aspects holds those under which something is filed, as only they are worth looking at.
	aspects map[aspect]*aspectUse
	size    int
	terms   []term // a buffer
}

type aspectUse struct {
	example choice
	count   int
}

// filing is where a query is on a shelf.
type filing struct {
	by             facet
	namespace, key string
	values         []string
}

func newShelf[Q any]() *shelf[Q] {
	return &shelf[Q]{queries: bags[term, Q]{}, aspects: map[aspect]*aspectUse{}}
}

// file puts a query under the choice that the fewest others share. So of 10,000
// queries for "app=web,instance=N", one is under app and the rest under instance.
func (s *shelf[Q]) file(q *Q, namespace string, among []choice) filing {
	best, fewest := choice{by: byNothing, values: []string{""}}, -1
	for _, c := range among {
		count := 0
		for _, value := range c.values {
			count += s.queries[c.term(namespace, value)].size()
		}
		if fewest < 0 || count < fewest {
			best, fewest = c, count
		}
	}
	use := s.aspects[best.aspect()]
	if use == nil {
		use = &aspectUse{example: choice{by: best.by, key: best.key, path: best.path}}
		s.aspects[best.aspect()] = use
	}
	use.count++
	s.size++
	f := filing{best.by, namespace, best.key, best.values}
	f.each(func(t term) { s.queries.add(t, q) })
	return f
}

func (s *shelf[Q]) remove(q *Q, f filing) {
	f.each(func(t term) { s.queries.remove(t, q) })
	a := choice{by: f.by, key: f.key}.aspect()
	if s.aspects[a].count--; s.aspects[a].count == 0 {
		delete(s.aspects, a)
	}
	s.size--
}

func (f filing) each(visit func(term)) {
	for _, value := range f.values {
		visit(term{f.by, f.namespace, f.key, value})
	}
	if f.by == byField {
		visit(term{by: byUnknown, namespace: f.namespace, key: f.key})
	}
}

// visit calls found for every query that the object may match, maybe more than once.
func (s *shelf[Q]) visit(o *object.Object, ofNamespace func() labels.Labels, found func(*Q)) {
	s.terms = s.terms[:0]
	for a, use := range s.aspects {
		if a.by != byNamespaceLabel {
			s.terms = use.example.appendTerms(s.terms, "", o)
		} else if of := ofNamespace(); of != nil && of.Has(a.key) {
			s.terms = append(s.terms, use.example.term("", of.Get(a.key)))
		}
	}
	for _, t := range s.terms {
		for q := range s.queries[t].all() {
			found(q)
		}
		if t.namespace = o.Namespace; t.namespace != "" {
			for q := range s.queries[t].all() {
				found(q)
			}
		}
	}
}
