package live

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/openapi"
)

// filterFor returns the part of the watch's predicate that a cluster can judge.
func (s watchSpec) filterFor(ctx context.Context, client *kube.Client, resource object.Resource) cache.Filter {
	var published *openapi.Schema
	if s.predicate.NeedsSchema(resource.Kind) {
		published, _ = client.Schema(ctx, resource.Kind) // Without a schema, the engine judges those fields itself.
	}
	namespaces := 1
	if resource.Namespaced {
		namespaces = max(1, len(s.request.Namespaces))
	}
	return s.predicate.Filter(resource, published, namespaces)
}

// dropRefusedFilter widens the watch's filter if an error says that the server does not accept it, and reports whether
// it did. An older server knows fewer fields, and a CRD can lose one of its selectableFields.
func (w *managedWatch) dropRefusedFilter(err error) bool {
	if !apierrors.IsBadRequest(err) || w.filter.IsEmpty() {
		return false
	}
	w.group.pool.Log.Warn("the API server refuses a selector, so more objects are watched",
		"rule", w.group.events.rule, "kind", w.kind.Kind, "error", err)
	if w.filter.FieldSelector != "" {
		w.filter.FieldSelector = ""
	} else {
		w.filter = cache.Filter{}
	}
	return true
}

// setWantsAll makes the watch do without its filter, or use it again. That takes effect in the background.
func (w *managedWatch) setWantsAll(all bool) {
	if w.wantsAll.Swap(all) != all {
		w.changed.Notify()
	}
}

// isFiltered reports whether the server leaves objects out of the watch, which may be nil.
func (w *managedWatch) isFiltered() bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.subscription != nil && w.subscription.Filtered()
}
