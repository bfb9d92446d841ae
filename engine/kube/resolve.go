package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/restmapper"

	"windvane.dev/windvane/engine/object"
)

// Resolve finds a resource by a name that kubectl accepts: a plural, singular, kind or short name in any case,
// optionally followed by ".group" or ".version.group". If several match, the API server's order of preference decides.
func (c *Client) Resolve(ctx context.Context, name string) (object.Resource, error) {
	groups, err := c.catalog.everything.get(ctx, struct{}{})
	if err != nil {
		return object.Resource{}, err
	}
	kind, ok := findKind(groups, name)
	if !ok {
		return object.Resource{}, fmt.Errorf("the cluster serves no kind or resource called %q", name)
	}
	return c.Resource(ctx, kind)
}

// AllWatchable returns the resource of every kind that can be watched, in the most preferred version that has the kind.
func (c *Client) AllWatchable(ctx context.Context) (resources []object.Resource, err error) {
	groups, err := c.catalog.everything.get(ctx, struct{}{})
	seen := map[schema.GroupKind]bool{}
	for _, group := range groups {
		for _, version := range group.Group.Versions {
			served := group.VersionedResources[version.Version]
			for _, r := range served {
				kind := schema.GroupVersionKind{Group: group.Group.Name, Version: version.Version, Kind: r.Kind}
				if isSubresource(r) || seen[kind.GroupKind()] || !slices.Contains(r.Verbs, "watch") {
					continue
				}
				seen[kind.GroupKind()] = true
				resource, _ := findResource(served, kind)
				resources = append(resources, resource.Resource)
			}
		}
	}
	return resources, err
}

// loadEverything returns the resources of all API groups.
func (c *catalog) loadEverything(ctx context.Context, _ struct{}) ([]*restmapper.APIGroupResources, error) {
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, c.discovery())
	if err != nil {
		return nil, fmt.Errorf("discovering the cluster's kinds: %w", c.client.transportError(ctx, err))
	}
	return groups, nil
}

// findKind prefers any full name to a short name. It is used in place of restmapper's shortcut expander, which runs
// discovery again and chooses at random between groups that share a short name.
func findKind(groups []*restmapper.APIGroupResources, text string) (kind schema.GroupVersionKind, found bool) {
	name, qualifier, _ := strings.Cut(strings.ToLower(text), ".")
	for _, group := range groups {
		for _, version := range group.Group.Versions {
			gv := schema.GroupVersion{Group: group.Group.Name, Version: version.Version}
			if name == "" || !slices.Contains([]string{"", gv.Group, gv.Version + "." + gv.Group}, qualifier) {
				continue
			}
			for _, r := range group.VersionedResources[gv.Version] {
				switch {
				case isSubresource(r):
				case slices.Contains([]string{r.Name, r.SingularName, strings.ToLower(r.Kind)}, name):
					return gv.WithKind(r.Kind), true
				case !found && slices.Contains(r.ShortNames, name):
					kind, found = gv.WithKind(r.Kind), true
				}
			}
		}
	}
	return kind, found
}
