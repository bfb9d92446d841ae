package live

import (
	"fmt"
	"slices"
	"sync"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/ledger"
)

// remoteIndex knows which child scopes in remote clusters hold objects of a parent. Without it, each pass would have
// to ask the watches of every cluster.
//
// It follows the watches' own indexes under their locks, so it is never behind them. That holds only for a watch that
// works and whose index is in use. The others are listed in always, which is worked out again after any change.
type remoteIndex struct {
	mu sync.Mutex
	// counts maps the key of a parent to the scopes that hold its objects.
	counts map[string][]scopeCount
	// always lists the scopes that every pass must read: the local ones, and those whose watch does not work.
	always []ledger.ChildScope
	// version counts the changes of the watches and of their health. always is valid if alwaysVersion equals it.
	version, alwaysVersion int
}

// scopeCount is a scope, and how many objects of one parent it holds.
type scopeCount struct {
	scope   *scopeObserver
	objects int
}

// scopeObserver reports the index of one watch to the remoteIndex.
type scopeObserver struct {
	index *remoteIndex
	ledger.ChildScope
}

// observe makes an indexer report to the index, if its scope is in a remote cluster.
func (x *remoteIndex) observe(scope ledger.ChildScope, indexer *index.Indexer) {
	if scope.Cluster != "" {
		observer := &scopeObserver{index: x, ChildScope: scope}
		indexer.Name, indexer.Observer = fmt.Sprintf("%s for %p", indexer.Name, observer), observer
	}
}

// Count implements index.Observer.
func (o *scopeObserver) Count(key string, change int) {
	x := o.index
	x.mu.Lock()
	defer x.mu.Unlock()
	counts := x.counts[key]
	i := slices.IndexFunc(counts, func(count scopeCount) bool { return count.scope == o })
	if i < 0 {
		i, counts = len(counts), append(counts, scopeCount{scope: o})
	}
	counts[i].objects += change
	if counts[i].objects == 0 {
		counts = slices.Delete(counts, i, i+1)
	}
	x.counts[key] = counts
	if len(counts) == 0 {
		delete(x.counts, key)
	}
}

// Dropping implements index.Observer.
func (o *scopeObserver) Dropping() { o.index.invalidate() }

// invalidate must be called when a watch has been added, and when the health of one has changed.
func (x *remoteIndex) invalidate() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.version++
}

// lookUp returns the scopes that may hold a parent's objects. If it cannot tell, it returns the version for setAlways.
func (x *remoteIndex) lookUp(key string) (scopes []ledger.ChildScope, version int, valid bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.alwaysVersion != x.version {
		return nil, x.version, false
	}
	scopes = slices.Clip(x.always)
	for _, count := range x.counts[key] {
		scopes = append(scopes, count.scope.ChildScope)
	}
	return scopes, x.version, true
}

func (x *remoteIndex) setAlways(scopes []ledger.ChildScope, version int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.always, x.alwaysVersion = scopes, version
}

// watchesFor returns the watches that may hold objects with a parent's key, or may hide some because they fail.
func (c *childWatches) watchesFor(key string) map[ledger.ChildScope]*managedWatch {
	remotes := &c.group.remoteIndex
	scopes, version, valid := remotes.lookUp(key)
	if valid {
		c.mu.RLock()
		defer c.mu.RUnlock()
		watches := make(map[ledger.ChildScope]*managedWatch, len(scopes))
		for _, scope := range scopes {
			if watch := c.watches[scope]; watch != nil {
				watches[scope] = watch
			}
		}
		return watches
	}
	watches := c.byScope()
	for scope, watch := range watches {
		if scope.Cluster == "" || !watch.useIndex() {
			scopes = append(scopes, scope)
		}
	}
	remotes.setAlways(scopes, version)
	return watches
}
