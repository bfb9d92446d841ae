package impact

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
)

// Server makes server-side dry runs. None of its methods may change the cluster. Create and Patch return the object
// that the API server would store.
type Server interface {
	// CanJudge is false for an object that the API server would not see as the pass does.
	CanJudge(ref object.Ref) bool
	Create(ctx context.Context, ref object.Ref, manifest map[string]any, manager string) (map[string]any, error)
	// Patch tries a JSON merge patch.
	Patch(ctx context.Context, request world.Patch) (map[string]any, error)
	Delete(ctx context.Context, ref object.Ref, evict bool) error
	// ValidateAsNew answers an Apply whose DryRun is set.
	ValidateAsNew(ctx context.Context, request world.Apply) (*object.Object, error)
}

// Refusal returns the last error with which the Server refused a write, or nil.
func (r *Recorder) Refusal() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refusal
}

// noteRefusal remembers an error of the Server, and returns it.
func (r *Recorder) noteRefusal(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.refusal = err
	}
	return err
}

// canTry reports whether there is a Server that can judge a write. If it has one that cannot, it marks the write.
func (r *Recorder) canTry(w *Write) bool {
	if r.Server == nil {
		return false
	}
	earlier := r.latestWrite(w.Ref)
	w.Untried = !r.Server.CanJudge(w.Ref) || earlier != nil && earlier.isNew
	return !w.Untried
}

func (r *Recorder) validateAsNew(ctx context.Context, request world.Apply) (*object.Object, error) {
	if !r.canTry(&Write{Ref: request.Ref}) {
		return nil, nil
	}
	created, err := r.Server.ValidateAsNew(ctx, request)
	return created, r.noteRefusal(err)
}

// validatePatch sends a patch as it is, and returns only the refusal.
func (r *Recorder) validatePatch(ctx context.Context, w *Write, request world.Patch) error {
	if !r.canTry(w) {
		return nil
	}
	_, err := r.Server.Patch(ctx, request)
	return r.noteRefusal(err)
}

// tryCreate replaces the After of a creation with what the API server would store.
func (r *Recorder) tryCreate(ctx context.Context, w *Write, manager string) error {
	// The child that a pass has just deleted still exists. Its replacement has been through validateAsNew.
	if !r.canTry(w) || r.latestWrite(w.Ref) != nil {
		return nil
	}
	created, err := r.Server.Create(ctx, w.Ref, w.After, manager)
	if apierrors.IsNotFound(err) && r.CreatedAny() {
		// The object needs one that exists only in this dry run, such as its Namespace.
		w.Untried = true
		return nil
	}
	if err == nil {
		w.After = merge.Patch(w.After, ServerChanges(w.After, created))
	}
	return r.noteRefusal(err)
}

func (r *Recorder) tryPatch(ctx context.Context, w *Write, request world.Patch) error {
	switch {
	case request.As == world.AsEngine:
		return nil // It writes only the engine's own finalizer and annotations.
	case request.Subresource != "":
		return r.validatePatch(ctx, w, request)
	}
	return r.tryUpdate(ctx, w, request.Manager)
}

// tryUpdate adds to the After of an update what the API server would change. The server has seen none of the pass's
// earlier writes to the object, so it is sent one patch with them all.
func (r *Recorder) tryUpdate(ctx context.Context, w *Write, manager string) error {
	if !r.canTry(w) {
		return nil
	}
	first := cmp.Or(r.firstWrite(w.Ref), w)
	stored := first.Old
	if first.patchManager != "" {
		// A patch starts from a projection.
		var err error
		if stored, err = r.Reader.Get(ctx, w.Ref, world.AsRule, ""); stored == nil {
			return err
		}
	}
	request := world.Patch{Target: stored, Body: merge.Diff(first.Before, w.After), Manager: manager}
	updated, err := r.Server.Patch(ctx, request)
	if err == nil {
		w.After = merge.Patch(w.After, ServerChanges(merge.Patch(merge.Stored(stored), request.Body), updated))
	}
	return r.noteRefusal(err)
}

// ServerChanges returns, as a JSON merge patch, what defaults and admission have changed in an object that was sent.
// It leaves out the status, and the metadata that the API server keeps for every object.
func ServerChanges(sent, returned map[string]any) map[string]any {
	serverFields := map[string]any{"status": nil, "metadata": map[string]any{
		"uid": nil, "resourceVersion": nil, "generation": nil, "creationTimestamp": nil, "managedFields": nil,
	}}
	return merge.Diff(merge.Patch(sent, serverFields), merge.Patch(returned, serverFields))
}
