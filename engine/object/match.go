package object

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/jsonvalue"
)

// NamespaceLabels returns the labels of a namespace, or nil if the namespace does not exist.
type NamespaceLabels = func(name string) labels.Labels

// filter identifies one condition of a Query.
type filter int

const (
	noFilter filter = iota
	kindFilter
	namespacesFilter
	namesFilter
	uidFilter
	selectorFilter
	ownerFilter
	namespaceSelectorFilter
	fieldsFilter
)

// Matches reports whether an object, in any API version of its kind, matches the query. A nil object never does. An
// object without a Body passes the Fields filter, because it might match once its Body is loaded.
func (q Query) Matches(o *Object, namespaceLabels NamespaceLabels) bool {
	return o != nil && q.firstMismatch(o, namespaceLabels) == noFilter
}

// firstMismatch returns the first filter that rejects the object, or noFilter. It tries the cheapest filters first.
func (q *Query) firstMismatch(o *Object, namespaceLabels NamespaceLabels) filter {
	switch {
	case !q.Kind.Empty() && (q.Cluster != o.Cluster || q.Kind.GroupKind() != o.Kind.GroupKind()):
		return kindFilter
	case q.Namespaces != nil && !slices.Contains(q.Namespaces, o.Namespace):
		return namespacesFilter
	case q.Names != nil && !slices.Contains(q.Names, o.Name):
		return namesFilter
	case q.UID != "" && q.UID != o.UID:
		return uidFilter
	case q.Selector != nil && !q.Selector.Matches(&o.Labels):
		return selectorFilter
	case q.OwnedBy != nil && !slices.ContainsFunc(o.Owners, q.matchesOwner):
		return ownerFilter
	case q.NamespaceSelector != nil && !q.MatchesNamespace(o.NamespaceLabels(namespaceLabels)):
		return namespaceSelectorFilter
	case o.Body != nil && slices.ContainsFunc(q.Fields, o.failsField):
		return fieldsFilter
	}
	return noFilter
}

// MatchesNamespace reports whether a namespace with these labels passes NamespaceSelector. Nil labels mean that the
// namespace does not exist, and then no selector matches.
func (q Query) MatchesNamespace(set labels.Labels) bool {
	return q.NamespaceSelector == nil || set != nil && q.NamespaceSelector.Matches(set)
}

func (q *Query) matchesOwner(owner Owner) bool { return slices.Contains(q.OwnedBy, owner.UID) }

// NamespaceLabels returns the labels that a NamespaceSelector is matched against for this object. It returns nil for a
// cluster-scoped object other than a Namespace.
func (o *Object) NamespaceLabels(find NamespaceLabels) labels.Labels {
	switch {
	case o.Kind.GroupKind() == schema.GroupKind{Kind: "Namespace"}:
		return o.Labels
	case o.Namespace == "" || find == nil:
		return nil
	}
	return find(o.Namespace)
}

func (o *Object) failsField(field Field) bool {
	text, found := o.fieldText(field)
	return !found || text != field.Value
}

// fieldText is Text for a field's path, with its default.
func (o *Object) fieldText(field Field) (string, bool) {
	text, found := o.Text(field.Path)
	if found || field.SetDefaults == nil {
		return text, found
	}
	value := o.Value()
	field.SetDefaults(value)
	text, err := jsonvalue.Text(field.Path.Get(value))
	return text, err == nil
}

// ExplainMismatch describes the filter that rejects an object, and the value that the object has instead. It returns an
// empty string if the object matches.
func (q Query) ExplainMismatch(o *Object, namespaceLabels NamespaceLabels) string {
	switch q.firstMismatch(o, namespaceLabels) {
	case kindFilter:
		return fmt.Sprintf("%s is not a %s", o.Ref, Query{Cluster: q.Cluster, Kind: q.Kind})
	case namespacesFilter:
		return fmt.Sprintf("namespace %q is not among %q", o.Namespace, q.Namespaces)
	case namesFilter:
		return fmt.Sprintf("name %q is not among %q", o.Name, q.Names)
	case uidFilter:
		return fmt.Sprintf("uid %q is not %q", o.UID, q.UID)
	case selectorFilter:
		return "selector " + explainSelectorMismatch(q.Selector, o.Labels)
	case ownerFilter:
		return fmt.Sprintf("it has no owner with a uid among %q", q.OwnedBy)
	case namespaceSelectorFilter:
		return "namespaceSelector " + explainSelectorMismatch(q.NamespaceSelector, o.NamespaceLabels(namespaceLabels))
	case fieldsFilter:
		field := q.Fields[slices.IndexFunc(q.Fields, o.failsField)]
		found := "not set"
		if text, ok := o.fieldText(field); ok {
			found = q.quoteValue(field, text)
		}
		return fmt.Sprintf("field %s is %s, and must be %s", field.Path, found, q.quoteValue(field, field.Value))
	default:
		return ""
	}
}

func explainSelectorMismatch(selector labels.Selector, of labels.Labels) string {
	if of == nil {
		return fmt.Sprintf("%q finds no namespace to match against", selector)
	}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if requirement.Matches(of) {
			continue
		}
		if value, found := of.Lookup(requirement.Key()); found {
			return fmt.Sprintf("%q does not match: label %s is %q", selector, requirement.Key(), value)
		}
		return fmt.Sprintf("%q does not match: label %s is not set", selector, requirement.Key())
	}
	return "selects nothing"
}

// quoteValue quotes the value of a field for a message, or masks it if it is the data of a Secret.
func (q Query) quoteValue(field Field, value string) string {
	if q.Kind.GroupKind() == (schema.GroupKind{Kind: "Secret"}) && len(field.Path) > 0 && field.Path[0] == "data" {
		return "(secret)"
	}
	return strconv.Quote(value)
}

// String describes the query for messages, as in `Pod in namespace web with labels app=shop`.
func (q Query) String() string {
	parts := []string{q.Kind.Kind}
	add := func(present bool, format string, arguments ...any) {
		if present {
			parts = append(parts, fmt.Sprintf(format, arguments...))
		}
	}
	add(q.Names != nil, "%s", joinWithOr(q.Names))
	add(q.Namespaces != nil, "in namespace %s", joinWithOr(q.Namespaces))
	add(q.NamespaceSelector != nil, "in namespaces with labels %s", q.NamespaceSelector)
	add(q.Selector != nil, "with labels %s", q.Selector)
	for _, field := range q.Fields {
		add(true, "with %s=%s", field.Path, q.quoteValue(field, field.Value))
	}
	add(q.OwnedBy != nil, "owned by %s", joinWithOr(q.OwnedBy))
	add(q.UID != "", "with uid %s", q.UID)
	add(q.Cluster != "", "in cluster %s", q.Cluster)
	return strings.Join(parts, " ")
}

func joinWithOr[S ~string](values []S) string {
	if len(values) == 0 {
		return "(none)"
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return strings.Join(texts, " or ")
}
