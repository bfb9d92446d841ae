package fakecluster

import (
	"fmt"
	"reflect"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"windvane.dev/windvane/engine/object"
)

// admit validates a state, and sets the metadata that belongs to the server.
func (s *Server) admit(k *kind, ref object.Ref, old *record, next *unstructured.Unstructured) error {
	metadata := field.NewPath("metadata")
	faults := apivalidation.ValidateObjectMetaAccessor(next, k.Namespaced, k.checkName, metadata)
	was := blank(ref)
	if old != nil {
		was.Object = old.in(ref.Kind)
		if !old.Deleting.IsZero() {
			faults = append(faults, apivalidation.ValidateNoNewFinalizers(next.GetFinalizers(), old.Finalizers, metadata.Child("finalizers"))...)
		}
		faults = append(faults, k.checkImmutable(was.Object, next.Object)...)
	} else if err := s.admitInto(k, ref); err != nil {
		return err
	}
	faults = append(faults, apivalidation.ValidateImmutableField(next.GetName(), ref.Name, metadata.Child("name"))...)
	faults = append(faults, apivalidation.ValidateImmutableField(next.GetNamespace(), ref.Namespace, metadata.Child("namespace"))...)
	if faults = append(faults, k.validate(next.Object)...); len(faults) > 0 {
		return apierrors.NewInvalid(ref.Kind.GroupKind(), ref.Name, faults)
	}
	if old == nil {
		was.SetUID(types.UID(uuid.NewSHA1(uuid.Nil, fmt.Append(nil, s.cluster, "/", s.revision)).String()))
		was.SetCreationTimestamp(*s.timestamp())
	}
	next.SetUID(was.GetUID())
	next.SetResourceVersion(was.GetResourceVersion())
	next.SetCreationTimestamp(was.GetCreationTimestamp())
	next.SetDeletionTimestamp(was.GetDeletionTimestamp())
	next.SetGeneration(was.GetGeneration())
	if k.hasGeneration && (old == nil || !reflect.DeepEqual(k.intent(was), k.intent(next))) {
		next.SetGeneration(was.GetGeneration() + 1)
	}
	return nil
}

// admitInto refuses a new object whose namespace is missing or on its way out.
func (s *Server) admitInto(k *kind, ref object.Ref) error {
	namespace := s.namespace(ref.Namespace)
	switch {
	case !k.Namespaced:
		return nil
	case namespace == nil:
		return namespaceNotFound(ref.Namespace)
	case !namespace.Deleting.IsZero():
		return namespaceTerminating(k, ref)
	}
	return nil
}
