package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/openapi"
)

// catalog caches the discovery data and OpenAPI schemas of one cluster.
//
// It is used in place of client-go's cached RESTMapper, which loads every API group at once, can only be reset as a
// whole, and does not say whether a kind has a status subresource. The catalog loads one group version at a time, so
// start-up asks only for what the rules name, and a broken aggregated API delays no other kind.
type catalog struct {
	// client is the client that New returned. It impersonates nobody.
	client    *Client
	resources memo[schema.GroupVersionKind, object.Resource]
	versions  memo[schema.GroupVersion, []metav1.APIResource]
	documents memo[schema.GroupVersion, openapi.Document]
	schemas   memo[schema.GroupVersionKind, *openapi.Schema]
}

func newCatalog(client *Client) *catalog {
	c := &catalog{client: client}
	c.resources.load = c.loadResource
	c.resources.keep = func(object.Resource) bool { return true }
	c.versions.load = c.loadVersion
	c.documents.load = c.loadDocument
	c.schemas.load = c.loadSchema
	c.schemas.keep = func(s *openapi.Schema) bool { return s != nil }
	return c
}

func (c *catalog) discovery() *discovery.DiscoveryClient {
	return discovery.NewDiscoveryClient(c.client.requests)
}

// Resource returns the resource that serves a kind. The result is cached until Forget, and an error for a second.
// The error is a *NotServedError only if the API server said so, and never because discovery failed.
func (c *Client) Resource(ctx context.Context, kind schema.GroupVersionKind) (object.Resource, error) {
	return c.catalog.resources.get(ctx, kind)
}

// AcceptsCreates asks the API server, past the cache, whether it serves a kind with the verb create.
// It stops doing so as soon as the deletion of the kind's CRD begins.
func (c *Client) AcceptsCreates(ctx context.Context, kind schema.GroupVersionKind) (bool, error) {
	served, err := c.catalog.loadVersion(ctx, kind.GroupVersion())
	return slices.ContainsFunc(served, func(r metav1.APIResource) bool {
		return r.Kind == kind.Kind && !isSubresource(r) && slices.Contains(r.Verbs, "create")
	}), err
}

// Forget drops a kind's cached discovery data and schema.
func (c *Client) Forget(kind schema.GroupVersionKind) {
	c.catalog.versions.forget(kind.GroupVersion())
	c.catalog.documents.forget(kind.GroupVersion())
	c.catalog.resources.forget(kind)
	c.catalog.schemas.forget(kind)
}

func (c *catalog) loadResource(ctx context.Context, kind schema.GroupVersionKind) (object.Resource, error) {
	served, err := c.versions.get(ctx, kind.GroupVersion())
	if err != nil {
		return object.Resource{}, fmt.Errorf("discovering %s: %w", kind.GroupVersion(), err)
	}
	if resource, ok := findResource(served, kind); ok {
		return resource, nil
	}
	return object.Resource{}, &NotServedError{Kind: kind, Versions: c.otherVersions(ctx, kind)}
}

// loadVersion returns the resources of a group version, or none if the group version is not served.
func (c *catalog) loadVersion(ctx context.Context, version schema.GroupVersion) ([]metav1.APIResource, error) {
	path, err := versionPath(version)
	if err != nil {
		return nil, err
	}
	list, err := c.discovery().ServerResourcesForGroupVersionWithContext(ctx, version.String())
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, c.client.transportError(ctx, err)
	case list.GroupVersion != version.String(), list.Kind == "" && list.APIResources == nil:
		// client-go takes any JSON object for an empty list, which would wrongly mean that no kind is served.
		return nil, fmt.Errorf("the response to GET %s is not an APIResourceList", path)
	}
	return list.APIResources, nil
}

func findResource(served []metav1.APIResource, kind schema.GroupVersionKind) (object.Resource, bool) {
	for _, r := range served {
		if r.Kind != kind.Kind || isSubresource(r) {
			continue
		}
		hasStatus := slices.ContainsFunc(served, func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/status" })
		return object.Resource{Kind: kind, Plural: r.Name, Namespaced: r.Namespaced, HasStatus: hasStatus}, true
	}
	return object.Resource{}, false
}

func isSubresource(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") }

// otherVersions returns the other versions of its group that serve a kind. It is only a hint, so it ignores errors.
func (c *catalog) otherVersions(ctx context.Context, kind schema.GroupVersionKind) []string {
	var group metav1.APIGroup
	if kind.Group == "" {
		group.Versions = []metav1.GroupVersionForDiscovery{{Version: "v1"}}
	} else if body, err := c.client.get(ctx, "/apis/"+kind.Group); err == nil {
		// The discovery client has no call for a single group.
		_ = json.Unmarshal(body, &group)
	}
	var versions []string
	for _, candidate := range group.Versions {
		other := kind.GroupKind().WithVersion(candidate.Version)
		served, _ := c.versions.get(ctx, other.GroupVersion())
		if _, ok := findResource(served, other); ok && other != kind {
			versions = append(versions, other.Version)
		}
	}
	return versions
}
