// Package world defines the interface through which a pass reads and writes.
//
// It has three implementations: package live talks to API servers, package fakecluster keeps
// objects in memory for rule tests, and package impact only records writes, for dry runs.
package world

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

// World is everything that the pass of one rule can read and do.
//
// A read sees the world's own earlier writes, even if the watch has not delivered them yet. A refusal is a Kubernetes
// status error. What cannot be known or reached yet is an *UnavailableError. A world that is
// shutting down returns context.Canceled.
type World interface {
	Reader
	Writer
	// Send makes one HTTP request. A response with any status is no error.
	// A request that can never be sent, such as one to a forbidden address, is a BadRequest error.
	Send(ctx context.Context, request Request) (Response, error)
}

// Reader is the part of a World that changes nothing.
type Reader interface {
	// Resource returns how a cluster serves a kind. The empty cluster name is the engine's own cluster.
	Resource(ctx context.Context, cluster string, kind schema.GroupVersionKind) (object.Resource, error)
	// KindStays reports whether a kind is known to go on being served. That is false while its CRD is being deleted.
	KindStays(ctx context.Context, cluster string, kind schema.GroupVersionKind) bool
	// Schema returns the OpenAPI schema of a kind, or nil if it has none.
	Schema(ctx context.Context, cluster string, kind schema.GroupVersionKind) (*openapi.Schema, error)
	// ClusterNamespaces returns the windvane.dev/namespaces annotation of a remote cluster's kubeconfig Secret.
	ClusterNamespaces(ctx context.Context, cluster string) (string, error)
	// Parent returns a watched object from the cache, with the fields of pass.ParentProjection, or nil.
	Parent(ctx context.Context, ref object.Ref) (*object.Object, error)
	// Parents lists the objects in the cache that the rule's watch selects, some perhaps twice. It fails unless all
	// their watches have synced.
	Parents(ctx context.Context) ([]object.Ref, error)
	// Namespace returns at least the metadata of a namespace in the engine's cluster, or nil.
	Namespace(ctx context.Context, name string) (*object.Object, error)
	// Find answers a look-up from the cache, with the fields of pass.LookupProjection, sorted by namespace and name.
	Find(ctx context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error)
	// Marked returns the cached objects whose mark or revert record names this parent, with the fields of
	// pass.MarkedProjection. Their signatures are not verified, so they may include forgeries.
	// It also returns the scopes whose watch has not synced, in which there may be more.
	// For a marks.SharedKey, it returns the shared children of that name.
	Marked(ctx context.Context, parent object.Ref) ([]*object.Object, []UnsyncedScope)
	// Get reads a whole object, or its subresource, from the API server. It returns nil if there is none.
	Get(ctx context.Context, ref object.Ref, as Identity, subresource string) (*object.Object, error)
}

// Writer is the part of a World that changes a cluster.
type Writer interface {
	// Prepare must be called before a child or a revert record is written in a namespace. It starts the watch
	// of the scope and stores the scope in the ledger, so that the object can still be found after a crash.
	Prepare(ctx context.Context, scope ChildScope, namespace string) error
	// Apply makes a forced server-side apply.
	Apply(ctx context.Context, request Apply) (*object.Object, error)
	// Patch sends a JSON merge patch, with the target's UID and resourceVersion as preconditions.
	// It returns the target, also after a patch of its scale subresource.
	Patch(ctx context.Context, request Patch) (*object.Object, error)
	// Delete deletes with background propagation, with the target's UID and resourceVersion as preconditions.
	// It returns the object if that is still terminating, or nil if it is gone.
	Delete(ctx context.Context, target *object.Object, evict bool) (*object.Object, error)
	// Event records a Kubernetes Event on an object.
	Event(ctx context.Context, on *object.Object, event Event) error
}

// Identity says with whose permissions a request is made.
type Identity bool

const (
	// AsRule is the rule's service account, or the engine's own if the rule names none.
	AsRule Identity = false
	// AsEngine is the engine's own account, which writes finalizers and receipts.
	AsEngine Identity = true
)

// UnavailableError means that a world cannot answer yet, so that the pass waits: a kind is not
// served, a cluster is unreachable, or a dry run needs something that only a real run can know.
type UnavailableError struct {
	Err error
	// Pending is true if nothing has failed, and a watch is only making its first list.
	Pending bool
}

func (e *UnavailableError) Error() string { return e.Err.Error() }
func (e *UnavailableError) Unwrap() error { return e.Err }

// ErrNotSent is what a dry run's Send returns. The pass goes on, and what the request would have saved is unknown.
var ErrNotSent = errors.New("a dry run sends no request")
