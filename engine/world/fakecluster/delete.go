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

// delete gives what remains of the object, or nil.
func (s *Server) delete(w write, evict bool) (*record, error) {
	k, old, err := s.existing(w)
	if err != nil {
		return nil, err
	}
	if !old.Deleting.IsZero() {
		return old, nil
	}
	if evict {
		if err := s.admitEviction(k, old); err != nil {
			return nil, err
		}
	}
	isNamespace := old.Kind == namespaceKind
	if len(old.Finalizers) == 0 && !isNamespace {
		s.remove(old)
		return nil, nil
	}
	next := old.draft(old.Kind)
	next.SetDeletionTimestamp(s.timestamp())
	if k.hasGeneration {
		next.SetGeneration(next.GetGeneration() + 1)
	}
	if isNamespace {
		next.Object[statusField] = map[string]any{"phase": "Terminating"}
		s.suspectDependents(old)
	}
	return s.commit(old, next)
}

// admitEviction refuses to evict a Pod that has started, and whose disruption budget is spent.
func (s *Server) admitEviction(k *kind, pod *record) error {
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
		if err == nil && budget.Namespace == pod.Namespace && selector.Matches(pod.Labels) && budget.Status.DisruptionsAllowed == 0 {
			return apierrors.NewTooManyRequests("the eviction would violate the Pod's disruption budget", 0)
		}
	}
	return nil
}

func (s *Server) remove(old *record) {
	delete(s.records[old.Kind.GroupKind()], types.NamespacedName{Namespace: old.Namespace, Name: old.Name})
	s.revision++
	s.unlink(old)
	s.suspectDependents(old)
	if old.Namespace != "" {
		s.suspects = append(s.suspects, s.namespace(old.Namespace).Ref)
	}
	s.watch(old, nil)
}

// holders lists the objects that one goes with: its owners and its namespace.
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

func (s *Server) link(r *record) {
	s.byUID[r.UID] = r.Ref
	s.index.add(r)
	for _, uid := range s.holders(r) {
		if s.dependents[uid] == nil {
			s.dependents[uid] = map[object.Ref]bool{}
		}
		s.dependents[uid][r.Ref] = true
	}
	s.suspects = append(s.suspects, r.Ref)
}

func (s *Server) unlink(r *record) {
	if r == nil {
		return
	}
	delete(s.byUID, r.UID)
	s.index.remove(r)
	for _, uid := range s.holders(r) {
		delete(s.dependents[uid], r.Ref)
	}
}

func (s *Server) suspectDependents(r *record) {
	s.suspects = append(s.suspects, slices.SortedFunc(maps.Keys(s.dependents[r.UID]), object.Ref.Compare)...)
}

// holdsObjects reports whether r is a namespace that is not empty.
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

// collect does the work of the garbage collector and of the namespace controller.
func (s *Server) collect() error {
	for len(s.suspects) > 0 {
		r := s.find(s.suspects[0])
		s.suspects = s.suspects[1:]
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

// ownerless reports whether an object names owners, and none is there. One in another namespace does not count.
func (s *Server) ownerless(r *record) bool {
	return len(r.Owners) > 0 && !slices.ContainsFunc(r.Owners, func(owner object.Owner) bool {
		ref, exists := s.byUID[owner.UID]
		return exists && (ref.Namespace == "" || r.Namespace == "" || ref.Namespace == r.Namespace)
	})
}
