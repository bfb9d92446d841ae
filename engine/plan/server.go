package plan

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
)

// dryRunClient is the impact.Server of one dry run. It sends every request of a plan that is not a read, and each of
// them has dryRun=All.
type dryRunClient struct {
	pool *clusters.Pool
	// pending holds what the API server does not know yet.
	pending *pendingWrites
	// writer serves only ValidateAsNew.
	writer world.Writer
	// warnings holds back the API server's warnings, which may quote a Secret value.
	warnings kube.HeldWarnings
}

func dryRunAll() []string { return []string{metav1.DryRunAll} }

// CanJudge implements impact.Server.
func (c *dryRunClient) CanJudge(ref object.Ref) bool { return !c.pending.affects(ref) }

// Create implements impact.Server.
func (c *dryRunClient) Create(
	ctx context.Context, ref object.Ref, manifest map[string]any, manager string,
) (map[string]any, error) {
	client, resource, err := c.locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	options := metav1.CreateOptions{
		DryRun: dryRunAll(), FieldManager: manager, FieldValidation: metav1.FieldValidationStrict,
	}
	objects := client.DynamicFor(resource, ref.Namespace)
	return asStored(objects.Create(c.warnings.Hold(ctx), &unstructured.Unstructured{Object: manifest}, options))
}

// Patch implements impact.Server.
func (c *dryRunClient) Patch(ctx context.Context, request world.Patch) (map[string]any, error) {
	client, resource, err := c.locate(ctx, request.Target.Ref)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(request.Body)
	if err != nil {
		return nil, err
	}
	var subresources []string
	if request.Subresource != "" {
		subresources = []string{request.Subresource}
	}
	options := metav1.PatchOptions{
		DryRun: dryRunAll(), FieldManager: request.Manager, FieldValidation: metav1.FieldValidationStrict,
	}
	ctx = c.warnings.Hold(ctx)
	objects := client.DynamicFor(resource, request.Target.Namespace)
	return asStored(objects.Patch(ctx, request.Target.Name, types.MergePatchType, body, options, subresources...))
}

// Delete implements impact.Server.
func (c *dryRunClient) Delete(ctx context.Context, ref object.Ref, evict bool) error {
	client, resource, err := c.locate(ctx, ref)
	if err != nil {
		return err
	}
	ctx = c.warnings.Hold(ctx)
	if evict {
		eviction := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "policy/v1", "kind": "Eviction", "metadata": map[string]any{"name": ref.Name},
		}}
		options := metav1.CreateOptions{DryRun: dryRunAll()}
		_, err = client.DynamicFor(resource, ref.Namespace).Create(ctx, eviction, options, "eviction")
		return err
	}
	// The dynamic client would put dryRun in the body, where an audit log does not show it.
	_, err = client.Do(ctx, kube.Request{
		Method: http.MethodDelete, Resource: resource, Namespace: ref.Namespace, Name: ref.Name,
		Query: url.Values{"dryRun": dryRunAll()},
	})
	return err
}

// ValidateAsNew implements impact.Server.
func (c *dryRunClient) ValidateAsNew(ctx context.Context, request world.Apply) (*object.Object, error) {
	request.DryRun = true
	return c.writer.Apply(ctx, request)
}

// save tries to give an object a value. stored is nil if the object is new.
func (c *dryRunClient) save(
	ctx context.Context, ref object.Ref, stored *object.Object, value map[string]any,
) (map[string]any, error) {
	if stored == nil {
		return c.Create(ctx, ref, value, "")
	}
	return c.Patch(ctx, world.Patch{Target: stored, Body: merge.Diff(merge.Stored(stored), value)})
}

func (c *dryRunClient) locate(ctx context.Context, ref object.Ref) (*kube.Client, object.Resource, error) {
	conn, err := c.pool.Connect(ctx, ref.Cluster, "")
	if err != nil {
		return nil, object.Resource{}, err
	}
	resource, err := conn.Client.Resource(ctx, ref.Kind)
	return conn.Client, resource, err
}

// asStored returns a response in the form of merge.Stored. That leaves out kubectl's last-applied annotation, which
// may hold the values of a Secret.
func asStored(response *unstructured.Unstructured, err error) (map[string]any, error) {
	if err != nil {
		return nil, err
	}
	o, err := object.FromValue("", response.Object)
	if err != nil {
		return nil, err
	}
	return merge.Stored(o), nil
}
