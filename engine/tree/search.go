package tree

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/fields"
)

const (
	// workers is how many requests are in flight at once.
	workers = 16
	// maxByName is how many objects of one kind and namespace are read by name. More are read with one list.
	maxByName = 32
)

// search holds what one Build has read so far. It lists only the metadata of possible children, since most belong to
// other parents, and then reads the status of those that are in the tree.
type search struct {
	Finder
	judge judge
	// projection is that of the function Projection.
	projection object.Projection
	listed     map[Selection]bool
	// complete holds the objects that have been read with that projection.
	complete map[types.UID]*object.Object
	// children holds the possible children, by the UID of each owner and of the parent in their mark.
	children map[types.UID][]*object.Object

	gaps []Gap
}

func newSearch(f Finder, root *object.Object) *search {
	return &search{
		Finder: f, judge: newJudge(), projection: Projection(),
		listed:   map[Selection]bool{},
		complete: map[types.UID]*object.Object{root.UID: root},
		children: map[types.UID][]*object.Object{},
	}
}

// findChildren lists the objects that may be children of some nodes.
func (s *search) findChildren(ctx context.Context, parents []*Node) {
	marked, managed := map[Selection]bool{}, map[Selection]bool{}
	for _, parent := range parents {
		for _, scope := range s.Scopes(parent.Object) {
			marked[Selection{Scope: scope, LabelSelector: marks.InstanceLabel}] = true
		}
		for _, selection := range s.managedBy(ctx, parent.Object) {
			managed[selection] = true
		}
	}
	metadata := object.Projection{Fields: fields.Of(fields.Path{"metadata", "creationTimestamp"})}
	s.list(ctx, marked, metadata, s.index)
	s.list(ctx, managed, s.projection, func(o *object.Object) {
		s.complete[o.UID] = o
		s.index(o)
	})
}

func (s *search) index(o *object.Object) {
	for _, owner := range o.Owners {
		s.children[owner.UID] = append(s.children[owner.UID], o)
	}
	if mark := marks.UnverifiedChild(o); mark != nil {
		s.children[mark.Parent.UID] = append(s.children[mark.Parent.UID], o)
	}
}

// childrenOf returns the children of an object, sorted. It may list one twice.
func (s *search) childrenOf(parent *object.Object) []*object.Object {
	children := s.children[parent.UID]
	slices.SortFunc(children, func(a, b *object.Object) int { return a.Compare(b.Ref) })
	return children
}

// readHealth reads the status of some nodes, and judges it.
func (s *search) readHealth(ctx context.Context, nodes []*Node) {
	resources := map[schema.GroupVersionKind]object.Resource{}
	names := map[Scope][]string{}
	for _, node := range nodes {
		o := node.Object
		resource, err := s.Cluster.Resource(ctx, o.Kind)
		resources[o.Kind] = resource
		switch {
		case err != nil:
			s.noteGap(o.Kind.GroupKind().String(), err)
		case s.complete[o.UID] != nil:
		case !mayHaveStatus(resource):
			s.complete[o.UID] = o
		default:
			scope := Scope{Resource: resource, Namespace: o.Namespace}
			names[scope] = append(names[scope], o.Name)
		}
	}
	s.list(ctx, selectNames(names), s.projection, func(o *object.Object) { s.complete[o.UID] = o })
	for _, node := range nodes {
		node.Health = Health{Readiness: Unknown, Message: "its status could not be read"}
		if o := s.complete[node.Object.UID]; o != nil {
			node.Object = o
			node.Health = s.judge.health(o, resources[o.Kind], s.Now)
		}
		node.Created = created(node.Object)
	}
}

// selectNames returns the selections that cover the named objects of each scope.
func selectNames(names map[Scope][]string) map[Selection]bool {
	selections := map[Selection]bool{}
	for scope, list := range names {
		if len(list) > maxByName {
			list = []string{""}
		}
		for _, name := range list {
			selections[Selection{Scope: scope, Name: name}] = true
		}
	}
	return selections
}

// list calls each, one call at a time, for the objects of the selections that have not been listed before.
func (s *search) list(
	ctx context.Context, selections map[Selection]bool, projection object.Projection, each func(*object.Object),
) {
	maps.DeleteFunc(selections, func(selection Selection, _ bool) bool { return s.listed[selection] })
	maps.Copy(s.listed, selections)
	pending := slices.Collect(maps.Keys(selections))
	var mu sync.Mutex
	workqueue.ParallelizeUntil(ctx, workers, len(pending), func(i int) {
		found, err := s.Cluster.List(ctx, pending[i], projection)
		mu.Lock()
		defer mu.Unlock()
		if resource := pending[i].Resource; err != nil {
			s.noteGap(schema.GroupResource{Group: resource.Kind.Group, Resource: resource.Plural}.String(), err)
		}
		for _, o := range found {
			each(o)
		}
	})
}

func (s *search) noteGap(resource string, err error) {
	if !slices.ContainsFunc(s.gaps, func(gap Gap) bool { return gap.Resource == resource }) {
		denied := errors.As(err, new(*kube.DeniedError))
		s.gaps = append(s.gaps, Gap{Resource: resource, Denied: denied, Message: err.Error()})
	}
}
