package world

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// World is all that a pass of one rule reads and acts through. Reads follow the
// world's own writes. Refusals are Kubernetes status errors; what cannot be
// known or reached yet is an *UnavailableError. A world that is shutting down
// refuses with context.Canceled.
type World interface {
	Reader
	Writer
	// Send makes one HTTP request. Any status is a response, not an error. One that can never be sent is a BadRequest.
	Send(ctx context.Context, request Request) (Response, error)
}

// Reader is the part of a world that changes nothing.
type Reader interface {
	// Resource says how a cluster serves a kind.
	Resource(ctx context.Context, cluster string, kind schema.GroupVersionKind) (object.Resource, error)
	// Schema gives a kind's schema, or nil if it has none.
	Schema(ctx context.Context, cluster string, kind schema.GroupVersionKind) (*openapi.Schema, error)
	// ClusterNamespaces gives the windvane.dev/namespaces annotation of a remote cluster's Secret.
	ClusterNamespaces(ctx context.Context, cluster string) (string, error)
	// Parent gives a watched object with what ParentProjection holds, or nil if no watch shows it.
	Parent(ctx context.Context, ref object.Ref) (*object.Object, error)
	// Namespace gives a namespace of the engine's cluster with at least its metadata, or nil.
	Namespace(ctx context.Context, name string) (*object.Object, error)
	// Find answers a look-up, sorted by namespace and name, with what LookupProjection holds.
	Find(ctx context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error)
	// Marked lists the objects of which marks.Parents names this parent, in
	// the places that the rule has written, and the places that are not known.
	// It may hold more: the pass verifies each. They have what MarkedProjection holds.
	Marked(ctx context.Context, parent object.Ref) ([]*object.Object, []UnsyncedScope)
	// Get reads an object or its subresource past every cache, whole and with
	// all its managers. It gives nil if there is none.
	Get(ctx context.Context, ref object.Ref, as Identity, subresource string) (*object.Object, error)
}

// Writer is the part of a world that changes a cluster.
type Writer interface {
	// Prepare is called before a write that leaves marks. When it returns, the
	// place is on record and Marked covers it. Namespace is that of the write.
	Prepare(ctx context.Context, place ChildScope, namespace string) error
	// Apply is a forced server-side apply.
	Apply(ctx context.Context, request Apply) (*object.Object, error)
	// Patch is a JSON merge patch, on condition of the target's UID and
	// resourceVersion. It gives the whole target, also after a patch of its scale.
	Patch(ctx context.Context, request Patch) (*object.Object, error)
	// Delete deletes in the background, on condition of the target's UID and
	// resourceVersion. It gives what remains of the object, or nil if it is gone.
	Delete(ctx context.Context, target *object.Object, evict bool) (*object.Object, error)
	// Event records a Kubernetes Event on an object.
	Event(ctx context.Context, on *object.Object, event Event) error
}

// Identity says with whose permissions a request is made.
type Identity bool

// A rule acts as its service account, if it has one. Finalizers and receipts are the engine's writes.
const (
	AsRule   Identity = false
	AsEngine Identity = true
)

// ChildScope is a kind in a cluster where a rule leaves marks: on children, or,
// if Patched, on the targets of patches that it reverts.
type ChildScope struct {
	Cluster string
	Kind    schema.GroupVersionKind
	Patched bool
}

// UnsyncedScope is a place whose objects are not known, and why.
type UnsyncedScope struct {
	ChildScope
	Err error
}

// Apply creates or updates a child. With no UID it only creates, and is a
// conflict if the object exists. With one it only updates that object, at
// ResourceVersion if that is set.
type Apply struct {
	Ref             object.Ref
	Manifest        map[string]any
	Manager         string
	UID             types.UID
	ResourceVersion string
	// Reads is the least that the answer must hold, beside the engine's own managers.
	Reads *fields.Set
	// CreateByPOST says that the manifest has no unknown field, and lets a world create the object by other means than an apply.
	CreateByPOST bool
	// DryRun validates a creation, and may give no object. One of that name may exist.
	DryRun bool
}

// Patch changes an existing object, or its subresource.
type Patch struct {
	Target      *object.Object
	Subresource string
	Body        map[string]any
	Manager     string
	As          Identity
	// Reads, if set, is all that the answer must hold, beside the engine's own managers.
	Reads *fields.Set
}

// Event is a Kubernetes Event.
type Event struct {
	Type, Reason, Message string
	// Own says that it is the engine's warning, and not an action's.
	Own bool
}

// Request is an HTTP request whose host the pass has admitted.
type Request struct {
	Method  string
	URL     string
	Header  http.Header
	Body    []byte
	Timeout time.Duration
	// CA holds PEM certificates to trust in place of the system's.
	CA string
	// ComputedHost says that the rule's own text does not fix the host.
	ComputedHost bool
}

// Response is the answer to a Request.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// UnavailableError says that a world cannot answer yet: a kind is not served, a
// cluster is unreachable, or a dry run has reached what only a real one can know.
// The pass waits.
type UnavailableError struct {
	Err error
	// Pending says that nothing has failed: a first list is under way.
	Pending bool
}

func (e *UnavailableError) Error() string { return e.Err.Error() }

func (e *UnavailableError) Unwrap() error { return e.Err }

// View gives an object, or nil, as a place shows it. A Patched one shows only what may hold a record,
// and never as a child, of which a pass needs more. It goes by no label, as anyone may strip those.
func (place ChildScope) View(o *object.Object) *object.Object {
	if o == nil || !place.Patched {
		return o
	}
	if !slices.ContainsFunc(o.Annotations, marks.IsRevert) {
		return nil
	}
	target := *o
	target.Annotations = slices.DeleteFunc(slices.Clone(o.Annotations), func(a object.Pair) bool { return !marks.IsRevert(a) })
	return &target
}

// ErrNotSent is what a dry run's Send returns. The pass goes on, and what the request would have saved is unknown.
var ErrNotSent = errors.New("a dry run sends no request")
