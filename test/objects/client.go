// Package objects reads and writes Kubernetes objects of any kind, given as YAML
// text or by a reference.
//
// A reference is "Kind/name", in the client's namespace if the kind has
// namespaces, or "Kind/namespace/name". A kind is "ConfigMap" or "Widget.some.group".
package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	yamlstream "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/test/process"
)

// FieldManager is the name under which a Client writes.
const FieldManager = "tester"

// Object is a Kubernetes object.
type Object = *unstructured.Unstructured

// Client reads and writes objects. It is safe for concurrent use.
type Client struct {
	// Dynamic is the underlying dynamic client.
	Dynamic dynamic.Interface
	// HideGroup, if set, reports whether to leave an API group out of discovery. Tests use it to hide each other's
	// CRDs, whose kinds may have the same names.
	HideGroup func(group string) bool

	namespace string
	discovery discovery.DiscoveryInterface

	mu     sync.Mutex
	mapper meta.RESTMapper
}

// NewClient returns a client for which namespace is the default.
func NewClient(config *rest.Config, namespace string) (c *Client, err error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	c = &Client{namespace: namespace, mapper: restmapper.NewDiscoveryRESTMapper(nil)}
	if c.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfig(config)
	return c, err
}

// Parse reads the documents of a YAML text, and skips empty ones.
func Parse(text string) ([]Object, error) {
	var all []Object
	for documents := yamlstream.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var content wholeNumbers
		if err := documents.Decode(&content); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		if len(content) > 0 {
			all = append(all, &unstructured.Unstructured{Object: content})
		}
	}
}

// wholeNumbers decodes integers as int64 rather than float64, as unstructured objects do.
type wholeNumbers map[string]any

func (w *wholeNumbers) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, (*map[string]any)(w))
}

// Apply force-applies each document of text with server-side apply, and returns the resulting objects. After applying a
// CRD, it waits until the new kind is served.
func (c *Client) Apply(ctx context.Context, text string) ([]Object, error) {
	all, err := Parse(text)
	if err != nil {
		return nil, err
	}
	for i, object := range all {
		if all[i], err = c.ApplyObject(ctx, object); err != nil {
			return nil, fmt.Errorf("applying %s/%s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return all, nil
}

// ApplyObject is Apply for one parsed object.
func (c *Client) ApplyObject(ctx context.Context, object Object) (Object, error) {
	kind := object.GroupVersionKind()
	mapping, err := c.mapping(schema.GroupVersionResource{
		Group:    kind.Group,
		Version:  kind.Version,
		Resource: kind.Kind,
	})
	if err != nil {
		return nil, err
	}
	options := metav1.ApplyOptions{FieldManager: FieldManager, Force: true}
	live, err := c.in(mapping, object.GetNamespace()).Apply(ctx, object.GetName(), object, options)
	if err != nil || kind.Kind != "CustomResourceDefinition" {
		return live, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return live, process.Await(ctx, func() error {
		_, err := c.List(ctx, Field(live, "spec.names.kind")+"."+Field(live, "spec.group"), "")
		return err
	})
}

// Put applies the object that ref names, with these other fields.
func (c *Client) Put(ctx context.Context, ref string, fields Object) (Object, error) {
	mapping, namespace, name, err := c.resolve(ref)
	if err != nil {
		return nil, err
	}
	object := fields.DeepCopy()
	object.SetGroupVersionKind(mapping.GroupVersionKind)
	object.SetNamespace(cmp.Or(namespace, object.GetNamespace()))
	object.SetName(name)
	return c.ApplyObject(ctx, object)
}

// Get returns the object that ref names.
func (c *Client) Get(ctx context.Context, ref string) (Object, error) {
	resource, name, err := c.Locate(ref)
	if err != nil {
		return nil, err
	}
	return resource.Get(ctx, name, metav1.GetOptions{})
}

// List returns the objects of "Kind", "Kind/namespace" or "Kind/*" that match a
// label selector, sorted by namespace and name.
// With no selector, it leaves out the ConfigMaps in which an engine publishes its status.
func (c *Client) List(ctx context.Context, kind, selector string) ([]Object, error) {
	selector = cmp.Or(selector, "!windvane.dev/status")
	resource, _, err := c.Locate(kind + "/")
	if err != nil {
		return nil, err
	}
	list, err := resource.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	all := make([]Object, len(list.Items))
	for i := range list.Items {
		all[i] = &list.Items[i]
	}
	return all, nil
}

// Patch sends YAML as a merge patch, or as a JSON patch if it is a list.
func (c *Client) Patch(ctx context.Context, ref, patch string, subresources ...string) (Object, error) {
	resource, name, err := c.Locate(ref)
	if err != nil {
		return nil, err
	}
	body, err := yaml.YAMLToJSON([]byte(patch))
	if err != nil {
		return nil, err
	}
	format := types.MergePatchType
	if body[0] == '[' {
		format = types.JSONPatchType
	}
	return resource.Patch(ctx, name, format, body, metav1.PatchOptions{FieldManager: FieldManager}, subresources...)
}

// Delete deletes the object that ref names, and does not wait for it to go.
func (c *Client) Delete(ctx context.Context, ref string, propagation metav1.DeletionPropagation) error {
	resource, name, err := c.Locate(ref)
	if err != nil {
		return err
	}
	return resource.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: &propagation})
}

// Locate returns the client and the name for a reference.
func (c *Client) Locate(ref string) (dynamic.ResourceInterface, string, error) {
	mapping, namespace, name, err := c.resolve(ref)
	if err != nil {
		return nil, "", err
	}
	return c.in(mapping, namespace), name, nil
}

func (c *Client) resolve(ref string) (mapping *meta.RESTMapping, namespace, name string, err error) {
	parts := strings.Split(ref, "/")
	if len(parts) == 2 {
		parts = slices.Insert(parts, 1, "")
	}
	if len(parts) != 3 {
		return nil, "", "", fmt.Errorf("%q is neither Kind/name nor Kind/namespace/name", ref)
	}
	mapping, err = c.Mapping(parts[0])
	return mapping, parts[1], parts[2], err
}

// Mapping returns the REST mapping of "Kind" or "Kind.group".
func (c *Client) Mapping(kind string) (*meta.RESTMapping, error) {
	return c.mapping(schema.ParseGroupResource(kind).WithVersion(""))
}

// mapping resolves a resource, and refreshes discovery if it is unknown. Callers put a kind in the Resource field,
// which works because RESTMappers accept the singular name.
func (c *Client) mapping(partial schema.GroupVersionResource) (*meta.RESTMapping, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kind, err := c.mapper.KindFor(partial)
	if meta.IsNoMatchError(err) {
		if err := c.discover(); err != nil {
			return nil, err
		}
		kind, err = c.mapper.KindFor(partial)
	}
	if err != nil {
		return nil, err
	}
	return c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

func (c *Client) discover() error {
	groups, err := restmapper.GetAPIGroupResources(c.discovery)
	if err != nil {
		return err
	}
	c.mapper = restmapper.NewDiscoveryRESTMapper(slices.DeleteFunc(groups, func(g *restmapper.APIGroupResources) bool {
		return c.HideGroup != nil && c.HideGroup(g.Group.Name)
	}))
	return nil
}

func (c *Client) in(mapping *meta.RESTMapping, namespace string) dynamic.ResourceInterface {
	resource := c.Dynamic.Resource(mapping.Resource)
	switch {
	case mapping.Scope.Name() == meta.RESTScopeNameRoot, namespace == "*":
		return resource
	case namespace == "":
		return resource.Namespace(c.namespace)
	default:
		return resource.Namespace(namespace)
	}
}
