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
func (s *Server) admit(k *kind, w write, old *record, next *unstructured.Unstructured) error {
	ref := w.ref
	metadata := field.NewPath("metadata")
	errs := apivalidation.ValidateObjectMetaAccessor(next, k.Namespaced, k.checkName, metadata)
	was := blank(ref)
	var before map[string]any
	if old != nil {
		before = old.in(ref.Kind)
		was.Object = before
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
		k.validate(before, next.Object),
	)
	if !w.partial {
		errs = append(errs, k.newlyMissing(before, next.Object)...)
	}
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

// newlyMissing reports the required fields that a write leaves out. Those that the object lacked before are not the
// writer's fault. old is nil for a creation.
func (k *kind) newlyMissing(old, next map[string]any) field.ErrorList {
	missing := k.checkRequired(next)
	if len(missing) == 0 || old == nil {
		return missing
	}
	before := k.checkRequired(old)
	return slices.DeleteFunc(missing, func(err *field.Error) bool {
		return slices.ContainsFunc(before, func(earlier *field.Error) bool { return earlier.Field == err.Field })
	})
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
