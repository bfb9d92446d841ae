package kube

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"

	"windvane.dev/windvane/engine/object"
)

// ConfigMaps returns the ConfigMap resource. Every cluster serves it, so it needs no discovery.
func ConfigMaps() object.Resource { return core("ConfigMap", "configmaps") }

// Secrets returns the Secret resource. Every cluster serves it, so it needs no discovery.
func Secrets() object.Resource { return core("Secret", "secrets") }

func core(kind, plural string) object.Resource {
	return object.Resource{Kind: corev1.SchemeGroupVersion.WithKind(kind), Plural: plural, Namespaced: true}
}

// DynamicFor returns the dynamic client for a resource in a namespace. The namespace is ignored if the resource is
// cluster-scoped.
func (c *Client) DynamicFor(resource object.Resource, namespace string) dynamic.ResourceInterface {
	return c.Dynamic().
		Resource(resource.Kind.GroupVersion().WithResource(resource.Plural)).
		Namespace(Request{Resource: resource, Namespace: namespace}.namespace())
}
