package kube

import (
	"context"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Dynamic returns client-go's dynamic client, with this client's connections and identity.
//
// Get, List, Create, Update, Patch, Apply and Delete return the same errors as Do. Use Stream for a watch, because
// every request of the dynamic client ends at the client's timeout.
func (c *Client) Dynamic() dynamic.Interface { return dynamicClient{c} }

type dynamicClient struct{ client *Client }

func (d dynamicClient) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return dynamicResource{client: d.client, resource: resource}.in("")
}

// dynamicResource passes each call to client-go, and adds to a 403 the permission that the call needed.
type dynamicResource struct {
	dynamic.ResourceInterface
	client    *Client
	resource  schema.GroupVersionResource
	namespace string
}

func (r dynamicResource) in(namespace string) dynamicResource {
	r.namespace = namespace
	r.ResourceInterface = dynamic.New(r.client.requests).Resource(r.resource).Namespace(namespace)
	return r
}

func (r dynamicResource) Namespace(namespace string) dynamic.ResourceInterface {
	return r.in(namespace)
}

func (r dynamicResource) Get(
	ctx context.Context, name string, options metav1.GetOptions, subresources ...string,
) (*unstructured.Unstructured, error) {
	result, err := r.ResourceInterface.Get(ctx, name, options, subresources...)
	return result, r.typed(ctx, err, "get", name, subresources)
}

func (r dynamicResource) List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	result, err := r.ResourceInterface.List(ctx, options)
	return result, r.typed(ctx, err, "list", selectedName(options.FieldSelector), nil)
}

func (r dynamicResource) Create(
	ctx context.Context, obj *unstructured.Unstructured, options metav1.CreateOptions, subresources ...string,
) (*unstructured.Unstructured, error) {
	result, err := r.ResourceInterface.Create(ctx, obj, options, subresources...)
	// The authorizer sees only the URL, which has the object's name only for a subresource.
	var name string
	if len(subresources) > 0 {
		name = obj.GetName()
	}
	return result, r.typed(ctx, err, "create", name, subresources)
}

func (r dynamicResource) Update(
	ctx context.Context, obj *unstructured.Unstructured, options metav1.UpdateOptions, subresources ...string,
) (*unstructured.Unstructured, error) {
	result, err := r.ResourceInterface.Update(ctx, obj, options, subresources...)
	return result, r.typed(ctx, err, "update", obj.GetName(), subresources)
}

func (r dynamicResource) Patch(
	ctx context.Context, name string, patchType types.PatchType, patch []byte, options metav1.PatchOptions,
	subresources ...string,
) (*unstructured.Unstructured, error) {
	result, err := r.ResourceInterface.Patch(ctx, name, patchType, patch, options, subresources...)
	return result, r.typed(ctx, err, "patch", name, subresources)
}

func (r dynamicResource) Apply(
	ctx context.Context, name string, obj *unstructured.Unstructured, options metav1.ApplyOptions, subresources ...string,
) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, err
	}
	return r.Patch(ctx, name, types.ApplyYAMLPatchType, applyBody(body), options.ToPatchOptions(), subresources...)
}

func (r dynamicResource) Delete(
	ctx context.Context, name string, options metav1.DeleteOptions, subresources ...string,
) error {
	return r.typed(ctx, r.ResourceInterface.Delete(ctx, name, options, subresources...), "delete", name, subresources)
}

func (r dynamicResource) typed(ctx context.Context, err error, verb, name string, subresources []string) error {
	return r.client.requestError(ctx, err, Permission{
		Verb:        verb,
		Group:       r.resource.Group,
		Resource:    r.resource.Resource,
		Subresource: strings.Join(subresources, "/"),
		Namespace:   r.namespace,
		Name:        name,
	})
}

// FromUnstructured converts the results of a call on the dynamic client to an API type, or a list of one:
//
//	secret, err := kube.FromUnstructured[corev1.Secret](secrets.Get(ctx, name, metav1.GetOptions{}))
func FromUnstructured[T any](result runtime.Unstructured, err error) (T, error) {
	var typed T
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(result.UnstructuredContent(), &typed)
	}
	return typed, err
}

// Save creates an object that has no resourceVersion, and otherwise updates it on condition of that version.
// It returns the object as the API server stored it.
func Save[T any](ctx context.Context, resource dynamic.ResourceInterface, typed *T) (T, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return *new(T), err
	}
	obj := &unstructured.Unstructured{Object: content}
	if obj.GetResourceVersion() == "" {
		return FromUnstructured[T](resource.Create(ctx, obj, metav1.CreateOptions{}))
	}
	return FromUnstructured[T](resource.Update(ctx, obj, metav1.UpdateOptions{}))
}
