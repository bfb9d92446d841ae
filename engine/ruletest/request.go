package ruletest

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

func locate(ctx context.Context, client *kube.Client, ref object.Ref) (kube.Request, error) {
	resource, err := client.Resource(ctx, ref.Kind)
	return kube.Request{Resource: resource, Namespace: ref.Namespace, Name: ref.Name}, err
}

// fetch gives the whole of an object, or nil if there is none.
func fetch(ctx context.Context, client *kube.Client, request kube.Request) (*object.Object, error) {
	data, err := client.Do(ctx, request)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return object.Decode("", schema.GroupVersionKind{}, data, object.Whole())
}

func do[T any](ctx context.Context, client *kube.Client, request kube.Request, body T) (err error) {
	if request.Body, err = json.Marshal(body); err == nil {
		_, err = client.Do(ctx, request)
	}
	return err
}
