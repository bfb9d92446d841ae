package writeguard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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

// CleanUp deletes the objects that the test created, and waits until they are gone. It removes only the finalizers
// that the test or its engine instance added.
func (g *Guard) CleanUp(ctx context.Context, instance string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	// Deleting a CRD deletes all its objects, so CRDs are deleted last, and only if they have none.
	crds := maps.Clone(g.created)
	maps.DeleteFunc(crds, func(at address, _ types.UID) bool { return !at.isCRD() })
	maps.DeleteFunc(g.created, func(at address, _ types.UID) bool { return at.isCRD() })
	remove := func(at address, uid types.UID) error { return g.remove(ctx, at, uid, instance) }
	return errors.Join(
		untilDone(ctx, g.written, func(at address, uid types.UID) error {
			_, err := g.release(ctx, at, uid, instance)
			return err
		}),
		untilDone(ctx, g.created, remove),
		untilDone(ctx, crds, remove),
	)
}

var (
	errNotGone = errors.New("it is not gone yet")
	errInUse   = errors.New("it has objects that the test did not make")
)

// untilDone retries an attempt for each object until it succeeds or the context ends. It returns an error for each
// object that is left.
func untilDone(ctx context.Context, objects map[address]types.UID, attempt func(address, types.UID) error) error {
	var left []error
	// The list of remaining objects is more useful than the timeout error.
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

// release removes the test's finalizers from an object. It returns the object as it was before, or nil if it is gone.
func (g *Guard) release(ctx context.Context, at address, uid types.UID, instance string) (*object.Object, error) {
	found, err := g.get(ctx, at)
	if err != nil || found == nil || found.UID != uid {
		return nil, err
	}
	kept := slices.DeleteFunc(slices.Clone(found.Finalizers), func(name string) bool {
		// An object that was created with no fields has no managedFields, so the finalizer's name has to decide.
		if len(found.Managed) == 0 {
			return slices.Contains(g.Finalizers, name)
		}
		return slices.ContainsFunc(found.Managed, func(entry object.Ownership) bool {
			return strings.Contains(entry.Manager, instance) && strings.Contains(entry.Fields, `"v:\"`+name+`\""`)
		})
	})
	if len(kept) == len(found.Finalizers) {
		return found, nil
	}
	// A map of strings always marshals.
	patch, _ := json.Marshal(map[string]any{
		"metadata": map[string]any{"finalizers": kept, "resourceVersion": found.ResourceVersion},
	})
	_, err = g.objects(at).Patch(ctx, at.name, types.MergePatchType, patch, metav1.PatchOptions{})
	return found, err
}

// remove deletes an object. It returns nil only once the object is gone.
func (g *Guard) remove(ctx context.Context, at address, uid types.UID, instance string) error {
	found, err := g.release(ctx, at, uid, instance)
	if err != nil || found == nil {
		return err
	}
	if !found.Deleting.IsZero() {
		return errNotGone
	}
	if at.isCRD() {
		if err := g.checkUnused(ctx, found); err != nil {
			return err
		}
	}
	options := metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if err := g.objects(at).Delete(ctx, at.name, options); err != nil {
		return err
	}
	return errNotGone
}

// checkUnused returns errInUse if a CRD still has objects.
func (g *Guard) checkUnused(ctx context.Context, crd *object.Object) error {
	served, err := openapi.FromCRD(crd.Value())
	for kind, info := range served {
		objects := g.Unguarded.Dynamic().Resource(kind.GroupVersion().WithResource(info.Plural))
		list, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil && !kube.IsUnknownPath(err) {
			return err
		}
		if err == nil && len(list.Items) > 0 {
			return errInUse
		}
	}
	return err
}
