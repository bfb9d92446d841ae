package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/openapi"
)

// NotServedError says that the server answered, and does not serve a kind in that version.
type NotServedError struct {
	Kind schema.GroupVersionKind
	// Versions are those of the same group in which the kind is served.
	Versions []string
}

func (e *NotServedError) Error() string {
	text := fmt.Sprintf("the cluster does not serve %s in %s", e.Kind.Kind, e.Kind.GroupVersion())
	if len(e.Versions) > 0 {
		text += "; it is served in " + strings.Join(e.Versions, ", ")
	}
	return text
}

// catalog is what one cluster serves. It asks with the identity that made it.
type catalog struct {
	client    *Client
	resources memo[schema.GroupVersionKind, object.Resource]
	versions  memo[schema.GroupVersion, []metav1.APIResource]
	documents memo[schema.GroupVersion, openapi.Document]
	schemas   memo[schema.GroupVersionKind, *openapi.Schema]
}

func newCatalog(client *Client) *catalog {
	c := &catalog{client: client}
	c.resources.ask, c.resources.keep = c.askResource, func(object.Resource) bool { return true }
	c.versions.ask, c.documents.ask = c.askVersion, c.askDocument
	c.schemas.ask, c.schemas.keep = c.askSchema, func(s *openapi.Schema) bool { return s != nil }
	return c
}

// Resource says how the cluster serves a kind, asking about its group version
// alone. The answer stands until Forget. A *NotServedError or a failure stands
// for a second, and a failure is never a *NotServedError.
func (c *Client) Resource(ctx context.Context, kind schema.GroupVersionKind) (object.Resource, error) {
	return c.catalog.resources.get(ctx, kind)
}

// Forget drops what is known of a kind, its schema included.
func (c *Client) Forget(kind schema.GroupVersionKind) {
	c.catalog.versions.forget(kind.GroupVersion())
	c.catalog.documents.forget(kind.GroupVersion())
	c.catalog.resources.forget(kind)
	c.catalog.schemas.forget(kind)
}

func (c *catalog) askResource(ctx context.Context, kind schema.GroupVersionKind) (object.Resource, error) {
	served, err := c.versions.get(ctx, kind.GroupVersion())
	if err != nil {
		return object.Resource{}, fmt.Errorf("discovering %s: %w", kind.GroupVersion(), err)
	}
	if resource, ok := findResource(served, kind); ok {
		return resource, nil
	}
	return object.Resource{}, &NotServedError{Kind: kind, Versions: c.otherVersions(ctx, kind)}
}

// askVersion lists the resources of a group version: none if it is not served.
func (c *catalog) askVersion(ctx context.Context, version schema.GroupVersion) ([]metav1.APIResource, error) {
	path, err := versionPath(version)
	if err != nil {
		return nil, err
	}
	list, err := fetchJSON[metav1.APIResourceList](ctx, c.client, path, "")
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case list.GroupVersion != version.String():
		return nil, fmt.Errorf("the answer to GET %s is no list of its resources", path)
	}
	return list.APIResources, nil
}

func findResource(served []metav1.APIResource, kind schema.GroupVersionKind) (object.Resource, bool) {
	for _, candidate := range served {
		if candidate.Kind != kind.Kind || strings.Contains(candidate.Name, "/") {
			continue
		}
		hasStatus := slices.ContainsFunc(served, func(r metav1.APIResource) bool { return r.Name == candidate.Name+"/status" })
		return object.Resource{Kind: kind, Plural: candidate.Name, Namespaced: candidate.Namespaced, HasStatus: hasStatus}, true
	}
	return object.Resource{}, false
}

// otherVersions names the versions that do serve a kind. It is a hint, so it leaves out what it cannot learn.
func (c *catalog) otherVersions(ctx context.Context, kind schema.GroupVersionKind) []string {
	candidates := []metav1.GroupVersionForDiscovery{{Version: "v1"}}
	if kind.Group != "" {
		group, _ := fetchJSON[metav1.APIGroup](ctx, c.client, "/apis/"+kind.Group, "")
		candidates = group.Versions
	}
	var versions []string
	for _, candidate := range candidates {
		other := kind.GroupKind().WithVersion(candidate.Version)
		served, _ := c.versions.get(ctx, other.GroupVersion())
		if _, ok := findResource(served, other); ok && other != kind {
			versions = append(versions, other.Version)
		}
	}
	return versions
}
