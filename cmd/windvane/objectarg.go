package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

// objectArgs requires every argument to have the form KIND/NAME.
func objectArgs(_ *cobra.Command, args []string) error {
	for _, argument := range args {
		if kind, name, _ := strings.Cut(argument, "/"); kind == "" || name == "" || strings.Contains(name, "/") {
			return fmt.Errorf("%q is not of the form KIND/NAME, such as deployment/web", argument)
		}
	}
	return nil
}

// locate returns the object that an argument of the form KIND/NAME refers to, and its resource.
func (c *connection) locate(ctx context.Context, client *kube.Client, arg string) (object.Ref, object.Resource, error) {
	kind, name, _ := strings.Cut(arg, "/")
	resource, err := client.Resolve(ctx, kind)
	ref := object.Ref{Kind: resource.Kind, Name: name}
	if resource.Namespaced {
		ref.Namespace = c.namespace()
	}
	return ref, resource, err
}

// get reads the object that an argument of the form KIND/NAME refers to. It also returns the object's resource.
func (c *connection) get(
	ctx context.Context, client *kube.Client, arg string,
) (*object.Object, object.Resource, error) {
	ref, resource, err := c.locate(ctx, client, arg)
	if err != nil {
		return nil, resource, err
	}
	// The engine's own decoder needs the raw response. With it, the object looks exactly as a rule would see it.
	response, err := client.Do(ctx, kube.Request{Resource: resource, Namespace: ref.Namespace, Name: ref.Name})
	if err != nil {
		return nil, resource, fmt.Errorf("reading %s: %w", ref, err)
	}
	found, err := object.Decode("", ref.Kind, response, object.Whole())
	return found, resource, err
}
