package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/suggest"
)

// catalog caches the discovery data and OpenAPI schemas of one cluster.
//
// It is used in place of client-go's cached RESTMapper, which loads every API group at once, can only be reset as a
// whole, and does not say whether a kind has a status subresource. The catalog loads one group version at a time, so
// start-up asks only for what the rules name, and a broken aggregated API delays no other kind.
type catalog struct {
	// client is the client that New returned. It impersonates nobody.
	client    *Client
	resources memo[schema.GroupVersionKind, servedResource]
	groups    memo[struct{}, []metav1.APIGroup]
	versions  memo[schema.GroupVersion, []metav1.APIResource]
	documents memo[schema.GroupVersion, openapi.Document]
	schemas   memo[schema.GroupVersionKind, *openapi.Schema]
	// everything is loaded only by commands, for which a user names a kind without its group.
	everything memo[struct{}, []*restmapper.APIGroupResources]
}

// servedResource is a resource with the verbs that discovery lists for it.
type servedResource struct {
	object.Resource
	verbs []string
}

func newCatalog(client *Client) *catalog {
	c := &catalog{client: client}
	c.resources.load = c.loadResource
	c.resources.keep = func(servedResource) bool { return true }
	c.groups.load = c.loadGroups
	c.everything.load = c.loadEverything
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
	served, err := c.catalog.resources.get(ctx, kind)
	return served.Resource, err
}

// Watchable is Resource for a kind that is to be cached. The error is a *NotWatchableError if that is not possible.
func (c *Client) Watchable(ctx context.Context, kind schema.GroupVersionKind) (object.Resource, error) {
	served, err := c.catalog.resources.get(ctx, kind)
	if len(served.verbs) > 0 && (!slices.Contains(served.verbs, "list") || !slices.Contains(served.verbs, "watch")) {
		return object.Resource{}, &NotWatchableError{Kind: kind, Verbs: served.verbs}
	}
	return served.Resource, err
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
	c.catalog.groups.forget(struct{}{})
	c.catalog.versions.forget(kind.GroupVersion())
	c.catalog.documents.forget(kind.GroupVersion())
	c.catalog.resources.forget(kind)
	c.catalog.schemas.forget(kind)
}

func (c *catalog) loadResource(ctx context.Context, kind schema.GroupVersionKind) (servedResource, error) {
	served, err := c.versions.get(ctx, kind.GroupVersion())
	if resource, ok := findResource(served, kind); ok {
		return resource, nil
	}
	var notServed *NotServedError
	if err == nil {
		notServed, err = c.describeAbsence(ctx, kind)
	}
	if err != nil {
		return servedResource{}, fmt.Errorf("discovering %s in %s: %w", kind.Kind, kind.GroupVersion(), err)
	}
	return servedResource{}, notServed
}

// loadVersion returns the resources of a group version, or none if the group version is not served.
func (c *catalog) loadVersion(ctx context.Context, version schema.GroupVersion) ([]metav1.APIResource, error) {
	path, err := versionPath(version)
	if err != nil {
		return nil, err
	}
	list, err := c.discovery().ServerResourcesForGroupVersionWithContext(ctx, version.String())
	switch {
	case IsUnknownPath(err), apierrors.IsNotFound(err):
		return nil, c.confirmNotServed(ctx, version, c.client.transportError(ctx, err))
	case err != nil:
		return nil, c.client.transportError(ctx, err)
	case list.GroupVersion != version.String(), list.Kind == "" && list.APIResources == nil:
		// client-go takes any JSON object for an empty list, which would wrongly mean that no kind is served.
		return nil, fmt.Errorf("the response to GET %s is not an APIResourceList", path)
	}
	return list.APIResources, nil
}

// confirmNotServed returns nil if a 404 for a group version means that it is not served. A
// proxy answers 404 too, so the server must list its groups. A group version that has just
// been installed or removed may be listed all the same.
func (c *catalog) confirmNotServed(ctx context.Context, version schema.GroupVersion, notFound error) error {
	groups, err := c.groups.get(ctx, struct{}{})
	if err != nil {
		return err
	}
	unknown, ok := errors.AsType[*unknownPathError](notFound)
	if !slices.Contains(versionsOf(groups, version.Group), version.Version) || ok && unknown.fromServer {
		return nil
	}
	return c.client.base.foreign(http.StatusNotFound, "the server lists "+version.String()+" among its groups")
}

// loadGroups returns the API groups other than the core group. That takes one request, which no aggregated API delays.
func (c *catalog) loadGroups(ctx context.Context, _ struct{}) ([]metav1.APIGroup, error) {
	body, err := c.client.get(ctx, "/apis")
	if err != nil {
		return nil, err
	}
	var list metav1.APIGroupList
	if json.Unmarshal(body, &list) != nil || len(list.Groups) == 0 {
		return nil, c.client.base.foreign(http.StatusOK, "GET /apis lists no groups")
	}
	return list.Groups, nil
}

func versionsOf(groups []metav1.APIGroup, name string) (versions []string) {
	if name == "" {
		return []string{"v1"}
	}
	for i := range groups {
		if groups[i].Name == name {
			for _, version := range groups[i].Versions {
				versions = append(versions, version.Version)
			}
		}
	}
	return versions
}

func findResource(served []metav1.APIResource, kind schema.GroupVersionKind) (servedResource, bool) {
	for _, r := range served {
		if r.Kind != kind.Kind || isSubresource(r) {
			continue
		}
		hasStatus := slices.ContainsFunc(served, func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/status" })
		resource := object.Resource{Kind: kind, Plural: r.Name, Namespaced: r.Namespaced, HasStatus: hasStatus}
		return servedResource{Resource: resource, verbs: r.Verbs}, true
	}
	return servedResource{}, false
}

func isSubresource(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") }

// describeAbsence returns the error for a kind that its group version lacks. It fails unless every version of the group
// answers, because callers take a kind that no version serves for one that has no objects.
func (c *catalog) describeAbsence(ctx context.Context, kind schema.GroupVersionKind) (*NotServedError, error) {
	groups, err := c.groups.get(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	notServed := &NotServedError{Kind: kind}
	var kinds []string
	for _, version := range versionsOf(groups, kind.Group) {
		other := kind.GroupKind().WithVersion(version)
		served, err := c.versions.get(ctx, other.GroupVersion())
		if err != nil {
			return nil, err
		}
		if _, ok := findResource(served, other); ok && other != kind {
			notServed.Versions = append(notServed.Versions, version)
		}
		for i := range served {
			if !isSubresource(served[i]) {
				kinds = append(kinds, served[i].Kind)
			}
		}
	}
	if !slices.Contains(kinds, kind.Kind) {
		notServed.Suggestion = suggest.DidYouMean(cmp.Or(suggest.Nearest(kind.Kind, kinds), nearestGroup(groups, kind.Group)))
	}
	return notServed, nil
}

// nearestGroup returns the group of which a name is likely a misspelling. It returns "" if the name is a served group.
func nearestGroup(groups []metav1.APIGroup, name string) string {
	if versionsOf(groups, name) != nil {
		return ""
	}
	names := make([]string, len(groups))
	for i := range groups {
		names[i] = groups[i].Name
	}
	return suggest.Nearest(name, names)
}
