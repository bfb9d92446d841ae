package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
)

const (
	pageSize     = "500"
	parallelism  = 16
	maxConflicts = 10

	acceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// Sweep removes one finalizer from the objects of one finalizer scope, and returns the objects that it was removed
// from. It leaves the namespaces for which skip, which may be nil, returns true. A failure on one object does not
// stop the others.
func Sweep(
	ctx context.Context, client *kube.Client, scope ledger.FinalizerScope, skip func(namespace string) bool,
) ([]object.Ref, error) {
	resource, served, err := resourceOf(ctx, client, scope)
	if !served {
		return nil, err
	}
	s := sweep{client: client, resource: resource, finalizer: scope.Name}
	holders, err := s.find(ctx, scope.Namespace)
	if err != nil {
		return nil, fmt.Errorf("looking for the finalizer %s: %w", scope.Name, err)
	}
	if skip != nil {
		holders = slices.DeleteFunc(holders, func(m metav1.ObjectMeta) bool { return skip(m.Namespace) })
	}
	return s.releaseAll(ctx, holders)
}

func kindOf(scope ledger.FinalizerScope) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(scope.APIVersion, scope.Kind)
}

// resourceOf returns the scope's resource in any served version, because all versions hold the same objects.
func resourceOf(
	ctx context.Context, client *kube.Client, scope ledger.FinalizerScope,
) (resource object.Resource, served bool, err error) {
	kind := kindOf(scope)
	resource, err = client.Resource(ctx, kind)
	if absent, ok := errors.AsType[*kube.NotServedError](err); ok {
		if len(absent.Versions) == 0 {
			return resource, false, nil
		}
		resource, err = client.Resource(ctx, kind.GroupKind().WithVersion(absent.Versions[0]))
	}
	return resource, err == nil, err
}

// sweep removes one finalizer from the objects of one resource. It uses raw requests in order to ask for metadata
// only, which the dynamic client cannot do. The objects may be many and large, and may be Secrets.
type sweep struct {
	client    *kube.Client
	resource  object.Resource
	finalizer string
}

// find returns the objects that have the finalizer. It reads every page before anything is written, so that the
// continue token cannot expire.
func (s sweep) find(ctx context.Context, namespace string) (holders []metav1.ObjectMeta, err error) {
	request := kube.Request{
		Resource:  s.resource,
		Namespace: namespace,
		Accept:    acceptMetadataList,
		Query:     url.Values{"limit": {pageSize}},
	}
	for {
		page, err := kube.Fetch[metav1.PartialObjectMetadataList](ctx, s.client, request)
		if kube.IsUnknownPath(err) {
			// The kind may have been removed since it was discovered, so the next sweep must discover it again.
			s.client.Forget(s.resource.Kind)
		}
		if err != nil {
			return nil, err
		}
		if page.ResourceVersion == "" {
			return nil, errors.New("the response is not a list of objects")
		}
		for i := range page.Items {
			if item := &page.Items[i]; slices.Contains(item.Finalizers, s.finalizer) {
				item.ManagedFields, item.Annotations, item.Labels = nil, nil, nil
				holders = append(holders, item.ObjectMeta)
			}
		}
		if page.Continue == "" {
			return holders, nil
		}
		request.Query.Set("continue", page.Continue)
	}
}

func (s sweep) releaseAll(ctx context.Context, holders []metav1.ObjectMeta) ([]object.Ref, error) {
	var (
		group    errgroup.Group
		mu       sync.Mutex
		released []object.Ref
	)
	group.SetLimit(parallelism)
	for i := range holders {
		group.Go(func() error {
			ref := object.Ref{Kind: s.resource.Kind, Namespace: holders[i].Namespace, Name: holders[i].Name}
			if err := s.release(ctx, holders[i]); err != nil {
				return fmt.Errorf("%s: %w", ref, err)
			}
			mu.Lock()
			defer mu.Unlock()
			released = append(released, ref)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return released, fmt.Errorf("the finalizer %s stays on %d of %d objects, among them %w",
			s.finalizer, len(holders)-len(released), len(holders), err)
	}
	return released, nil
}

// release removes the finalizer from one object. The patch replaces the whole list, so it is conditional on the
// resourceVersion. Otherwise it could add back a finalizer that another controller has removed.
func (s sweep) release(ctx context.Context, metadata metav1.ObjectMeta) error {
	read := kube.Request{Resource: s.resource, Namespace: metadata.Namespace, Name: metadata.Name, Accept: acceptMetadata}
	write := read
	write.Method, write.ContentType = http.MethodPatch, string(types.MergePatchType)
	for conflicts := 0; slices.Contains(metadata.Finalizers, s.finalizer); conflicts++ {
		// A map of strings always marshals.
		write.Body, _ = json.Marshal(map[string]any{"metadata": map[string]any{
			"uid":             metadata.UID,
			"resourceVersion": metadata.ResourceVersion,
			"finalizers":      slices.DeleteFunc(metadata.Finalizers, func(name string) bool { return name == s.finalizer }),
		}})
		_, err := s.client.Do(ctx, write)
		if !apierrors.IsConflict(err) || conflicts == maxConflicts {
			return ignoreMissing(err, metadata.Name)
		}
		current, err := kube.Fetch[metav1.PartialObjectMetadata](ctx, s.client, read)
		if err != nil {
			return ignoreMissing(err, metadata.Name)
		}
		metadata = current.ObjectMeta
	}
	return nil
}

func ignoreMissing(err error, name string) error {
	if kube.IsMissingObject(err, name) {
		return nil
	}
	return err
}
