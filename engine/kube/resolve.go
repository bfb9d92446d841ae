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
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, c.catalog.discovery())
	if err != nil {
		return object.Resource{}, fmt.Errorf("discovering the cluster's kinds: %w", c.transportError(ctx, err))
	}
	kind, ok := findKind(groups, name)
	if !ok {
		return object.Resource{}, fmt.Errorf("the cluster serves no kind or resource called %q", name)
	}
	return c.Resource(ctx, kind)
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
