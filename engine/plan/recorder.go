package plan

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
)

// fetch gives the whole of the object that an apply is for, or nil if there is none.
// cached is what a watch shows of it, which may do for a caller that shows no diff.
type fetch func(ctx context.Context, request world.Apply, cached *object.Object) (*object.Object, error)

// write is one write that was not made. Before is nil for a creation, and after for a deletion.
type write struct {
	ref           object.Ref
	before, after map[string]any
	// old is the object that an update is of.
	old *object.Object
}

// recorder is the world.World of one tried pass. It is given only a reader, so it cannot write.
type recorder struct {
	world.Reader
	fetch fetch
	now   time.Time

	mu sync.Mutex
	// seen holds the objects that the pass may take for children, and written what it has made of objects.
	seen, written map[object.Ref]*object.Object
	writes        []write
	// failure is the first read that an apply needed in vain.
	failure error
}

func newRecorder(reader world.Reader, fetch fetch, now time.Time) *recorder {
	return &recorder{Reader: reader, fetch: fetch, now: now, seen: map[object.Ref]*object.Object{}, written: map[object.Ref]*object.Object{}}
}

func (r *recorder) Marked(ctx context.Context, parent object.Ref) ([]*object.Object, []world.UnsyncedScope) {
	marked, gaps := r.Reader.Marked(ctx, parent)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range marked {
		// A child that is also patched comes twice, and as a target it has neither its mark nor its fields.
		if o.Annotations.Has(marks.ChildAnnotation) {
			r.seen[o.Ref] = o
		}
	}
	return marked, gaps
}

func (r *recorder) Get(ctx context.Context, ref object.Ref, as world.Identity, subresource string) (*object.Object, error) {
	r.mu.Lock()
	after, written := r.written[ref]
	r.mu.Unlock()
	if written && (after == nil || after.ResourceVersion == unstored) {
		return after, nil
	}
	o, err := r.Reader.Get(ctx, ref, as, subresource)
	if o == nil || subresource != "" {
		return o, err
	}
	if written {
		// What was written may be only a projection.
		whole := *after
		whole.Body, err = encode(mergePatch(o.Value(), after.Value()))
		return &whole, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[ref] = o
	return o, nil
}

func (*recorder) Prepare(context.Context, world.ChildScope, string) error { return nil }

func (*recorder) Event(context.Context, *object.Object, world.Event) error { return nil }

func (*recorder) Send(context.Context, world.Request) (world.Response, error) {
	return world.Response{}, &world.UnavailableError{Err: errors.New("a dry run sends no request")}
}

func (r *recorder) Apply(ctx context.Context, request world.Apply) (*object.Object, error) {
	if request.DryRun {
		return nil, nil
	}
	r.mu.Lock()
	before, written := r.written[request.Ref]
	cached := r.seen[request.Ref]
	r.mu.Unlock()
	if !written {
		var err error
		if before, err = r.fetch(ctx, request, cached); err != nil {
			return nil, r.fail(err)
		}
	}
	switch {
	case before == nil && request.UID == "":
		return r.create(request)
	case before == nil || before.UID != request.UID:
		return nil, apierrors.NewConflict(schema.GroupResource{Resource: request.Ref.Kind.Kind}, request.Ref.Name, errors.New("it has changed"))
	}
	described, err := r.Schema(ctx, request.Ref.Cluster, request.Ref.Kind)
	if err != nil {
		return nil, r.fail(err)
	}
	was := stored(before)
	return r.update(before, was, pass.Applied(was, request.Manifest, request.Manager, before.Managed, described))
}

func (r *recorder) fail(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = cmp.Or(r.failure, err)
	return err
}

// unstored is the resourceVersion of an object that exists only in a recorder.
const unstored = "unstored"

func (r *recorder) create(request world.Apply) (*object.Object, error) {
	value := mergePatch(request.Manifest, map[string]any{"metadata": map[string]any{
		"uid": "(the uid of the new " + request.Ref.String() + ")", "generation": int64(1), "creationTimestamp": r.now.UTC().Format(time.RFC3339),
	}})
	after := &object.Object{Ref: request.Ref, UID: types.UID(object.TextAt(value, "metadata", "uid"))}
	if request.Reads != nil {
		var err error
		if after, err = decode(request.Ref, value, request.Reads); err != nil {
			return nil, err
		}
	}
	after.ResourceVersion, after.Managed = unstored, []object.Ownership{{Manager: request.Manager, Applied: true}}
	return r.record(write{ref: request.Ref, after: request.Manifest}, after), nil
}

func (r *recorder) Patch(_ context.Context, request world.Patch) (*object.Object, error) {
	was := stored(request.Target)
	return r.update(request.Target, was, mergePatch(was, request.Body))
}

func (r *recorder) update(before *object.Object, was, is map[string]any) (*object.Object, error) {
	value := is
	if generation, counted := (fields.Path{"metadata", "generation"}).Get(was).(int64); counted && reshaped(was, is) {
		value = mergePatch(is, map[string]any{"metadata": map[string]any{"generation": generation + 1}})
	}
	after, err := decode(before.Ref, value, fields.All())
	if err != nil {
		return nil, err
	}
	after.ResourceVersion, after.Deleting, after.Managed = before.ResourceVersion, before.Deleting, before.Managed
	if _, shown := (fields.Path{"metadata", "ownerReferences"}).Get(was).([]any); !shown && after.Owners == nil {
		after.Owners = before.Owners
	}
	return r.record(write{ref: before.Ref, before: was, after: is, old: before}, after), nil
}

// Delete takes the object for gone at once, which lets a pass go as far as a later one would.
func (r *recorder) Delete(_ context.Context, target *object.Object, _ bool) (*object.Object, error) {
	return r.record(write{ref: target.Ref, before: map[string]any{}}, nil), nil
}

func (r *recorder) record(w write, after *object.Object) *object.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.written[w.ref], r.writes = after, append(r.writes, w)
	return after
}
