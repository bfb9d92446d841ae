package fakecluster

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/object"
)

func (k *kind) conflict(ref object.Ref) error {
	return apierrors.NewConflict(k.groupResource(), ref.Name,
		errors.New("the object is not the one that the request was made for"))
}

func (k *kind) noSubresource(name string) error {
	resource := k.groupResource()
	resource.Resource += "/" + name
	return apierrors.NewNotFound(resource, "")
}

func namespaceNotFound(name string) error {
	return apierrors.NewNotFound(corev1.Resource("namespaces"), name)
}

func namespaceTerminating(k *kind, ref object.Ref) error {
	err := apierrors.NewForbidden(k.groupResource(), ref.Name,
		fmt.Errorf("namespace %s is being terminated", ref.Namespace))
	err.ErrStatus.Details.Causes = []metav1.StatusCause{
		{Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace"},
	}
	return err
}
