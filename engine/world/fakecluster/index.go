package fakecluster

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
)

// index returns the query index of a kind, which is the same as the real cache's. It keeps a pass from scanning
// all objects of the kind.
func (s *Server) index(kind schema.GroupKind) *index.QueryIndex[record] {
	if s.indexes[kind] == nil {
		s.indexes[kind] = index.NewQueryIndex(func(yield func(*record, *object.Object) bool) {
			for _, r := range s.records[kind] {
				if !yield(r, r.Object) {
					return
				}
			}
		})
	}
	return s.indexes[kind]
}

// candidates returns the records that pass a query's most selective filter. They may still fail the others.
func (s *Server) candidates(query object.Query) map[*record]bool {
	query.Fields = nil // The indexed objects hold only metadata.
	namespaces := query.Namespaces
	if namespaces == nil {
		namespaces = []string{""}
	}
	found := map[*record]bool{}
	search := index.NewSearch(query)
	for _, namespace := range namespaces {
		s.index(query.Kind.GroupKind()).Candidates(search, namespace, func(r *record) { found[r] = true })
	}
	return found
}
