package simulated

// This file is how a benchmark itself reads and writes objects. That takes no request, and is not counted.

import (
	"strconv"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
)

// Put creates the object that some JSON describes, or else merges the JSON into it.
func (s *Server) Put(text string) error {
	w := write{verb: put, manager: "bench"}
	if err := json.Unmarshal([]byte(text), &w.body); err != nil {
		return err
	}
	object := unstructured.Unstructured{Object: w.body}
	w.name = types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
	_, err := s.stores[object.GetKind()].write(w)
	return err
}

// PutPod stores a Pod as it is, apart from its resourceVersion, which it sets. That spares the JSON that
// Put takes. The caller may then change the Pod, but not the map of its labels.
func (s *Server) PutPod(pod *corev1.Pod) {
	pods := s.stores["Pod"]
	pods.mu.Lock()
	defer pods.mu.Unlock()
	version := pods.version.Add(1)
	pod.ResourceVersion = strconv.FormatInt(version, 10)
	pods.commit(&record{
		kind: &pods.kind, name: types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}, version: version,
		labels:     pod.Labels,
		selectable: fields.Set{podPhase: string(pod.Status.Phase), podNode: pod.Spec.NodeName},
		protobuf:   must(pod.Marshal()),
	})
}

// Get returns an object, or nil. Its numbers are float64.
func (s *Server) Get(kind, namespace, name string) *unstructured.Unstructured {
	found := s.stores[kind].get(types.NamespacedName{Namespace: namespace, Name: name})
	if found == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: found.asMap()}
}

// Restore replaces an object as a restore from a backup does: with a new UID, and with no owners and no status.
func (s *Server) Restore(kind, namespace, name string) error {
	object := s.Get(kind, namespace, name).Object
	delete(object, "status")
	for _, key := range []string{"uid", "resourceVersion", "generation", "ownerReferences"} {
		delete(mapAt(object, "metadata"), key)
	}
	key := types.NamespacedName{Namespace: namespace, Name: name}
	if _, err := s.stores[kind].write(write{verb: remove, name: key}); err != nil {
		return err
	}
	_, err := s.stores[kind].write(write{verb: put, name: key, body: object})
	return err
}

// Writes returns how many write requests there have been in a namespace and outside it, including the refused ones.
func (s *Server) Writes(namespace string) (inside, outside int) {
	for _, store := range s.stores {
		store.mu.Lock()
		for name, count := range store.writes {
			if name == namespace {
				inside += count
			} else {
				outside += count
			}
		}
		store.mu.Unlock()
	}
	return inside, outside
}
