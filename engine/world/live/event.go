package live

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
)

// Event implements world.Writer.
func (s *Client) Event(ctx context.Context, on *object.Object, event world.Event) error {
	if on.Kind.Kind == "Event" && event.Own {
		return nil // A rule that watches Events would see this one, and might fail on it too.
	}
	err := s.world.clusters.Event(ctx, on, event)
	if !event.Own {
		s.world.noteDenial(s.world.clusters.Local(), err, false)
	}
	return s.stall(err)
}

var namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
