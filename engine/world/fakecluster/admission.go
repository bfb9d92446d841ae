package fakecluster

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"windvane.dev/windvane/engine/object"
)

// admit validates the next state of an object, and sets the metadata that the API server owns: UID, timestamps and
// generation. Old is nil for a creation.
func (s *Server) admit(k *kind, ref object.Ref, old *record, next *unstructured.Unstructured) error {
	metadata := field.NewPath("metadata")
	errs := apivalidation.ValidateObjectMetaAccessor(next, k.Namespaced, k.checkName, metadata)
	was := blank(ref)
	if old != nil {
		was.Object = old.in(ref.Kind)
		if !old.Deleting.IsZero() {
			path := metadata.Child("finalizers")
			errs = append(errs, apivalidation.ValidateNoNewFinalizers(next.GetFinalizers(), old.Finalizers, path)...)
		}
		errs = append(errs, k.checkImmutable(was.Object, next.Object)...)
	} else if err := s.checkNamespace(k, ref); err != nil {
		return err
	}
	errs = slices.Concat(errs,
		apivalidation.ValidateImmutableField(next.GetName(), ref.Name, metadata.Child("name")),
		apivalidation.ValidateImmutableField(next.GetNamespace(), ref.Namespace, metadata.Child("namespace")),
		k.validate(next.Object),
	)
	if len(errs) > 0 {
		return apierrors.NewInvalid(ref.Kind.GroupKind(), ref.Name, errs)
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
	if k.hasGeneration && (old == nil || !reflect.DeepEqual(k.generationFields(was), k.generationFields(next))) {
		next.SetGeneration(was.GetGeneration() + 1)
	}
	return nil
}

// checkNamespace rejects a new object whose namespace is missing or terminating, as the NamespaceLifecycle admission
// plugin does.
func (s *Server) checkNamespace(k *kind, ref object.Ref) error {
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
