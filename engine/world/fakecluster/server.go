// Package fakecluster runs rules without a cluster. A Server stands in for an API server and its garbage collector. An
// Engine runs the same passes as the real engine against such servers, but one at a time, in a fixed order and on a
// fake clock. Nothing here is safe for concurrent use.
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

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/route"
)

// Server holds the objects of one cluster. It rejects requests with the same status errors as an API server.
type Server struct {
	cluster string
	now     func() time.Time
	watch   func(old, next *record)

	kinds   map[schema.GroupVersionKind]*kind
	records map[schema.GroupKind]map[types.NamespacedName]*record
	indexes map[schema.GroupKind]*index.QueryIndex[record]
	byUID   map[types.UID]object.Ref
	// dependents holds, by UID, the objects that are deleted along with an owner or a namespace.
	dependents map[types.UID]map[object.Ref]bool
	// gcQueue is the garbage collector's work queue.
	gcQueue  []object.Ref
	revision int
	services serviceAllocator
}

// record is one stored version of an object. It is immutable.
type record struct {
	// Object holds only the metadata, in the API version that was last written.
	*object.Object
	value map[string]any
	data  []byte
}

func newServer(cluster string, now func() time.Time, watch func(old, next *record)) *Server {
	return &Server{
		cluster:    cluster,
		now:        now,
		watch:      watch,
		kinds:      map[schema.GroupVersionKind]*kind{},
		records:    map[schema.GroupKind]map[types.NamespacedName]*record{},
		indexes:    map[schema.GroupKind]*index.QueryIndex[record]{},
		byUID:      map[types.UID]object.Ref{},
		dependents: map[types.UID]map[object.Ref]bool{},
	}
}

// Get returns an object with all its fields, or nil if there is none.
func (s *Server) Get(ref object.Ref) *object.Object {
	return s.find(ref).project(ref.Kind, object.Whole())
}

// All returns every object with all its fields, sorted.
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
	return route.LabelsOf(s.namespace(name).metadata())
}

func (s *Server) timestamp() *metav1.Time { return &metav1.Time{Time: s.now().Truncate(time.Second)} }

// commit stores an object under a new resourceVersion, and reports the change to the watcher.
func (s *Server) commit(old *record, value *unstructured.Unstructured) (*record, error) {
	s.revision++
	value.SetResourceVersion(strconv.Itoa(s.revision))
	next, err := s.put(old, value)
	if err == nil {
		s.watch(old, next)
	}
	return next, err
}

// put stores an object in the place of old, which may be nil.
func (s *Server) put(old *record, value *unstructured.Unstructured) (*record, error) {
	next, err := s.newRecord(value)
	if err != nil {
		return nil, err
	}
	kind := next.Kind.GroupKind()
	if s.records[kind] == nil {
		s.records[kind] = map[types.NamespacedName]*record{}
	}
	s.records[kind][types.NamespacedName{Namespace: next.Namespace, Name: next.Name}] = next
	s.removeFromIndexes(old)
	s.addToIndexes(next)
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

// metadata returns the object without its other fields, or nil for a nil record.
func (r *record) metadata() *object.Object {
	if r == nil {
		return nil
	}
	return r.Object
}

// in returns the object in a version of its kind. As for a CRD without a conversion webhook, only apiVersion differs.
func (r *record) in(kind schema.GroupVersionKind) map[string]any {
	value := maps.Clone(r.value)
	value["apiVersion"] = kind.GroupVersion().String()
	return value
}

// editableCopy returns a deep copy that the caller may change.
func (r *record) editableCopy(kind schema.GroupVersionKind) *unstructured.Unstructured {
	return (&unstructured.Unstructured{Object: r.in(kind)}).DeepCopy()
}

// project returns the object as a watch with this projection would cache it, or nil for a nil record.
func (r *record) project(kind schema.GroupVersionKind, projection object.Projection) *object.Object {
	if r == nil {
		return nil
	}
	// This cannot fail, because newRecord has decoded the same data.
	projected, _ := object.Decode(r.Cluster, kind, r.data, projection)
	return projected
}
