package cache

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// facet is a property by which objects are indexed, and queries filed.
type facet uint8

const (
	byNothing facet = iota
	byUID
	byName
	byOwner
	byField
	byLabel
	byLabelKey
	byNamespace
	byNamespaceLabel
	// byUnknown stands for a field of an object that has no Body.
	byUnknown
	// byRequest is a key from Request.Index.
	byRequest
)

// term is one fact about an object, such as "label app is web". A term with a
// namespace also says that the object is in it.
type term struct {
	by                    facet
	namespace, key, value string
}

// choice is one way to narrow a query: every object that it admits has one of
// these values. A choice with no values admits nothing.
type choice struct {
	by     facet
	key    string
	path   fields.Path // of byField; key is its text
	values []string
}

func (c choice) term(namespace, value string) term { return term{c.by, namespace, c.key, value} }

// choices gives the ways to narrow a query by what an object itself holds, its namespace aside, likeliest first.
func choices(q *object.Query) []choice {
	var all []choice
	if q.UID != "" {
		all = append(all, choice{by: byUID, values: []string{string(q.UID)}})
	}
	if q.Names != nil {
		all = append(all, choice{by: byName, values: q.Names})
	}
	if q.OwnedBy != nil {
		owners := make([]string, len(q.OwnedBy))
		for i, uid := range q.OwnedBy {
			owners[i] = string(uid)
		}
		all = append(all, choice{by: byOwner, values: owners})
	}
	for _, field := range q.Fields {
		all = append(all, choice{by: byField, key: field.Path.String(), path: field.Path, values: []string{field.Value}})
	}
	return append(all, selectorChoices(byLabel, q.Selector)...)
}

func selectorChoices(by facet, selector labels.Selector) []choice {
	if selector == nil {
		return nil
	}
	var all []choice
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		switch operator := r.Operator(); {
		case operator == selection.Equals || operator == selection.DoubleEquals || operator == selection.In:
			all = append(all, choice{by: by, key: r.Key(), values: r.ValuesUnsorted()})
		case operator == selection.Exists && by == byLabel:
			all = append(all, choice{by: byLabelKey, key: r.Key(), values: []string{""}})
		}
	}
	return all
}

// appendTerms appends what holds of an object in a choice's facet. For labels
// it gives those of every key, so that one index serves all selectors.
func (c choice) appendTerms(terms []term, namespace string, o *object.Object) []term {
	add := func(by facet, key, value string) { terms = append(terms, term{by, namespace, key, value}) }
	switch c.by {
	case byUID:
		add(c.by, "", string(o.UID))
	case byName:
		add(c.by, "", o.Name)
	case byNamespace:
		add(c.by, "", o.Namespace)
	case byOwner:
		for _, owner := range o.Owners {
			add(c.by, "", string(owner.UID))
		}
	case byLabel:
		for _, label := range o.Labels {
			add(c.by, label.Key, label.Value)
		}
	case byLabelKey:
		for _, label := range o.Labels {
			add(c.by, label.Key, "")
		}
	case byField:
		if o.Body == nil {
			add(byUnknown, c.key, "")
		} else if text, found := o.Text(c.path); found {
			add(c.by, c.key, text)
		}
	default:
		add(byNothing, "", "")
	}
	return terms
}

// aspect is what the choices have in common for which an object has the same terms.
type aspect struct {
	by  facet
	key string
}

func (c choice) aspect() aspect {
	if c.by == byLabel || c.by == byLabelKey {
		return aspect{by: c.by}
	}
	return aspect{c.by, c.key}
}
