// Package index matches objects with queries, in both directions, without scanning all of either.
//
// A QueryIndex finds the objects that may match a query, as client-go's Indexer does. A ReverseIndex finds the
// queries that an object may match, which tells whom to enqueue when the object changes. Both are inverted indexes
// over terms such as "label app is web". Both return candidates, which the caller must check with Query.Matches.
// Nothing in this package is safe for concurrent use.
package index

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// attribute is a property of an object that can be indexed.
type attribute uint8

const (
	// byNothing is the attribute that every object has, for queries that no other attribute narrows.
	byNothing attribute = iota
	byUID
	byName
	byOwner
	byField
	byLabel
	// byLabelKey is the presence of a label, whatever its value.
	byLabelKey
	byNamespace
	byNamespaceLabel
	// byUnknownField replaces byField for an object whose Body is not cached, since the field may have any value.
	byUnknownField
	// byIndexer is a key that an Indexer computes.
	byIndexer
)

// term is one fact about an object, such as "label app is web". A term with a namespace also says that the object
// is in that namespace.
type term struct {
	by                    attribute
	namespace, key, value string
}

// filter is one condition of a query that an index can answer: the attribute must have one of the values.
// A filter with no values matches nothing.
type filter struct {
	by attribute
	// key is the key of a label, or the text of path.
	key string
	// path is set only for byField.
	path   fields.Path
	values []string
}

// noValue is the value list of the attributes that an object either has or lacks.
var noValue = []string{""}

// matchAll stands in for the filters of a query that has none.
var matchAll = filter{by: byNothing, values: noValue}

func (f filter) term(namespace, value string) term {
	return term{by: f.by, namespace: namespace, key: f.key, value: value}
}

// eachTerm visits the terms of which an object must have at least one to pass the filter.
func (f filter) eachTerm(namespace string, visit func(term)) {
	for _, value := range f.values {
		visit(f.term(namespace, value))
	}
	if f.by == byField {
		visit(term{by: byUnknownField, namespace: namespace, key: f.key})
	}
}

// filtersOf returns the indexable conditions of a query, apart from those on namespaces. The ones that usually match
// the fewest objects come first.
func filtersOf(q *object.Query) []filter {
	var filters []filter
	if q.UID != "" {
		filters = append(filters, filter{by: byUID, values: []string{string(q.UID)}})
	}
	if q.Names != nil {
		filters = append(filters, filter{by: byName, values: q.Names})
	}
	if q.OwnedBy != nil {
		owners := make([]string, len(q.OwnedBy))
		for i, uid := range q.OwnedBy {
			owners[i] = string(uid)
		}
		filters = append(filters, filter{by: byOwner, values: owners})
	}
	for _, field := range q.Fields {
		if field.SetDefaults != nil {
			continue // An object that lacks the field may match too.
		}
		values := []string{field.Value}
		filters = append(filters, filter{by: byField, key: field.Path.String(), path: field.Path, values: values})
	}
	return appendSelectorFilters(filters, byLabel, q.Selector)
}

// appendSelectorFilters appends the requirements of a label selector that an index can answer, which excludes the
// negative ones such as != and notin.
func appendSelectorFilters(filters []filter, by attribute, selector labels.Selector) []filter {
	if selector == nil {
		return filters
	}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		switch operator := r.Operator(); {
		case operator == selection.Equals, operator == selection.DoubleEquals, operator == selection.In:
			filters = append(filters, filter{by: by, key: r.Key(), values: r.ValuesUnsorted()})
		case operator == selection.Exists && by == byLabel:
			filters = append(filters, filter{by: byLabelKey, key: r.Key(), values: noValue})
		}
	}
	return filters
}

// appendObjectTerms appends the terms that an object has for the filter's attribute. For labels it appends a term for
// every key, not only the filter's, so that one index serves all selectors.
func (f filter) appendObjectTerms(terms []term, namespace string, o *object.Object) []term {
	add := func(by attribute, key, value string) {
		terms = append(terms, term{by: by, namespace: namespace, key: key, value: value})
	}
	switch f.by {
	case byUID:
		add(f.by, "", string(o.UID))
	case byName:
		add(f.by, "", o.Name)
	case byNamespace:
		add(f.by, "", o.Namespace)
	case byOwner:
		for _, owner := range o.Owners {
			add(f.by, "", string(owner.UID))
		}
	case byLabel:
		for _, label := range o.Labels {
			add(f.by, label.Key, label.Value)
		}
	case byLabelKey:
		for _, label := range o.Labels {
			add(f.by, label.Key, "")
		}
	case byField:
		if o.Body == nil {
			add(byUnknownField, f.key, "")
		} else if text, found := o.Text(f.path); found {
			add(f.by, f.key, text)
		}
	default:
		add(byNothing, "", "")
	}
	return terms
}

// filterGroup identifies the filters that can share an index, because appendObjectTerms returns the same for them.
type filterGroup struct {
	by  attribute
	key string
}

func (f filter) group() filterGroup {
	if f.by == byLabel || f.by == byLabelKey {
		return filterGroup{by: f.by}
	}
	return filterGroup{by: f.by, key: f.key}
}
