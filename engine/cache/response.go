package cache

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// response is the object that the API server returned for a write or a GET.
type response struct {
	// Object is json, decoded with projection. A store with another projection decodes json again.
	*object.Object
	json       []byte
	projection object.Projection
}

// parseResponse returns nil if the data is not an object of the kind, but for example a Status or a Scale.
func parseResponse(cluster string, kind schema.GroupVersionKind, data []byte, p object.Projection) *response {
	o, err := object.Decode(cluster, schema.GroupVersionKind{}, data, p)
	if err != nil || o.Kind != kind || o.Name == "" {
		return nil
	}
	return &response{Object: o, json: data, projection: p}
}

// recordResponse parses a response, and records it in every store that covers the object. It returns what
// parseResponse does. It parses with this informer's projection, so that at least one store need not decode again.
func (inf *informer) recordResponse(kind schema.GroupVersionKind, data []byte) *response {
	inf.mu.Lock()
	projection := inf.store.projection
	inf.mu.Unlock()
	r := parseResponse(inf.cache.cluster, kind, data, projection)
	switch {
	case r == nil:
	case r.deleted():
		inf.cache.RecordDelete(r.Object)
	default:
		inf.cache.updateStores(r.Object, func(s *store) { s.recordWrite(r) })
	}
	return r
}

// deleted reports whether the write completed the object's deletion. When a write removes the last finalizer, the API
// server deletes the object but still returns it. The object is gone unless a grace period is still running, or it is
// a Namespace that has spec.finalizers left.
func (r *response) deleted() bool {
	if r.Deleting.IsZero() || len(r.Finalizers) > 0 {
		return false
	}
	gracePeriod := fields.Path{"metadata", "deletionGracePeriodSeconds"}
	specFinalizers := fields.Path{"spec", "finalizers"}
	o, err := object.Decode(r.Cluster, r.Kind, r.json, object.Projection{Fields: fields.Of(gracePeriod, specFinalizers)})
	if err != nil {
		return false
	}
	value := o.Value()
	seconds, _ := gracePeriod.Get(value).(int64)
	finalizers, _ := specFinalizers.Get(value).([]any)
	namespaceTerminating := r.Kind.GroupKind() == schema.GroupKind{Kind: "Namespace"} && len(finalizers) > 0
	return seconds == 0 && !namespaceTerminating
}

// Remains takes the API server's response to a DELETE, and reports whether the object still exists as terminating.
func Remains(kind schema.GroupVersionKind, data []byte) bool {
	r := parseResponse("", kind, data, object.Projection{})
	return r != nil && !r.Deleting.IsZero() && !r.deleted()
}
