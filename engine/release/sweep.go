// Package release takes an instance's finalizers off objects without running their actions. It deletes nothing.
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

// Sweep takes one finalizer off the objects of one kind, except in the namespaces that spare, which may be nil,
// admits. It returns the objects that had it. One that refuses the change holds up no other.
func Sweep(ctx context.Context, client *kube.Client, hold ledger.FinalizerScope, spare func(namespace string) bool) ([]object.Ref, error) {
	resource, served, err := resourceOf(ctx, client, hold)
	if !served {
		return nil, err
	}
	s := sweep{client: client, resource: resource, finalizer: hold.Name}
	held, err := s.find(ctx, hold.Namespace)
	if err != nil {
		return nil, fmt.Errorf("looking for the finalizer %s: %w", hold.Name, err)
	}
	if spare != nil {
		held = slices.DeleteFunc(held, func(m metav1.ObjectMeta) bool { return spare(m.Namespace) })
	}
	return s.releaseAll(ctx, held)
}

func kindOf(hold ledger.FinalizerScope) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(hold.APIVersion, hold.Kind)
}

// resourceOf finds the kind in any version that is served: the objects are the same in all.
func resourceOf(ctx context.Context, client *kube.Client, hold ledger.FinalizerScope) (resource object.Resource, served bool, err error) {
	kind := kindOf(hold)
	resource, err = client.Resource(ctx, kind)
	if absent, ok := errors.AsType[*kube.NotServedError](err); ok {
		if len(absent.Versions) == 0 {
			return resource, false, nil
		}
		resource, err = client.Resource(ctx, kind.GroupKind().WithVersion(absent.Versions[0]))
	}
	return resource, err == nil, err
}

type sweep struct {
	client    *kube.Client
	resource  object.Resource
	finalizer string
}

// find lists to the end before anything is written, so that the list's continuation cannot expire.
func (s sweep) find(ctx context.Context, namespace string) (held []metav1.ObjectMeta, err error) {
	request := kube.Request{Resource: s.resource, Namespace: namespace, Accept: acceptMetadataList, Query: url.Values{"limit": {pageSize}}}
	for {
		page, err := kube.Fetch[metav1.PartialObjectMetadataList](ctx, s.client, request)
		if err != nil {
			if apierrors.IsNotFound(err) {
				// The kind may have gone since it was discovered. The next sweep asks again.
				s.client.Forget(s.resource.Kind)
			}
			return nil, err
		}
		for i := range page.Items {
			if item := &page.Items[i]; slices.Contains(item.Finalizers, s.finalizer) {
				item.ManagedFields, item.Annotations, item.Labels = nil, nil, nil
				held = append(held, item.ObjectMeta)
			}
		}
		if page.Continue == "" {
			return held, nil
		}
		request.Query.Set("continue", page.Continue)
	}
}

func (s sweep) releaseAll(ctx context.Context, held []metav1.ObjectMeta) ([]object.Ref, error) {
	var (
		group    errgroup.Group
		mu       sync.Mutex
		released []object.Ref
	)
	group.SetLimit(parallelism)
	for i := range held {
		group.Go(func() error {
			ref := object.Ref{Kind: s.resource.Kind, Namespace: held[i].Namespace, Name: held[i].Name}
			if err := s.release(ctx, held[i]); err != nil {
				return fmt.Errorf("%s: %w", ref, err)
			}
			mu.Lock()
			defer mu.Unlock()
			released = append(released, ref)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return released, fmt.Errorf("the finalizer %s stays on %d of %d objects, among them %w", s.finalizer, len(held)-len(released), len(held), err)
	}
	return released, nil
}

// release writes only over the version that it read, so it never puts back a finalizer that another has removed.
func (s sweep) release(ctx context.Context, metadata metav1.ObjectMeta) error {
	read := kube.Request{Resource: s.resource, Namespace: metadata.Namespace, Name: metadata.Name, Accept: acceptMetadata}
	write := read
	write.Method, write.ContentType = http.MethodPatch, string(types.MergePatchType)
	for conflicts := 0; slices.Contains(metadata.Finalizers, s.finalizer); conflicts++ {
		var err error
		write.Body, err = json.Marshal(map[string]any{"metadata": map[string]any{
			"uid": metadata.UID, "resourceVersion": metadata.ResourceVersion,
			"finalizers": slices.DeleteFunc(metadata.Finalizers, func(name string) bool { return name == s.finalizer }),
		}})
		if err != nil {
			return err
		}
		if _, err = s.client.Do(ctx, write); !apierrors.IsConflict(err) || conflicts == maxConflicts {
			return ignoreNotFound(err)
		}
		current, err := kube.Fetch[metav1.PartialObjectMetadata](ctx, s.client, read)
		if err != nil {
			return ignoreNotFound(err)
		}
		metadata = current.ObjectMeta
	}
	return nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
