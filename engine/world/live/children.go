package live

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/route"
)

// maxRemoteNamespaces is how many namespaces of one kind in a remote cluster are watched one by one, which works
// with a kubeconfig that has only namespaced permissions. Further namespaces share one cluster-wide watch.
const maxRemoteNamespaces = 16

// childWatches holds one watch for each child scope: a kind and namespace in which the rule has children, or has
// patched objects that it must revert.
type childWatches struct {
	plan  watchPlan
	group *watchGroup

	mu      sync.RWMutex
	watches map[ledger.ChildScope]*managedWatch

	// named memoizes watchPlan.namedNamespaces, which every child of every pass needs.
	namedMu sync.Mutex
	named   map[world.ChildScope][]string
}

func startChildWatches(plan watchPlan, group *watchGroup) *childWatches {
	c := &childWatches{
		plan:    plan,
		group:   group,
		watches: map[ledger.ChildScope]*managedWatch{},
		named:   map[world.ChildScope][]string{},
	}
	for _, scope := range plan.staticChildScopes() {
		c.ensure(scope, true).recorded.Store(true)
	}
	for _, scope := range plan.conditionalChildScopes() {
		c.ensure(scope, false)
	}
	return c
}

// ensure returns the watch of a scope, and starts it if it is not running.
func (c *childWatches) ensure(stored ledger.ChildScope, required bool) *managedWatch {
	c.mu.RLock()
	watch := c.watches[stored]
	c.mu.RUnlock()
	if watch != nil {
		return watch
	}
	scope := fromLedger(stored)
	onEvent := func(router *route.Router, event cache.Event) {
		if event.Redefined() {
			// The runner would take the unchanged resourceVersion for that of its own write.
			router.RequestPasses(router.Runner.Parents(scope.View(event.New))...)
			return
		}
		router.Child(scope.View(event.Old), scope.View(event.New), !event.Initial)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watches[stored] == nil {
		spec := c.plan.childWatch(stored, required)
		c.group.remoteIndex.observe(stored, &spec.request.Index)
		c.watches[stored] = c.group.start(spec, watchHandler{onEvent: onEvent, replays: true})
		c.group.remoteIndex.invalidate()
	}
	return c.watches[stored]
}

func (c *childWatches) byScope() map[ledger.ChildScope]*managedWatch {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.watches)
}

func (c *childWatches) all() []*managedWatch { return slices.Collect(maps.Values(c.byScope())) }

func (c *childWatches) scopes() (inUse, removed []ledger.ChildScope) {
	for stored, watch := range c.byScope() {
		if watch.removed() {
			removed = append(removed, stored)
		} else if watch.recorded.Load() {
			inUse = append(inUse, stored)
		}
	}
	return inUse, removed
}

// dropRemoved forgets the scopes of removed clusters, other than those that the ledger still has.
func (c *childWatches) dropRemoved(recorded []ledger.ChildScope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for stored, watch := range c.watches {
		if watch.removed() && !slices.Contains(recorded, stored) {
			delete(c.watches, stored)
			watch.cancel()
		}
	}
}

// scopeFor returns the scope whose watch is to cover a write to a namespace.
func (c *childWatches) scopeFor(scope world.ChildScope, namespace string) ledger.ChildScope {
	if scope.Cluster != "" {
		return c.remoteScopeFor(scope, namespace)
	}
	c.namedMu.Lock()
	defer c.namedMu.Unlock()
	named, known := c.named[scope]
	if !known {
		named = c.plan.namedNamespaces(scope)
		c.named[scope] = named
	}
	return coveringScope(scope, namespace, named)
}

func (c *childWatches) remoteScopeFor(scope world.ChildScope, namespace string) ledger.ChildScope {
	c.mu.RLock()
	defer c.mu.RUnlock()
	exact := toLedger(scope, namespace)
	if c.watches[exact] != nil {
		return exact
	}
	count := 0
	for stored := range c.watches {
		if fromLedger(stored) == scope {
			count++
		}
	}
	if count >= maxRemoteNamespaces {
		return toLedger(scope, "")
	}
	return exact
}

// marked returns the objects whose marks name a parent, and the scopes that may hide more because their watch fails.
func (c *childWatches) marked(ctx context.Context, parent object.Ref) ([]*object.Object, []world.UnsyncedScope) {
	var marked []*object.Object
	var unsynced []world.UnsyncedScope
	key := route.ParentKey(parent)
	for stored, watch := range c.watchesFor(key) {
		scope := fromLedger(stored)
		found, err := markedIn(ctx, watch, scope, key)
		marked = append(marked, found...)
		if err != nil && watch.recorded.Load() && !isAbandoned(watch, err) {
			unsynced = append(unsynced, world.UnsyncedScope{ChildScope: scope, Err: watch.unavailable(err)})
		}
	}
	slices.SortFunc(unsynced, func(a, b world.UnsyncedScope) int { return strings.Compare(a.Err.Error(), b.Err.Error()) })
	return marked, unsynced
}

// markedIn returns a parent's objects in one scope. It fetches those of which the cache holds only the metadata.
func markedIn(ctx context.Context, watch *managedWatch, scope world.ChildScope, key string) ([]*object.Object, error) {
	subscription, err := watch.state()
	if err != nil {
		return nil, err
	}
	objects := subscription.Indexed(key)
	for i, o := range objects {
		if o.Body == nil {
			if o, err = subscription.Get(ctx, o.Namespace, o.Name); err != nil {
				return nil, err
			}
		}
		objects[i] = scope.View(o)
	}
	return slices.DeleteFunc(objects, func(o *object.Object) bool { return o == nil }), nil
}

// isAbandoned reports whether a failed watch should be treated as empty, so that it blocks no finalizer. That is so
// if its kind has been uninstalled, if the permission to list it was removed along with the action that wrote it, or
// if it was empty when its cluster was removed.
func isAbandoned(watch *managedWatch, err error) bool {
	if notServed, ok := errors.AsType[*kube.NotServedError](err); ok {
		watch.mu.Lock()
		defer watch.mu.Unlock()
		// A 404 on the watch is about one version. Only discovery can say that no other version is served.
		return is[*kube.NotServedError](watch.resolveErr) && len(notServed.Versions) == 0
	}
	denied, ok := errors.AsType[*kube.DeniedError](err)
	return ok && denied.ByAuthorizer() && watch.leftover || watch.removed()
}

// isComputedKind reports whether a permission is for a kind that the rule writes only because a parent chose it.
func (c *childWatches) isComputedKind(conn *clusters.Connection, permission kube.Permission) bool {
	return slices.ContainsFunc(c.all(), func(watch *managedWatch) bool {
		if !watch.computedKind || !watch.recorded.Load() || watch.kind.Group != permission.Group {
			return false
		}
		resource, err := conn.Client.Resource(c.group.ctx, watch.kind)
		return err == nil && resource.Plural == permission.Resource
	})
}

// dropEmpty stops watching, and returns, the leftover scopes in which no object carries the rule's marks. It also
// stops the speculative watches that are failing; a parent that still needs one starts it again on its next pass.
func (c *childWatches) dropEmpty(runner *runner.Runner) (empty []ledger.ChildScope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for stored, watch := range c.watches {
		scope := fromLedger(stored)
		hasMarks := func(o *object.Object) bool { return len(runner.Parents(scope.View(o))) > 0 }
		if watch.drained(stored.Namespace, hasMarks) {
			empty = append(empty, stored)
		} else if _, err := watch.state(); err == nil || !watch.speculative() {
			continue
		}
		delete(c.watches, stored)
		watch.cancel()
	}
	return empty
}

// cachedFor returns the cached objects whose marks name a parent, of which some may lack their Body.
func (c *childWatches) cachedFor(parent object.Ref) (marked []*object.Object) {
	for stored, watch := range c.byScope() {
		for _, o := range watch.indexed(route.ParentKey(parent)) {
			marked = append(marked, fromLedger(stored).View(o))
		}
	}
	return marked
}
