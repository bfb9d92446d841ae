// Package fakecluster runs rules without a cluster. A Server stands in for an API
// server and its garbage collector, and an Engine drives the same passes as the
// real one over such servers: one at a time, in a fixed order, on its own clock.
// Nothing here is safe for concurrent use.
package fakecluster

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Server holds the objects of one cluster. It refuses with Kubernetes status errors.
type Server struct {
	cluster string
	now     func() time.Time
	watch   func(old, next *record)

	kinds   map[schema.GroupVersionKind]*kind
	records map[schema.GroupKind]map[types.NamespacedName]*record
	index   index
	// byUID names each object, and dependents those that go with it: what it owns, and a namespace's content.
	byUID      map[types.UID]object.Ref
	dependents map[types.UID]map[object.Ref]bool
	// suspects are the objects that the garbage collector has yet to look at.
	suspects []object.Ref
	revision int
}

// record is one stored state of an object. It is immutable.
type record struct {
	// Object is the metadata, in the version that was last written.
	*object.Object
	value map[string]any
	data  []byte
}

func newServer(cluster string, now func() time.Time, watch func(old, next *record)) *Server {
	return &Server{
		cluster: cluster, now: now, watch: watch,
		kinds:      map[schema.GroupVersionKind]*kind{},
		records:    map[schema.GroupKind]map[types.NamespacedName]*record{},
		index:      index{},
		byUID:      map[types.UID]object.Ref{},
		dependents: map[types.UID]map[object.Ref]bool{},
	}
}

// Get gives the whole of an object, or nil if there is none.
func (s *Server) Get(ref object.Ref) *object.Object {
	return s.find(ref).project(ref.Kind, object.Whole())
}

// All gives the whole of every object, in a fixed order.
func (s *Server) All() []*object.Object {
	var all []*object.Object
	for _, r := range s.everything() {
		all = append(all, r.project(r.Kind, object.Whole()))
	}
	return all
}

func (s *Server) find(ref object.Ref) *record {
	return s.records[ref.Kind.GroupKind()][types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}]
}

func (s *Server) list(kind schema.GroupKind) []*record {
	return slices.SortedFunc(maps.Values(s.records[kind]), func(a, b *record) int { return a.Compare(b.Ref) })
}

func (s *Server) everything() []*record {
	var all []*record
	for _, ofKind := range s.records {
		all = slices.AppendSeq(all, maps.Values(ofKind))
	}
	slices.SortFunc(all, func(a, b *record) int { return a.Compare(b.Ref) })
	return all
}

func (s *Server) namespace(name string) *record {
	return s.find(object.Ref{Kind: namespaceKind, Name: name})
}

func (s *Server) namespaceLabels(name string) labels.Labels {
	if namespace := s.namespace(name); namespace != nil {
		return namespace.Labels
	}
	return nil
}

func (s *Server) timestamp() *metav1.Time { return &metav1.Time{Time: s.now().Truncate(time.Second)} }

// commit stores a state under a new resourceVersion.
func (s *Server) commit(old *record, value *unstructured.Unstructured) (*record, error) {
	s.revision++
	value.SetResourceVersion(strconv.Itoa(s.revision))
	next, err := s.newRecord(value)
	if err != nil {
		return nil, err
	}
	kind := next.Kind.GroupKind()
	if s.records[kind] == nil {
		s.records[kind] = map[types.NamespacedName]*record{}
	}
	s.records[kind][types.NamespacedName{Namespace: next.Namespace, Name: next.Name}] = next
	s.unlink(old)
	s.link(next)
	s.watch(old, next)
	return next, nil
}

func (s *Server) newRecord(value *unstructured.Unstructured) (*record, error) {
	data, err := json.Marshal(value.Object)
	if err != nil {
		return nil, err
	}
	metadata, err := object.Decode(s.cluster, value.GroupVersionKind(), data, object.Projection{})
	if err != nil {
		return nil, err
	}
	return &record{Object: metadata, value: value.Object, data: data}, nil
}

// in gives the object in a version of its kind. As for a CRD with no conversion webhook, only apiVersion differs.
func (r *record) in(kind schema.GroupVersionKind) map[string]any {
	value := maps.Clone(r.value)
	value["apiVersion"] = kind.GroupVersion().String()
	return value
}

// draft gives a copy to change.
func (r *record) draft(kind schema.GroupVersionKind) *unstructured.Unstructured {
	return (&unstructured.Unstructured{Object: r.in(kind)}).DeepCopy()
}

// project gives what a watch with that projection would hold.
func (r *record) project(kind schema.GroupVersionKind, projection object.Projection) *object.Object {
	if r == nil {
		return nil
	}
	// newRecord has decoded the same data.
	projected, _ := object.Decode(r.Cluster, kind, r.data, projection)
	return projected
}
