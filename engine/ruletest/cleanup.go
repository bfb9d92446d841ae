package ruletest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/openapi"
)

// cleanUp deletes what the test made, and waits until it is gone. Of finalizers
// it removes only those that the test or its instance put on.
func (f *fence) cleanUp(ctx context.Context, instance string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	// Deleting a CRD deletes its objects, so CRDs go last, once they have none.
	crds := maps.Clone(f.made)
	maps.DeleteFunc(crds, func(at address, _ types.UID) bool { return !at.isCRD() })
	maps.DeleteFunc(f.made, func(at address, _ types.UID) bool { return at.isCRD() })
	return errors.Join(
		untilDone(ctx, f.written, func(at address, uid types.UID) error {
			_, err := f.release(ctx, at, uid, instance)
			return err
		}),
		untilDone(ctx, f.made, func(at address, uid types.UID) error { return f.remove(ctx, at, uid, instance) }),
		untilDone(ctx, crds, func(at address, uid types.UID) error { return f.remove(ctx, at, uid, instance) }),
	)
}

var (
	errNotGone = errors.New("it is not gone yet")
	errInUse   = errors.New("it has objects that the test did not make")
)

// untilDone repeats an attempt for each object until it succeeds, and names those for which it never does.
func untilDone(ctx context.Context, objects map[address]types.UID, attempt func(address, types.UID) error) error {
	var left []error
	// What is left when the time is up says more than the timeout.
	_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		left = nil
		again := false
		for at, uid := range objects {
			if err := attempt(at, uid); err != nil {
				left = append(left, fmt.Errorf("%s is left behind: %w", at, err))
				again = again || !errors.Is(err, errInUse) && !apierrors.IsForbidden(err)
			} else {
				delete(objects, at)
			}
		}
		return !again, nil
	})
	return errors.Join(left...)
}

// release gives the object as it was before, or nil if it is gone.
func (f *fence) release(ctx context.Context, at address, uid types.UID, instance string) (*object.Object, error) {
	found, err := f.get(ctx, at)
	if err != nil || found == nil || found.UID != uid {
		return nil, err
	}
	kept := slices.DeleteFunc(slices.Clone(found.Finalizers), func(name string) bool {
		// The server records no managers for an object that was created with no fields.
		if len(found.Managed) == 0 {
			return slices.Contains(f.finalizers, name)
		}
		return slices.ContainsFunc(found.Managed, func(entry object.Ownership) bool {
			return strings.Contains(entry.Manager, instance) && strings.Contains(entry.Fields, `"v:\"`+name+`\""`)
		})
	})
	if len(kept) == len(found.Finalizers) {
		return found, nil
	}
	request := f.request(at)
	request.Method, request.ContentType = http.MethodPatch, string(types.MergePatchType)
	return found, do(ctx, f.outside, request, map[string]any{"metadata": map[string]any{"finalizers": kept, "resourceVersion": found.ResourceVersion}})
}

func (f *fence) remove(ctx context.Context, at address, uid types.UID, instance string) error {
	found, err := f.release(ctx, at, uid, instance)
	if err != nil || found == nil {
		return err
	}
	if !found.Deleting.IsZero() {
		return errNotGone
	}
	if at.isCRD() {
		if err := f.checkUnused(ctx, found); err != nil {
			return err
		}
	}
	request := f.request(at)
	request.Method = http.MethodDelete
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := do(ctx, f.outside, request, options); err != nil {
		return err
	}
	return errNotGone
}

func (f *fence) checkUnused(ctx context.Context, crd *object.Object) error {
	served, err := openapi.FromCRD(crd.Value())
	for kind, info := range served {
		data, err := f.outside.Do(ctx, kube.Request{Resource: object.Resource{Kind: kind, Plural: info.Plural}, Query: url.Values{"limit": {"1"}}})
		var list metav1.PartialObjectMetadataList
		if err == nil {
			err = json.Unmarshal(data, &list)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if len(list.Items) > 0 {
			return errInUse
		}
	}
	return err
}
