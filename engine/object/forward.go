package object

import "k8s.io/apimachinery/pkg/labels"

// AdmitsNamespace is MatchesNamespace.
//
//go:fix inline
func (q Query) AdmitsNamespace(set labels.Labels) bool { return q.MatchesNamespace(set) }

// Refusal is ExplainMismatch.
//
//go:fix inline
func (q Query) Refusal(o *Object, namespaceLabels NamespaceLabels) string {
	return q.ExplainMismatch(o, namespaceLabels)
}
