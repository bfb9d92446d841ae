package clusters

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
)

var events = object.Resource{Kind: corev1.SchemeGroupVersion.WithKind("Event"), Plural: "events", Namespaced: true}

// Event records an Event on an object of the engine's cluster. A namespace that is going takes none.
func (c *Pool) Event(ctx context.Context, on *object.Object, event world.Event) error {
	now, namespace := metav1.Now(), cmp.Or(on.Namespace, metav1.NamespaceDefault)
	apiVersion, kind := on.Kind.ToAPIVersionAndKind()
	body, err := json.Marshal(corev1.Event{
		TypeMeta:       metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta:     metav1.ObjectMeta{Name: kube.Label(on.Name) + "." + strings.ToLower(rand.Text()[:16])},
		InvolvedObject: corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: on.Namespace, Name: on.Name, UID: on.UID},
		Type:           event.Type, Reason: event.Reason, Message: event.Message,
		Source:         corev1.EventSource{Component: "windvane"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
		ReportingController: "windvane.dev/windvane", ReportingInstance: c.Instance,
	})
	if err != nil {
		return err
	}
	_, err = c.Client.Do(ctx, kube.Request{Method: http.MethodPost, Resource: events, Namespace: namespace, Body: body})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
