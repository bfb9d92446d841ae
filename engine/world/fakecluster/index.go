package fakecluster

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

// index files records by what is true of them, so that a pass does not walk all the objects of a kind.
type index map[fact]map[*record]bool

// fact is one thing that is true of some objects of a kind. Only a label has a key.
type fact struct {
	kind       schema.GroupKind
	about      string
	key, value string
}

func factsOf(r *record) []fact {
	kind := r.Kind.GroupKind()
	facts := []fact{{kind: kind}, {kind, "name", "", r.Name}, {kind, "namespace", "", r.Namespace}}
	for _, label := range r.Labels {
		facts = append(facts, fact{kind, "label", label.Key, label.Value})
	}
	for _, owner := range r.Owners {
		facts = append(facts, fact{kind, "owner", "", string(owner.UID)})
	}
	for _, parent := range marks.Parents(r.Object) {
		facts = append(facts, markedFor(kind, parent))
	}
	return facts
}

// markedFor is true of the objects whose marks name a parent, and of those for its namesakes in other groups.
func markedFor(kind schema.GroupKind, parent object.Ref) fact {
	return fact{kind, "parent", "", parent.String()}
}

func (x index) add(r *record) {
	for _, f := range factsOf(r) {
		if x[f] == nil {
			x[f] = map[*record]bool{}
		}
		x[f][r] = true
	}
}

func (x index) remove(r *record) {
	for _, f := range factsOf(r) {
		delete(x[f], r)
	}
}

// candidates gives the records that the narrowest of a query's filters admits.
func (x index) candidates(query object.Query) map[*record]bool {
	kind := query.Kind.GroupKind()
	best, fewest := []fact{{kind: kind}}, len(x[fact{kind: kind}])
	consider := func(about, key string, values []string) {
		facts, count := make([]fact, len(values)), 0
		for i, value := range values {
			facts[i] = fact{kind, about, key, value}
			count += len(x[facts[i]])
		}
		if values != nil && count <= fewest {
			best, fewest = facts, count
		}
	}
	consider("name", "", query.Names)
	consider("namespace", "", query.Namespaces)
	var owners []string
	for _, uid := range query.OwnedBy {
		owners = append(owners, string(uid))
	}
	consider("owner", "", owners)
	if query.Selector != nil {
		requirements, _ := query.Selector.Requirements()
		for _, r := range requirements {
			if slices.Contains([]selection.Operator{selection.Equals, selection.DoubleEquals, selection.In}, r.Operator()) {
				consider("label", r.Key(), r.ValuesUnsorted())
			}
		}
	}
	found := make(map[*record]bool, fewest)
	for _, f := range best {
		maps.Copy(found, x[f])
	}
	return found
}
