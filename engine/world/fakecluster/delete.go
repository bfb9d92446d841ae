package fakecluster

import (
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Delete deletes an object, with background propagation.
func (s *Server) Delete(ref object.Ref) error {
	_, err := s.delete(write{ref: ref}, false)
	return err
}

// delete returns the object if it is still terminating, and nil if it is gone.
func (s *Server) delete(w write, evict bool) (*record, error) {
	k, old, err := s.existing(w)
	if err != nil {
		return nil, err
	}
	if !old.Deleting.IsZero() {
		return old, nil
	}
	if evict {
		if err := s.checkDisruptionBudget(k, old); err != nil {
			return nil, err
		}
	}
	isNamespace := old.Kind == namespaceKind
	if len(old.Finalizers) == 0 && !isNamespace {
		s.remove(old)
		return nil, nil
	}
	next := old.editableCopy(old.Kind)
	next.SetDeletionTimestamp(s.timestamp())
	if k.hasGeneration {
		next.SetGeneration(next.GetGeneration() + 1)
	}
	if isNamespace {
		next.Object[statusField] = map[string]any{"phase": "Terminating"}
		s.enqueueDependents(old)
	}
	return s.commit(old, next)
}

// checkDisruptionBudget refuses to evict a running Pod whose PodDisruptionBudget allows no more disruptions.
func (s *Server) checkDisruptionBudget(k *kind, pod *record) error {
	if pod.Kind != podKind {
		return k.noSubresource("eviction")
	}
	if phase := at(pod.value, "status.phase"); phase != "Running" && phase != "Unknown" {
		return nil
	}
	for _, stored := range s.list(schema.GroupKind{Group: policyv1.GroupName, Kind: "PodDisruptionBudget"}) {
		var budget policyv1.PodDisruptionBudget
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.value, &budget); err != nil {
			return err
		}
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		covers := err == nil && budget.Namespace == pod.Namespace && selector.Matches(pod.Labels)
		if covers && budget.Status.DisruptionsAllowed == 0 {
			return apierrors.NewTooManyRequests("the eviction would violate the Pod's disruption budget", 0)
		}
	}
	return nil
}

func (s *Server) remove(old *record) {
	delete(s.records[old.Kind.GroupKind()], types.NamespacedName{Namespace: old.Namespace, Name: old.Name})
	s.revision++
	s.removeFromIndexes(old)
	s.enqueueDependents(old)
	if old.Namespace != "" {
		s.gcQueue = append(s.gcQueue, s.namespace(old.Namespace).Ref)
	}
	s.watch(old, nil)
}

// holders returns the UIDs of the objects whose deletion cascades to r: its owners and its namespace.
func (s *Server) holders(r *record) []types.UID {
	var uids []types.UID
	for _, owner := range r.Owners {
		uids = append(uids, owner.UID)
	}
	if r.Namespace != "" {
		uids = append(uids, s.namespace(r.Namespace).UID)
	}
	return uids
}

func (s *Server) addToIndexes(r *record) {
	s.byUID[r.UID] = r.Ref
	s.index(r.Kind.GroupKind()).Update(r, nil, r.Object)
	for _, uid := range s.holders(r) {
		if s.dependents[uid] == nil {
			s.dependents[uid] = map[object.Ref]bool{}
		}
		s.dependents[uid][r.Ref] = true
	}
	s.gcQueue = append(s.gcQueue, r.Ref)
}

func (s *Server) removeFromIndexes(r *record) {
	if r == nil {
		return
	}
	delete(s.byUID, r.UID)
	s.index(r.Kind.GroupKind()).Update(r, r.Object, nil)
	for _, uid := range s.holders(r) {
		delete(s.dependents[uid], r.Ref)
	}
}

func (s *Server) enqueueDependents(r *record) {
	s.gcQueue = append(s.gcQueue, slices.SortedFunc(maps.Keys(s.dependents[r.UID]), object.Ref.Compare)...)
}

// holdsObjects reports whether r is a Namespace that still contains objects.
func (s *Server) holdsObjects(r *record) bool {
	if r.Kind == namespaceKind {
		for ref := range s.dependents[r.UID] {
			if ref.Namespace == r.Name {
				return true
			}
		}
	}
	return false
}

// collect does the work of the garbage collector and of the namespace controller, until none is left.
func (s *Server) collect() error {
	for len(s.gcQueue) > 0 {
		r := s.find(s.gcQueue[0])
		s.gcQueue = s.gcQueue[1:]
		switch {
		case r == nil:
		case !r.Deleting.IsZero():
			if len(r.Finalizers) == 0 && !s.holdsObjects(r) {
				s.remove(r)
			}
		case s.ownerless(r), r.Namespace != "" && !s.namespace(r.Namespace).Deleting.IsZero():
			if err := s.Delete(r.Ref); err != nil {
				return err
			}
		}
	}
	return nil
}

// ownerless reports whether an object has owner references, and all its owners are gone. As in Kubernetes, an owner in
// another namespace counts as gone.
func (s *Server) ownerless(r *record) bool {
	return len(r.Owners) > 0 && !slices.ContainsFunc(r.Owners, func(owner object.Owner) bool {
		ref, exists := s.byUID[owner.UID]
		return exists && (ref.Namespace == "" || r.Namespace == "" || ref.Namespace == r.Namespace)
	})
}
