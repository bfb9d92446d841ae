package impact

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
)

// Write is one write that a Recorder has recorded in place of making it.
type Write struct {
	Ref object.Ref
	// Old is the object before the write, or nil for a creation.
	Old *object.Object
	// Before and After are the two values to compare for a diff. Before is set for an update, and After for an update
	// or a creation.
	Before, After map[string]any
	// Undecided is true if only the instance's key can tell whether the write is made. The pass goes on without it.
	Undecided bool
	// Untried is true if the recorder has a Server that cannot judge the write.
	Untried bool

	// result is what the recorder returned to the pass. It is nil for a deletion.
	result *object.Object
	// isNew is true if the object exists only in the recorder.
	isNew bool
	// specChanged is the result of changesSpec.
	specChanged bool
	// patchManager is the field manager of a patch, and empty for any other write.
	patchManager string
	// previous is the write to the same object before this one, or nil.
	previous *Write
}

// WriteOf returns the creation or update that returned an object, which a pass reports as Change.After. It returns
// nil for a deletion, and for a patch that a later apply has absorbed: see Apply.
func (r *Recorder) WriteOf(result *object.Object) *Write {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.writes[result]
}

// UIDOf returns the UID of an object that the pass has changed or deleted, as it was before, or "".
func (r *Recorder) UIDOf(ref object.Ref) types.UID {
	if first := r.firstWrite(ref); first != nil && first.Old != nil {
		return first.Old.UID
	}
	return ""
}

// CreatedAny reports whether the pass has created an object.
func (r *Recorder) CreatedAny() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(r.writes)), func(w *Write) bool { return w.Old == nil })
}

// Apply implements world.Writer.
//
// To drop a key of a ConfigMap or a Secret, a pass sends a patch and then an apply with the same field manager.
// merge.Apply predicts both, so the apply absorbs the patch and a plan shows one update.
func (r *Recorder) Apply(ctx context.Context, request world.Apply) (*object.Object, error) {
	if request.DryRun {
		return r.validateAsNew(ctx, request)
	}
	kindSchema, schemaErr := r.Schema(ctx, request.Ref.Cluster, request.Ref.Kind)
	if err := merge.CheckMergeKeys(request.Manifest, kindSchema); err != nil {
		return nil, err
	}
	r.discardPatch(request.Ref, request.Manager)
	current, err := r.currentState(ctx, request)
	switch {
	case err != nil:
		return nil, r.readFailed(err)
	case current == nil && request.UID == "":
		return r.create(ctx, request)
	case current == nil || current.UID != request.UID:
		resource := schema.GroupResource{Resource: request.Ref.Kind.Kind}
		return nil, apierrors.NewConflict(resource, request.Ref.Name, errors.New("it has changed"))
	case schemaErr != nil:
		return nil, r.readFailed(schemaErr)
	}
	w := &Write{Ref: current.Ref, Old: current, Before: merge.Stored(current)}
	w.After = merge.Apply(w.Before, request.Manifest, request.Manager, r.managersOf(current), kindSchema)
	if r.Keyless && keepStoredMark(w) {
		return r.applyWithoutKey(ctx, w, request, kindSchema)
	}
	if err := r.tryUpdate(ctx, w, request.Manager); err != nil {
		return nil, err
	}
	reads := fields.All()
	if r.summarize {
		reads = request.Reads
	}
	return r.update(w, reads)
}

// Patch implements world.Writer.
func (r *Recorder) Patch(ctx context.Context, request world.Patch) (*object.Object, error) {
	if request.DryRun {
		return nil, r.validatePatch(ctx, &Write{Ref: request.Target.Ref}, request)
	}
	if (fields.Path{"metadata", "managedFields"}).Get(request.Body) != nil {
		return r.patchManagers(request)
	}
	before := merge.Stored(request.Target)
	w := &Write{
		Ref:          request.Target.Ref,
		Old:          request.Target,
		Before:       before,
		After:        merge.Patch(before, request.Body),
		patchManager: request.Manager,
	}
	if err := r.tryPatch(ctx, w, request); err != nil {
		return nil, err
	}
	return r.update(w, fields.All())
}

// patchManagers remembers new managedFields for the apply that follows. They change no value, so they are no Write.
func (r *Recorder) patchManagers(request world.Patch) (*object.Object, error) {
	patched, err := object.FromValue(request.Target.Cluster, request.Body)
	if err != nil {
		return nil, err
	}
	result := *request.Target
	result.Managed = patched.Managed
	r.mu.Lock()
	defer r.mu.Unlock()
	r.managers[result.UID] = result.Managed
	return &result, nil
}

// managersOf returns the managedFields of an object, as patchManagers has left them.
func (r *Recorder) managersOf(o *object.Object) []object.Ownership {
	r.mu.Lock()
	defer r.mu.Unlock()
	if managed, patched := r.managers[o.UID]; patched {
		return managed
	}
	return o.Managed
}

// Delete implements world.Writer. The object is gone at once, even if it has finalizers, so that one dry run shows
// what real passes would do after waiting for it.
func (r *Recorder) Delete(ctx context.Context, target *object.Object, evict bool) (*object.Object, error) {
	w := &Write{Ref: target.Ref, Old: target}
	if r.canTry(w) {
		if err := r.noteRefusal(r.Server.Delete(ctx, target.Ref, evict)); err != nil {
			return nil, err
		}
	}
	return r.record(w), nil
}

// currentState returns the object that an apply is for, as the earlier writes have left it.
func (r *Recorder) currentState(ctx context.Context, request world.Apply) (*object.Object, error) {
	if w := r.latestWrite(request.Ref); w != nil {
		return w.result, nil
	}
	r.mu.Lock()
	cached := r.children[request.Ref]
	r.mu.Unlock()
	return r.fetch(ctx, request, cached)
}

// create fills in the metadata that the API server would set on a new object.
func (r *Recorder) create(ctx context.Context, request world.Apply) (_ *object.Object, err error) {
	w := &Write{Ref: request.Ref, After: request.Manifest}
	if err := r.tryCreate(ctx, w, request.Manager); err != nil {
		return nil, err
	}
	uid := "(the uid of the new " + request.Ref.String() + ")"
	result := &object.Object{Ref: request.Ref, UID: types.UID(uid)}
	// After a replacement, the pass checks the labels and owners of the new child.
	if request.Reads != nil || r.latestWrite(request.Ref) != nil {
		metadata := map[string]any{"uid": uid, "generation": int64(1), "creationTimestamp": r.now.UTC().Format(time.RFC3339)}
		value := merge.Patch(w.After, map[string]any{"metadata": metadata})
		if result, err = decode(request.Ref, value, request.Reads); err != nil {
			return nil, err
		}
	}
	result.Managed = []object.Ownership{{Manager: request.Manager, Applied: true}}
	w.result = result
	return r.record(w), nil
}

// update completes and records a write to an existing object. Like the API server, it raises metadata.generation
// when the spec changes. The result has the fields in reads.
func (r *Recorder) update(w *Write, reads *fields.Set) (_ *object.Object, err error) {
	value := w.After
	if w.Undecided {
		value = w.Before
	}
	generation, hasGeneration := fields.Path{"metadata", "generation"}.Get(w.Before).(int64)
	w.specChanged = !w.Undecided && w.changesSpec()
	if hasGeneration && w.specChanged {
		value = merge.Patch(value, map[string]any{"metadata": map[string]any{"generation": generation + 1}})
	}
	if w.result, err = decode(w.Ref, value, reads); err != nil {
		return nil, err
	}
	// The old object may be a projection whose body lacks these fields.
	w.result.Deleting, w.result.Managed = w.Old.Deleting, w.Old.Managed
	_, hasOwners := fields.Path{"metadata", "ownerReferences"}.Get(w.Before).([]any)
	if !hasOwners && w.result.Owners == nil {
		w.result.Owners = w.Old.Owners
	}
	return r.record(w), nil
}

// record stores a write and returns its result. Every result gets a new resourceVersion, because a pass takes an
// unchanged one to mean that the write had no effect.
func (r *Recorder) record(w *Write) *object.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.previous = r.latest[w.Ref]
	w.isNew = w.Old == nil || w.previous != nil && w.previous.isNew
	r.latest[w.Ref] = w
	if r.summarize {
		w.Before, w.After = nil, nil
		if w.Old != nil {
			w.Old = w.Old.WithoutBody()
		}
	}
	if w.result != nil {
		r.writes[w.result] = w
		r.lastVersion++
		w.result.ResourceVersion = "dry-run-" + strconv.Itoa(r.lastVersion)
		r.versions[w.result.UID] = w.result.ResourceVersion
	}
	return w.result
}

// discardPatch forgets the last write to an object if it is a patch by a field manager.
func (r *Recorder) discardPatch(ref object.Ref, manager string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := r.latest[ref]; last != nil && last.patchManager == manager {
		r.latest[ref] = last.previous
		delete(r.writes, last.result)
	}
}

func (r *Recorder) latestWrite(ref object.Ref) *Write {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest[ref]
}

func (r *Recorder) firstWrite(ref object.Ref) *Write {
	w := r.latestWrite(ref)
	for w != nil && w.previous != nil {
		w = w.previous
	}
	return w
}

// readFailed remembers the first failed read for the verdict, and returns its argument.
func (r *Recorder) readFailed(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readErr = cmp.Or(r.readErr, err)
	return err
}

// history sums up the writes to an object: whether the first one created it, and whether any changed its spec.
func (r *Recorder) history(ref object.Ref) (created, specChanged bool) {
	for w := r.latestWrite(ref); w != nil; w = w.previous {
		created = w.Old == nil
		specChanged = specChanged || w.specChanged
	}
	return created, specChanged
}
