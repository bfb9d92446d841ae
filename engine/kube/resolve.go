package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
)

const aggregatedDiscovery = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

// directory is aggregated discovery, in the server's order of preference.
type directory struct {
	Items []struct {
		Metadata struct{ Name string }
		Versions []struct {
			Version   string
			Resources []listing
		}
	}
}

type listing struct {
	Resource, SingularResource string
	ShortNames                 []string
	ResponseKind               struct{ Kind string }
}

// Resolve finds a resource by a name as kubectl takes it: a plural, singular,
// kind or short name in any case, perhaps followed by ".group" or
// ".version.group". Among several, the server's preference decides.
func (c *Client) Resolve(ctx context.Context, name string) (object.Resource, error) {
	var all directory
	for _, path := range []string{"/api", "/apis"} {
		part, err := fetchJSON[directory](ctx, c.catalog.client, path, aggregatedDiscovery)
		if err != nil {
			return object.Resource{}, fmt.Errorf("discovering the cluster's kinds: %w", err)
		}
		all.Items = append(all.Items, part.Items...)
	}
	kind, ok := all.find(name)
	if !ok {
		return object.Resource{}, fmt.Errorf("the cluster serves no kind or resource called %q", name)
	}
	return c.Resource(ctx, kind)
}

// find prefers any full name to a short one.
func (d directory) find(text string) (kind schema.GroupVersionKind, found bool) {
	name, qualifier, _ := strings.Cut(strings.ToLower(text), ".")
	for _, group := range d.Items {
		for _, version := range group.Versions {
			at := schema.GroupVersion{Group: group.Metadata.Name, Version: version.Version}
			if !slices.Contains([]string{"", at.Group, at.Version + "." + at.Group}, qualifier) {
				continue
			}
			for _, r := range version.Resources {
				switch {
				case r.ResponseKind.Kind == "" || name == "":
				case name == r.Resource || name == r.SingularResource || strings.EqualFold(name, r.ResponseKind.Kind):
					return at.WithKind(r.ResponseKind.Kind), true
				case !found && slices.Contains(r.ShortNames, name):
					kind, found = at.WithKind(r.ResponseKind.Kind), true
				}
			}
		}
	}
	return kind, found
}
