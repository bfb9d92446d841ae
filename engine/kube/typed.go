package kube

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/engine/object"
)

// Fetch is Do, with the answer decoded.
func Fetch[T any](ctx context.Context, client *Client, request Request) (answer T, err error) {
	body, err := client.Do(ctx, request)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

// ConfigMaps gives a resource that every cluster serves, so that it needs no discovery.
func ConfigMaps() object.Resource { return core("ConfigMap", "configmaps") }

// Secrets is like ConfigMaps.
func Secrets() object.Resource { return core("Secret", "secrets") }

func core(kind, plural string) object.Resource {
	return object.Resource{Kind: corev1.SchemeGroupVersion.WithKind(kind), Plural: plural, Namespaced: true}
}
