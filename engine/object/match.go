package object

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// NamespaceLabels gives the labels of a namespace, or nil if there is no such namespace.
type NamespaceLabels = func(name string) labels.Labels

// filter is one part of a Query.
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

// Matches reports whether the query admits an object, in any version of its kind.
// Fields admit an object that has no Body, which therefore only may match.
func (q Query) Matches(o *Object, namespaceLabels NamespaceLabels) bool {
	return o != nil && q.failing(o, namespaceLabels) == noFilter
}

// failing gives the first filter that refuses the object, cheapest first.
func (q *Query) failing(o *Object, namespaceLabels NamespaceLabels) filter {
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
	case q.OwnedBy != nil && !slices.ContainsFunc(o.Owners, func(owner Owner) bool { return slices.Contains(q.OwnedBy, owner.UID) }):
		return ownerFilter
	case q.NamespaceSelector != nil && !q.AdmitsNamespace(o.NamespaceLabels(namespaceLabels)):
		return namespaceSelectorFilter
	case o.Body != nil && slices.ContainsFunc(q.Fields, o.lacks):
		return fieldsFilter
	}
	return noFilter
}

// AdmitsNamespace reports whether NamespaceSelector admits a namespace with these
// labels. A selector admits no namespace that is missing, which nil stands for.
func (q Query) AdmitsNamespace(of labels.Labels) bool {
	return q.NamespaceSelector == nil || of != nil && q.NamespaceSelector.Matches(of)
}

// NamespaceLabels gives the labels that a NamespaceSelector judges for the object, or nil if it has no namespace.
func (o *Object) NamespaceLabels(find NamespaceLabels) labels.Labels {
	switch {
	case o.Kind.GroupKind() == schema.GroupKind{Kind: "Namespace"}:
		return o.Labels
	case o.Namespace == "" || find == nil:
		return nil
	}
	return find(o.Namespace)
}

func (o *Object) lacks(field Field) bool {
	text, found := o.Text(field.Path)
	return !found || text != field.Value
}

// Refusal says which filter refuses an object, with the value that it saw. It is empty if the object matches.
func (q Query) Refusal(o *Object, namespaceLabels NamespaceLabels) string {
	switch q.failing(o, namespaceLabels) {
	case kindFilter:
		return fmt.Sprintf("%s is not a %s", o.Ref, Query{Cluster: q.Cluster, Kind: q.Kind})
	case namespacesFilter:
		return fmt.Sprintf("namespace %q is not among %q", o.Namespace, q.Namespaces)
	case namesFilter:
		return fmt.Sprintf("name %q is not among %q", o.Name, q.Names)
	case uidFilter:
		return fmt.Sprintf("uid %q is not %q", o.UID, q.UID)
	case selectorFilter:
		return "selector " + selectorRefusal(q.Selector, o.Labels)
	case ownerFilter:
		return fmt.Sprintf("it has no owner with a uid among %q", q.OwnedBy)
	case namespaceSelectorFilter:
		return "namespaceSelector " + selectorRefusal(q.NamespaceSelector, o.NamespaceLabels(namespaceLabels))
	case fieldsFilter:
		field := q.Fields[slices.IndexFunc(q.Fields, o.lacks)]
		found := "not set"
		if text, ok := o.Text(field.Path); ok {
			found = q.show(field, text)
		}
		return fmt.Sprintf("field %s is %s, and must be %s", field.Path, found, q.show(field, field.Value))
	default:
		return ""
	}
}

func selectorRefusal(selector labels.Selector, of labels.Labels) string {
	if of == nil {
		return fmt.Sprintf("%q finds no namespace to judge", selector)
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

// show quotes the value of a field, unless it is a Secret's content.
func (q Query) show(field Field, value string) string {
	if q.Kind.GroupKind() == (schema.GroupKind{Kind: "Secret"}) && len(field.Path) > 0 && field.Path[0] == "data" {
		return "(secret)"
	}
	return strconv.Quote(value)
}

// String describes the query for people, as in `Pod in namespace web with labels app=shop`.
func (q Query) String() string {
	parts := []string{q.Kind.Kind}
	add := func(present bool, format string, arguments ...any) {
		if present {
			parts = append(parts, fmt.Sprintf(format, arguments...))
		}
	}
	add(q.Names != nil, "%s", alternatives(q.Names))
	add(q.Namespaces != nil, "in namespace %s", alternatives(q.Namespaces))
	add(q.NamespaceSelector != nil, "in namespaces with labels %s", q.NamespaceSelector)
	add(q.Selector != nil, "with labels %s", q.Selector)
	for _, field := range q.Fields {
		add(true, "with %s=%s", field.Path, q.show(field, field.Value))
	}
	add(q.OwnedBy != nil, "owned by %s", alternatives(q.OwnedBy))
	add(q.UID != "", "with uid %s", q.UID)
	add(q.Cluster != "", "in cluster %s", q.Cluster)
	return strings.Join(parts, " ")
}

func alternatives[S ~string](values []S) string {
	if len(values) == 0 {
		return "(none)"
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return strings.Join(texts, " or ")
}
