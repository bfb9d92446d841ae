package index

import (
	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/object"
)

// ReverseIndex indexes queries, and finds those that an object may match. Q is the caller's record of one query.
type ReverseIndex[Q any] struct {
	queries setsByTerm[Q]
	// groups holds the filter groups that some query is indexed under. Only their terms are computed for an object.
	groups map[filterGroup]*groupUsage
	// terms is a buffer that Visit reuses.
	terms []term
}

// groupUsage counts the queries that are indexed under a filter group.
type groupUsage struct {
	// example is any filter of the group, without its values.
	example filter
	queries int
}

// Registration records the terms that a query was indexed under, so that it can be removed.
type Registration struct {
	by             attribute
	namespace, key string
	values         []string
}

// NewReverseIndex returns an empty index.
func NewReverseIndex[Q any]() *ReverseIndex[Q] {
	return &ReverseIndex[Q]{queries: setsByTerm[Q]{}, groups: map[filterGroup]*groupUsage{}}
}

// Add indexes an item under one filter of its query. It ignores the query's cluster and kind.
func (x *ReverseIndex[Q]) Add(item *Q, query *object.Query) Registration {
	filters := appendSelectorFilters(filtersOf(query), byNamespaceLabel, query.NamespaceSelector)
	namespace := ""
	if len(query.Namespaces) == 1 {
		namespace = query.Namespaces[0]
	} else if query.Namespaces != nil {
		filters = append(filters, filter{by: byNamespace, values: query.Namespaces})
	}
	best := x.leastShared(namespace, filters)
	best.eachTerm(namespace, func(t term) { x.queries.insert(t, item) })

	if x.groups[best.group()] == nil {
		x.groups[best.group()] = &groupUsage{example: filter{by: best.by, key: best.key, path: best.path}}
	}
	x.groups[best.group()].queries++
	return Registration{by: best.by, namespace: namespace, key: best.key, values: best.values}
}

// leastShared picks the filter that the fewest other queries are indexed under. Of 10,000 queries for
// "app=web,instance=N", one is then under app and the rest under instance, so an event visits at most two.
func (x *ReverseIndex[Q]) leastShared(namespace string, filters []filter) filter {
	best, fewest := matchAll, 0
	for i, f := range filters {
		count := 0
		for _, value := range f.values {
			count += x.queries[f.term(namespace, value)].Len()
		}
		if i == 0 || count < fewest {
			best, fewest = f, count
		}
	}
	return best
}

// Remove undoes the Add that returned the registration.
func (x *ReverseIndex[Q]) Remove(item *Q, r Registration) {
	f := filter{by: r.by, key: r.key, values: r.values}
	f.eachTerm(r.namespace, func(t term) { x.queries.delete(t, item) })
	x.groups[f.group()].queries--
	if x.groups[f.group()].queries == 0 {
		delete(x.groups, f.group())
	}
}

// Empty reports whether the index holds nothing.
func (x *ReverseIndex[Q]) Empty() bool { return len(x.groups) == 0 && len(x.queries) == 0 }

// Visit calls visit, possibly more than once, for every query that the object may match. It calls namespaceLabels,
// which returns the labels of the object's namespace, only if a query is indexed by a namespace selector.
func (x *ReverseIndex[Q]) Visit(o *object.Object, namespaceLabels func() labels.Labels, visit func(*Q)) {
	x.terms = x.terms[:0]
	for group, usage := range x.groups {
		if group.by != byNamespaceLabel {
			x.terms = usage.example.appendObjectTerms(x.terms, "", o)
		} else if set := namespaceLabels(); set != nil && set.Has(group.key) {
			x.terms = append(x.terms, usage.example.term("", set.Get(group.key)))
		}
	}
	for _, t := range x.terms {
		for q := range x.queries[t].All() {
			visit(q)
		}
		// A query for a single namespace is indexed under terms that include the namespace.
		if o.Namespace != "" {
			t.namespace = o.Namespace
			for q := range x.queries[t].All() {
				visit(q)
			}
		}
	}
}
