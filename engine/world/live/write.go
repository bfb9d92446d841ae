package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
)

// call is a request about one object.
type call struct {
	kube.Request
	ref object.Ref
	as  world.Identity
	// creates says that the request may need the right to create, and optional that the rule works without it.
	creates, optional bool
}

// do sends a request, and gives the answer.
func (s *Client) do(ctx context.Context, c call) ([]byte, error) {
	link, resource, err := s.locate(ctx, c.ref.Cluster, c.ref.Kind, c.as)
	if err != nil {
		return nil, err
	}
	c.Resource, c.Namespace = resource, c.ref.Namespace
	if c.Method != http.MethodPost || c.Subresource != "" {
		c.Name = c.ref.Name
	}
	response, err := link.Client.Do(ctx, c.Request)
	switch {
	case err == nil:
		return response, nil
	case apierrors.IsNotFound(err) && !namesAnObject(err):
		// This 404 says nothing of the object.
		link.Client.Forget(c.ref.Kind)
		err = &kube.NotServedError{Kind: c.ref.Kind}
	case c.ref.Cluster == "" && !c.optional:
		s.world.noteDenial(link, err, c.creates)
	}
	return nil, s.stall(err)
}

func namesAnObject(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Details != nil && cache.IsMissingObject(err, cmp.Or(status.ErrStatus.Details.Name, "-"))
}

// learn makes the rule's caches follow an answer, and gives its object with at least what is needed.
// A cluster that has no link any more has no caches either.
func (s *Client) learn(ctx context.Context, ref object.Ref, response []byte, needs object.Projection) (*object.Object, error) {
	if link, err := s.world.link(ctx, ref.Cluster, world.AsRule); err == nil {
		if o := link.Cache.RecordWrite(ref.Kind, response, needs); o != nil {
			return o, nil
		}
	}
	return object.Decode(ref.Cluster, ref.Kind, response, needs)
}

// bury makes the rule's caches follow the end of an object.
func (s *Client) bury(ctx context.Context, gone *object.Object) {
	if link, err := s.world.link(ctx, gone.Cluster, world.AsRule); err == nil {
		link.Cache.RecordDelete(gone)
	}
}

// written is what a pass needs of the answer to a write.
func written(reads *fields.Set) object.Projection {
	return object.Projection{Fields: reads, Managers: object.OwnManagers}
}

// admit refuses a write outside the instance's namespaces, and new work while the engine stops.
func (s *Client) admit(ref object.Ref) error {
	select {
	case <-s.Stopping:
		return context.Canceled
	default:
		return s.world.checkInside(ref)
	}
}

// conditional encodes a body with preconditions in its metadata.
func conditional(body map[string]any, uid types.UID, resourceVersion string) ([]byte, error) {
	metadata := map[string]any{}
	if stated, ok := body["metadata"].(map[string]any); ok {
		maps.Copy(metadata, stated)
	}
	if uid != "" {
		metadata["uid"] = string(uid)
	}
	if resourceVersion != "" {
		metadata["resourceVersion"] = resourceVersion
	}
	body = maps.Clone(body)
	body["metadata"] = metadata
	return json.Marshal(body)
}

// Apply implements world.Writer.
func (s *Client) Apply(ctx context.Context, request world.Apply) (*object.Object, error) {
	if err := s.admit(request.Ref); err != nil {
		return nil, err
	}
	c := call{ref: request.Ref, creates: request.UID == "", Request: kube.Request{
		Method: http.MethodPatch, ContentType: string(types.ApplyYAMLPatchType),
		// An apply refuses unknown fields anyway. Validation would only parse the body again, to look for repeated keys.
		Query: url.Values{"fieldManager": {request.Manager}, "force": {"true"}, "fieldValidation": {metav1.FieldValidationIgnore}},
	}}
	switch {
	case request.DryRun:
		c.Request = kube.Request{Method: http.MethodPost, Query: url.Values{"dryRun": {metav1.DryRunAll}, "fieldValidation": {metav1.FieldValidationStrict}}}
	case request.CreateByPOST:
		c.Request = kube.Request{Method: http.MethodPost, Query: url.Values{"fieldManager": {request.Manager}, "fieldValidation": {metav1.FieldValidationIgnore}}}
	case c.creates:
		// No stored object has this version, and the server ignores it when it creates one.
		request.ResourceVersion = "1"
	}
	var err error
	if c.Body, err = conditional(request.Manifest, request.UID, request.ResourceVersion); err != nil {
		return nil, err
	}
	response, err := s.do(ctx, c)
	switch exists := apierrors.IsAlreadyExists(err); {
	case exists && request.DryRun:
		return nil, nil
	case exists:
		return nil, apierrors.NewConflict(schema.GroupResource{Resource: request.Ref.Kind.Kind}, request.Ref.Name, err)
	case err != nil || request.DryRun:
		return nil, err
	}
	return s.learn(ctx, request.Ref, response, written(request.Reads))
}

// Patch implements world.Writer. It is not refused while the engine stops, as it may be the receipt of a request.
func (s *Client) Patch(ctx context.Context, request world.Patch) (*object.Object, error) {
	target := request.Target
	if err := s.world.checkInside(target.Ref); err != nil {
		return nil, err
	}
	body, err := conditional(request.Body, target.UID, target.ResourceVersion)
	if err != nil {
		return nil, err
	}
	response, err := s.do(ctx, call{ref: target.Ref, as: request.As, Request: kube.Request{
		Method: http.MethodPatch, Subresource: request.Subresource, ContentType: string(types.MergePatchType), Body: body,
		Query: url.Values{"fieldManager": {request.Manager}, "fieldValidation": {metav1.FieldValidationStrict}},
	}})
	switch {
	case apierrors.IsNotFound(err) && request.Subresource != "":
		// The server gives the same 404 for a subresource that the kind does not have.
		if after, failure := s.reread(ctx, target); failure != nil || after != nil {
			return nil, cmp.Or(failure, fmt.Errorf("%s has no %s subresource", target.Kind.Kind, request.Subresource))
		}
		return nil, err
	case apierrors.IsNotFound(err):
		s.bury(ctx, target)
		return nil, err
	case err != nil:
		return nil, err
	case request.Subresource == "scale":
		return s.reread(ctx, target)
	}
	return s.learn(ctx, target.Ref, response, written(cmp.Or(request.Reads, fields.All())))
}

// reread gives an object after a write whose answer is something else, or nil if it is gone.
func (s *Client) reread(ctx context.Context, target *object.Object) (*object.Object, error) {
	after, err := s.Get(ctx, target.Ref, world.AsRule, "")
	if err == nil && (after == nil || after.UID != target.UID) {
		s.bury(ctx, target)
		return nil, nil
	}
	return after, err
}

// Delete implements world.Writer.
func (s *Client) Delete(ctx context.Context, target *object.Object, evict bool) (*object.Object, error) {
	if err := s.admit(target.Ref); err != nil {
		return nil, err
	}
	options := map[string]any{
		"propagationPolicy": metav1.DeletePropagationBackground,
		"preconditions":     metav1.Preconditions{UID: &target.UID, ResourceVersion: &target.ResourceVersion},
	}
	c := call{ref: target.Ref, Request: kube.Request{Method: http.MethodDelete}}
	if evict {
		c.Method, c.Subresource = http.MethodPost, "eviction"
		options = map[string]any{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": map[string]any{"name": target.Name}, "deleteOptions": options}
	}
	var err error
	if c.Body, err = json.Marshal(options); err != nil {
		return nil, err
	}
	response, err := s.do(ctx, c)
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return nil, err
	case evict && err == nil:
		return s.reread(ctx, target)
	case !cache.Remains(target.Kind, response):
		s.bury(ctx, target)
		return nil, err
	}
	return s.learn(ctx, target.Ref, response, written(fields.All()))
}

// Send implements world.World.
func (s *Client) Send(ctx context.Context, request world.Request) (world.Response, error) {
	if err := s.admit(object.Ref{}); err != nil {
		return world.Response{}, err
	}
	return s.world.clusters.Send(ctx, request)
}
