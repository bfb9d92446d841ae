package ruleobject

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/source"
)

const (
	statusWorkers = 4
	retryInterval = time.Second
)

// StatusWriter keeps the status of each object as it was last published, and repairs it if someone changes it. It
// sends no request for a status that is already right. It is safe for concurrent use.
type StatusWriter struct {
	pool  *clusters.Pool
	queue workqueue.TypedRateLimitingInterface[object.Ref]

	mu      sync.Mutex
	objects map[object.Ref]*statusState
}

// observed is an object whose status is this instance's to write.
type observed struct {
	ref      object.Ref
	manifest *manifest
	// refusal is the status of an object that the source does not pass on. It is nil for one that is served.
	refusal *Status
}

type statusState struct {
	observed
	// published is nil until the engine has said what it makes of the object.
	published *Status
	// replaced is the resourceVersion that the last write replaced. The watch will deliver a newer one.
	replaced string
}

func newStatusWriter(pool *clusters.Pool) *StatusWriter {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[object.Ref](retryInterval, kube.MaxBackoff)
	return &StatusWriter{pool: pool, queue: workqueue.NewTypedRateLimitingQueue(backoff)}
}

// observe replaces the objects that the writer looks after.
func (w *StatusWriter) observe(all []observed) {
	w.mu.Lock()
	defer w.mu.Unlock()
	previous := w.objects
	w.objects = make(map[object.Ref]*statusState, len(all))
	for _, o := range all {
		state := previous[o.ref]
		if state == nil || state.manifest.UID != o.manifest.UID || (state.refusal == nil) != (o.refusal == nil) {
			state = &statusState{}
		}
		if state.manifest != o.manifest || o.refusal != nil && o.refusal.Message != o.manifest.Status.Message {
			w.queue.Add(o.ref)
		}
		state.observed, w.objects[o.ref] = o, state
	}
}

// Publish sets the status of an object, for the generation that the holder names. It does not wait for the write.
func (w *StatusWriter) Publish(holder source.Holder, status Status) {
	status.ObservedGeneration = holder.Generation
	w.mu.Lock()
	defer w.mu.Unlock()
	state := w.objects[holder.Ref]
	if state != nil && state.manifest.UID == holder.UID && !equality.Semantic.DeepEqual(state.published, &status) {
		state.published = &status
		w.queue.Add(holder.Ref)
	}
}

// Run writes until ctx is done. Only the leader may call it, and only once.
func (w *StatusWriter) Run(ctx context.Context) {
	var workers sync.WaitGroup
	for range statusWorkers {
		workers.Go(func() {
			for w.processNext(ctx) {
			}
		})
	}
	<-ctx.Done()
	w.queue.ShutDown()
	workers.Wait()
}

func (w *StatusWriter) processNext(ctx context.Context) bool {
	ref, shutDown := w.queue.Get()
	if shutDown {
		return false
	}
	defer w.queue.Done(ref)
	switch err := w.write(ctx, ref); {
	case err == nil, apierrors.IsConflict(err), apierrors.IsNotFound(err), ctx.Err() != nil:
		// After a conflict, the watch delivers the newer object, which is then queued.
		w.queue.Forget(ref)
	default:
		if w.queue.NumRequeues(ref) == 0 {
			w.pool.Log.Warn("cannot write the status of "+ref.String(), "error", err)
		}
		w.queue.AddRateLimited(ref)
	}
	return true
}

func (w *StatusWriter) write(ctx context.Context, ref object.Ref) error {
	status, version, needed := w.next(ref)
	if !needed {
		return nil
	}
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	body, err := json.Marshal([]operation{
		// This makes the write conditional, so that of two instances only one takes an object.
		{Op: "replace", Path: "/metadata/resourceVersion", Value: version},
		{Op: "add", Path: "/status", Value: status},
	})
	if err != nil {
		return err
	}
	all := resources()
	written, err := kube.Fetch[metav1.PartialObjectMetadata](ctx, w.pool.Client, kube.Request{
		Method:      http.MethodPatch,
		Resource:    all[slices.IndexFunc(all, func(r object.Resource) bool { return r.Kind == ref.Kind })],
		Namespace:   ref.Namespace,
		Name:        ref.Name,
		Subresource: "status",
		ContentType: string(types.JSONPatchType),
		Accept:      "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
		Query:       url.Values{"fieldManager": {marks.ChildManager(w.pool.Instance)}},
		Body:        body,
	})
	if err == nil && written.ResourceVersion != version {
		w.mu.Lock()
		defer w.mu.Unlock()
		if state := w.objects[ref]; state != nil {
			state.replaced = version
		}
	}
	return err
}

// next returns the status that an object should have, the version that it would replace, and whether it differs.
func (w *StatusWriter) next(ref object.Ref) (status Status, version string, needed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := w.objects[ref]
	switch {
	case state == nil || state.replaced == state.manifest.ResourceVersion:
		return Status{}, "", false
	case state.refusal != nil:
		status = *state.refusal
	case state.published != nil:
		status = *state.published
	default:
		return Status{}, "", false
	}
	current := state.manifest.Status
	status.Instance = instanceID(w.pool.Namespace, w.pool.Instance)
	status = status.withConditions(current.Conditions, time.Now())
	return status, state.manifest.ResourceVersion, !equality.Semantic.DeepEqual(status, current)
}
