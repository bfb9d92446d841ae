package route

import (
	"sync"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// LookupKey identifies one entry of a rule's `related` in one cluster.
type LookupKey struct {
	Lookup  *rules.Lookup
	Cluster string
}

// Queries holds the queries that one pass has made.
type Queries map[LookupKey][]object.Query

// LookupTracker remembers which parent made which queries, so that a change to a looked-up object can be routed
// back to the parents that depend on it. It is safe for concurrent use.
type LookupTracker struct {
	mu       sync.RWMutex
	trackers map[LookupKey]*cache.Tracker[object.Ref]
}

// NewLookupTracker returns a tracker that knows no queries.
func NewLookupTracker() *LookupTracker {
	return &LookupTracker{trackers: map[LookupKey]*cache.Tracker[object.Ref]{}}
}

// Add records a query of a parent. Call it before running the query, so that no change can fall between the two.
func (t *LookupTracker) Add(parent object.Ref, key LookupKey, query object.Query) {
	if t.tracker(key) == nil {
		t.mu.Lock()
		if t.trackers[key] == nil {
			t.trackers[key] = cache.NewTracker[object.Ref]()
		}
		t.mu.Unlock()
	}
	t.tracker(key).Add(parent, query)
}

// Replace forgets all queries of a parent other than these, which Add has recorded already.
func (t *LookupTracker) Replace(parent object.Ref, queries Queries) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for key, tracker := range t.trackers {
		tracker.Replace(parent, queries[key])
	}
}

// tracker returns the queries of one look-up, or nil if no pass has made any.
func (t *LookupTracker) tracker(key LookupKey) *cache.Tracker[object.Ref] {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.trackers[key]
}

func (t *LookupTracker) inCluster(cluster string) (trackers []*cache.Tracker[object.Ref]) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for key, tracker := range t.trackers {
		if key.Cluster == cluster {
			trackers = append(trackers, tracker)
		}
	}
	return trackers
}
