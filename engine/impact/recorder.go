package impact

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// Fetch returns the object that a server-side apply is for, with all its fields and managers, or nil if it does not
// exist. cached is the projection that the pass has read, or nil. It is enough for a caller that shows no diff.
type Fetch func(ctx context.Context, request world.Apply, cached *object.Object) (*object.Object, error)

// Recorder is the world of one dry run. It predicts the result of each write and records it. It holds no
// world.Writer, so it cannot change the cluster.
type Recorder struct {
	world.Reader
	// Keyless says that the pass signs without the instance's key, so that its digests never equal the stored ones.
	Keyless bool
	// Server, if set, is asked for a dry run of each write.
	Server Server

	fetch Fetch
	now   time.Time
	// summarize makes the recorder drop the values of each write, which only a diff needs. They may be far larger
	// than what a real pass holds, such as every copy of a Secret before and after.
	summarize bool

	mu sync.Mutex
	// children holds the objects that the pass may treat as its children, as it has read them.
	children map[object.Ref]*object.Object
	// versions holds the resourceVersion at which the pass knows each parent, child and written object. listed holds
	// the results of look-ups and of Marked, which may be long and are therefore searched only on demand.
	versions map[types.UID]string
	listed   [][]*object.Object
	// writes holds creations and updates by the object that they returned, and latest the last write to each object.
	writes map[*object.Object]*Write
	latest map[object.Ref]*Write
	// managers holds the managedFields that the pass has rewritten.
	managers map[types.UID][]object.Ownership
	// lastVersion counts the resourceVersions that the recorder has made up.
	lastVersion int
	// readErr is the first failure of a read that was needed to predict an apply.
	readErr error
	// refusal is the last error with which the Server refused a write.
	refusal error
}

// NewRecorder returns the world for one dry run. now is the creationTimestamp of the objects that it creates.
func NewRecorder(reader world.Reader, fetch Fetch, now time.Time) *Recorder {
	return &Recorder{
		Reader:   reader,
		fetch:    fetch,
		now:      now,
		children: map[object.Ref]*object.Object{},
		versions: map[types.UID]string{},
		writes:   map[*object.Object]*Write{},
		latest:   map[object.Ref]*Write{},
		managers: map[types.UID][]object.Ownership{},
	}
}

// Parent implements world.Reader, and remembers the parent's resourceVersion for Get.
func (r *Recorder) Parent(ctx context.Context, ref object.Ref) (*object.Object, error) {
	parent, err := r.Reader.Parent(ctx, ref)
	r.mu.Lock()
	defer r.mu.Unlock()
	if parent != nil {
		r.pinVersion(parent)
	}
	return parent, err
}

// Find implements world.Reader, and remembers the result for Get.
func (r *Recorder) Find(ctx context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error) {
	found, err := r.Reader.Find(ctx, lookup, query)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listed = append(r.listed, found)
	return found, err
}

// Marked implements world.Reader, and remembers the result for Get and Apply.
func (r *Recorder) Marked(ctx context.Context, parent object.Ref) ([]*object.Object, []world.UnsyncedScope) {
	marked, unsynced := r.Reader.Marked(ctx, parent)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listed = append(r.listed, slices.Clone(marked))
	for _, o := range marked {
		// A child that is also the target of a revertible patch is listed twice. The copy that stands for the target
		// has neither the child's mark nor its fields.
		if o.Annotations.Has(marks.ChildAnnotation) {
			r.children[o.Ref] = o
			r.pinVersion(o)
		}
	}
	return marked, unsynced
}

// Get implements world.Reader. The result includes the recorded writes. An object that the pass has seen before keeps
// the resourceVersion that it had then: a real pass would end as Stale and run again, but a dry run is not repeated.
func (r *Recorder) Get(
	ctx context.Context, ref object.Ref, as world.Identity, subresource string,
) (*object.Object, error) {
	written := r.latestWrite(ref)
	if written != nil && (written.result == nil || written.isNew) {
		return written.result, nil
	}
	stored, err := r.Reader.Get(ctx, ref, as, subresource)
	if stored == nil || subresource != "" {
		return stored, err
	}
	if written != nil {
		// The write may have started from a projection, so the other fields come from the stored object.
		whole := *written.result
		whole.Managed = r.managersOf(stored)
		whole.Body, err = encode(merge.Patch(stored.Value(), written.result.Value()))
		return &whole, err
	}
	o := *stored
	o.Managed = r.managersOf(stored)
	r.mu.Lock()
	defer r.mu.Unlock()
	o.ResourceVersion = r.pinVersion(r.firstListed(stored))
	r.children[ref] = &o
	return &o, nil
}

// pinVersion returns the resourceVersion at which the pass knows an object. If it does not know the object yet, that
// becomes this one's. The caller holds mu.
func (r *Recorder) pinVersion(o *object.Object) string {
	if _, known := r.versions[o.UID]; !known {
		r.versions[o.UID] = o.ResourceVersion
	}
	return r.versions[o.UID]
}

// firstListed returns the state in which Find or Marked first returned an object, or else the object itself. The
// caller holds mu.
func (r *Recorder) firstListed(o *object.Object) *object.Object {
	for _, list := range r.listed {
		if i := slices.IndexFunc(list, func(other *object.Object) bool { return other.UID == o.UID }); i >= 0 {
			return list[i]
		}
	}
	return o
}

// Prepare implements world.Writer, and does nothing.
func (*Recorder) Prepare(context.Context, world.ChildScope, string) error { return nil }

// Event implements world.Writer, and does nothing.
func (*Recorder) Event(context.Context, *object.Object, world.Event) error { return nil }

// Send implements world.World. It sends nothing, and returns world.ErrNotSent.
func (*Recorder) Send(context.Context, world.Request) (world.Response, error) {
	return world.Response{}, world.ErrNotSent
}
