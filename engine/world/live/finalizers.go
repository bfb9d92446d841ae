package live

import (
	"maps"
	"slices"
	"sync"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/route"
)

// finalizerWatches finds the objects that still carry the finalizer of an earlier revision. The rule may no longer
// watch their kind or namespace, but it must remove the finalizer, or they could never be deleted.
type finalizerWatches struct {
	plan  watchPlan
	group *watchGroup

	mu      sync.Mutex
	watches map[ledger.FinalizerScope]*managedWatch
}

// ensure starts the watch of a scope, unless it is running.
func (f *finalizerWatches) ensure(scope ledger.FinalizerScope) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watches[scope] != nil {
		return
	}
	onEvent := func(router *route.Router, event cache.Event) {
		if o := event.New; o != nil && slices.Contains(o.Finalizers, scope.Name) && f.group.pool.Visible(o.Ref) {
			router.RequestPasses(router.Runner.Key(o.Ref))
		}
	}
	f.watches[scope] = f.group.start(f.plan.finalizerWatch(scope), watchHandler{onEvent: onEvent, replays: true})
}

func (f *finalizerWatches) all() []*managedWatch {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.watches))
}

// dropEmpty stops watching, and returns, the scopes in which no object has the finalizer any more.
func (f *finalizerWatches) dropEmpty() (empty []ledger.FinalizerScope) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for scope, watch := range f.watches {
		hasFinalizer := func(o *object.Object) bool { return slices.Contains(o.Finalizers, scope.Name) }
		if watch.drained(scope.Namespace, hasFinalizer) {
			empty = append(empty, scope)
			delete(f.watches, scope)
			watch.cancel()
		}
	}
	return empty
}
