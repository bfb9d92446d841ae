package clusters

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
)

// Event creates a Kubernetes Event about an object of the local cluster, with the engine's own identity.
// If the object's namespace is terminating or gone, the Event is dropped without an error.
func (p *Pool) Event(ctx context.Context, on *object.Object, event world.Event) error {
	now := metav1.Now()
	involved := corev1.ObjectReference{Namespace: on.Namespace, Name: on.Name, UID: on.UID}
	involved.SetGroupVersionKind(on.Kind)
	events := p.Client.Dynamic().
		Resource(corev1.SchemeGroupVersion.WithResource("events")).
		Namespace(cmp.Or(on.Namespace, metav1.NamespaceDefault))
	_, err := kube.Save(ctx, events, &corev1.Event{
		TypeMeta:            metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta:          metav1.ObjectMeta{Name: kube.Label(on.Name) + "." + strings.ToLower(rand.Text()[:16])},
		InvolvedObject:      involved,
		Type:                event.Type,
		Reason:              event.Reason,
		Message:             event.Message,
		Source:              corev1.EventSource{Component: "windvane"},
		FirstTimestamp:      now,
		LastTimestamp:       now,
		Count:               1,
		ReportingController: "windvane.dev/windvane",
		ReportingInstance:   p.Instance,
	})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
