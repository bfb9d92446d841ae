package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
)

// Prepare implements world.Writer.
func (c *Client) Prepare(ctx context.Context, scope world.ChildScope, namespace string) error {
	if err := c.checkInside(object.Ref{Cluster: scope.Cluster, Namespace: namespace}); err != nil {
		return err
	}
	stored := c.cache.children.scopeFor(scope, namespace)
	watch := c.cache.children.ensure(stored, false)
	if _, err := watch.ready(ctx); err != nil {
		return c.noteBlocked(err)
	}
	watch.recorded.Store(true)
	if driver := c.cache.group.driver.Load(); driver != nil {
		if scope.Cluster != "" {
			c.beginRemoteWrite(watch)
		}
		return c.noteBlocked(driver.record(ctx, stored))
	}
	return context.Canceled
}

// locateForWrite is locate for a write as the rule. It refuses one outside the instance's namespaces, and any once
// the engine is stopping.
func (c *Client) locateForWrite(ctx context.Context, ref object.Ref) (endpoint, error) {
	if isClosed(c.Stopping) {
		return endpoint{}, context.Canceled
	}
	if err := c.checkInside(ref); err != nil {
		return endpoint{}, err
	}
	return c.locate(ctx, ref, world.AsRule)
}

// writeProjection is what a pass needs of the response to a write.
func writeProjection(reads *fields.Set) object.Projection {
	return object.Projection{Fields: reads, Managers: object.OwnManagers}
}

// withPreconditions returns a copy of a body with a UID and a resourceVersion in its metadata, unless they are
// empty. The API server then rejects the write if the stored object has others.
func withPreconditions(body map[string]any, uid types.UID, resourceVersion string) map[string]any {
	metadata := map[string]any{}
	if declared, ok := body["metadata"].(map[string]any); ok {
		maps.Copy(metadata, declared)
	}
	if uid != "" {
		metadata["uid"] = string(uid)
	}
	if resourceVersion != "" {
		metadata["resourceVersion"] = resourceVersion
	}
	body = maps.Clone(body)
	body["metadata"] = metadata
	return body
}

// Apply implements world.Writer.
func (c *Client) Apply(ctx context.Context, apply world.Apply) (*object.Object, error) {
	e, err := c.locateForWrite(ctx, apply.Ref)
	if err != nil {
		return nil, err
	}
	if apply.DryRun {
		return validateCreate(ctx, e, withPreconditions(apply.Manifest, apply.UID, apply.ResourceVersion))
	}
	// An apply rejects unknown fields anyway. Field validation would only parse the body again, for repeated keys.
	query := url.Values{"fieldManager": {apply.Manager}, "fieldValidation": {metav1.FieldValidationIgnore}}
	request := kube.Request{Method: http.MethodPost, Query: query}
	if !apply.CreateByPOST {
		request.Method, request.ContentType = http.MethodPatch, string(types.ApplyYAMLPatchType)
		query.Set("force", "true")
		e.creates = apply.UID == ""
	}
	if e.creates {
		// This makes the apply create-only. The API server ignores the resourceVersion when it creates an object,
		// and answers 409 if one exists, because no stored object has this version.
		apply.ResourceVersion = "1"
	}
	request.Body, err = json.Marshal(withPreconditions(apply.Manifest, apply.UID, apply.ResourceVersion))
	if err != nil {
		return nil, err
	}
	response, err := e.raw(ctx, request)
	if apierrors.IsAlreadyExists(err) {
		return nil, apierrors.NewConflict(schema.GroupResource{Resource: apply.Ref.Kind.Kind}, apply.Ref.Name, err)
	} else if err != nil {
		return nil, err
	}
	return e.recordWrite(response, writeProjection(apply.Reads))
}

// validateCreate asks the API server, in a dry run, whether it would create an object that is to replace another.
// The old object still holds its name and its share of the quota, so neither refusal counts.
func validateCreate(ctx context.Context, e endpoint, manifest map[string]any) (*object.Object, error) {
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
	ctx = e.client.warnings.Hold(ctx)
	created, err := e.dynamic().Create(ctx, &unstructured.Unstructured{Object: manifest}, options)
	err = e.check(err)
	// The quota admission plugin sets no structured cause, so only its message identifies it.
	overQuota := apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
	if overQuota || apierrors.IsAlreadyExists(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return object.FromValue(e.ref.Cluster, created.Object)
}

// Patch implements world.Writer. It works even while the engine is stopping, because the patch may store the
// receipt of an HTTP request that has been sent already.
func (c *Client) Patch(ctx context.Context, patch world.Patch) (*object.Object, error) {
	target := patch.Target
	if err := c.checkInside(target.Ref); err != nil {
		return nil, err
	}
	body, err := json.Marshal(withPreconditions(patch.Body, target.UID, target.ResourceVersion))
	if err != nil {
		return nil, err
	}
	e, err := c.locate(ctx, target.Ref, patch.As)
	if err != nil {
		return nil, err
	}
	query := url.Values{"fieldManager": {patch.Manager}, "fieldValidation": {metav1.FieldValidationStrict}}
	if patch.DryRun {
		query.Set("dryRun", metav1.DryRunAll)
	}
	response, err := e.raw(ctx, kube.Request{
		Method:      http.MethodPatch,
		Subresource: patch.Subresource,
		ContentType: string(types.MergePatchType),
		Query:       query,
		Body:        body,
	})
	if body := c.tenantRelease(patch, err); body != nil {
		e.conn = c.cache.group.pool.Local()
		response, err = e.raw(ctx, kube.Request{
			Method: http.MethodPatch, ContentType: string(types.MergePatchType), Query: query, Body: body,
		})
	}
	switch {
	case apierrors.IsNotFound(err) && patch.Subresource != "":
		// The API server returns the same 404 for a missing object and for a subresource that the kind lacks.
		if current, getErr := c.refetch(ctx, e, target); getErr != nil || current != nil {
			return nil, cmp.Or(getErr, fmt.Errorf("%s has no %s subresource", target.Kind.Kind, patch.Subresource))
		}
		return nil, err
	case apierrors.IsNotFound(err):
		e.cache.RecordDelete(target)
		return nil, err
	case err != nil, patch.DryRun:
		return nil, err
	case patch.Subresource == "scale":
		return c.refetch(ctx, e, target)
	}
	return e.recordWrite(response, writeProjection(cmp.Or(patch.Reads, fields.All())))
}

// refetch reads an object after a write whose response is not that object, such as a Scale or a Status.
// It returns nil if the object is gone, or has been replaced by another of the same name.
func (c *Client) refetch(ctx context.Context, e endpoint, target *object.Object) (*object.Object, error) {
	current, err := c.Get(ctx, target.Ref, world.AsRule, "")
	if err == nil && (current == nil || current.UID != target.UID) {
		e.cache.RecordDelete(target)
		return nil, nil
	}
	return current, err
}

// Delete implements world.Writer.
func (c *Client) Delete(ctx context.Context, target *object.Object, evict bool) (*object.Object, error) {
	e, err := c.locateForWrite(ctx, target.Ref)
	if err != nil {
		return nil, err
	}
	options := map[string]any{
		"propagationPolicy": metav1.DeletePropagationBackground,
		"preconditions":     metav1.Preconditions{UID: &target.UID, ResourceVersion: &target.ResourceVersion},
	}
	if evict {
		return c.evict(ctx, e, target, options)
	}
	body, err := json.Marshal(options)
	if err != nil {
		return nil, err
	}
	// The response tells whether the object is gone, or is only terminating because of a finalizer or grace period.
	response, err := e.raw(ctx, kube.Request{Method: http.MethodDelete, Body: body})
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return nil, err
	case !cache.Remains(target.Kind, response):
		e.cache.RecordDelete(target)
		return nil, err
	}
	return e.recordWrite(response, writeProjection(fields.All()))
}

// evict deletes a Pod through the Eviction API, which respects PodDisruptionBudgets.
func (c *Client) evict(
	ctx context.Context, e endpoint, pod *object.Object, options map[string]any,
) (*object.Object, error) {
	eviction := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion":    "policy/v1",
		"kind":          "Eviction",
		"metadata":      map[string]any{"name": pod.Name},
		"deleteOptions": options,
	}}
	_, err := e.dynamic().Create(ctx, eviction, metav1.CreateOptions{}, "eviction")
	err = e.check(err)
	if apierrors.IsNotFound(err) {
		e.cache.RecordDelete(pod)
	}
	if err != nil {
		return nil, err
	}
	return c.refetch(ctx, e, pod)
}

// Event implements world.Writer. It only queues the Event.
func (c *Client) Event(ctx context.Context, on *object.Object, event world.Event) error {
	if ctx.Err() != nil {
		return ctx.Err() // The engine has lost its Lease, and must write nothing more.
	}
	if on.Kind.Kind == "Event" && event.Own {
		return nil // A rule that watches Events would see this warning, and could fail on it in an endless loop.
	}
	pool := c.cache.group.pool
	if event.Own {
		return pool.RecordEvent(on, event, nil)
	}
	ruleCache := c.cache
	conn, err := pool.Recorder()
	if err != nil {
		return err
	}
	return pool.RecordEvent(on, event, func(err error) { ruleCache.noteDenial(conn, err, false) })
}

// Send implements world.World.
func (c *Client) Send(ctx context.Context, request world.Request) (world.Response, error) {
	if isClosed(c.Stopping) {
		return world.Response{}, context.Canceled
	}
	return c.cache.group.pool.Send(ctx, request)
}
