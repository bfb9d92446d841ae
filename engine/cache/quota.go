package cache

import (
	"fmt"
	"sync/atomic"

	"windvane.dev/windvane/engine/object"
)

const (
	// watchBytes is roughly what an informer costs besides its objects: a connection, a goroutine and their buffers.
	watchBytes = 128 << 10
	// objectBytes is roughly what a cached object costs besides its Body, labels and annotations.
	objectBytes = 512
)

// Quota limits the memory of some caches together. A watch that needs more than is left fails, as one without a
// permission does, and lists again later. A nil *Quota sets no limit. It is safe for concurrent use.
type Quota struct {
	// Limit is in bytes. It must not change.
	Limit int64
	used  atomic.Int64
}

// charge counts bytes, which may be negative, whether or not they fit.
func (q *Quota) charge(bytes int) {
	if q != nil {
		q.used.Add(int64(bytes))
	}
}

// check returns an error if more than the limit is in use once added bytes, which have been charged, have replaced
// freed ones. What does not grow is never refused, or stale stores could keep each other from shrinking.
func (q *Quota) check(added, freed int) error {
	if q == nil || added <= freed || q.used.Load()-int64(freed) <= q.Limit {
		return nil
	}
	return fmt.Errorf("the watches of this namespace's rules need more than %d MiB of memory, which is the limit: "+
		"watch fewer objects, or read less of each", q.Limit>>20)
}

// sizeOf returns what an object, which may be nil, counts against the quota.
func (q *Quota) sizeOf(o *object.Object) int {
	if q == nil || o == nil {
		return 0
	}
	size := objectBytes + len(o.Body)
	for _, pairs := range []object.Pairs{o.Labels, o.Annotations} {
		for _, pair := range pairs {
			size += len(pair.Key) + len(pair.Value)
		}
	}
	for _, entry := range o.Managed {
		size += len(entry.Fields)
	}
	for _, finalizer := range o.Finalizers {
		size += len(finalizer)
	}
	return size
}

// charge counts a change of the store's size against its quota.
func (s *store) charge(bytes int) {
	s.charged += bytes
	s.quota.charge(bytes)
}

// checkRoomFor returns an error if storing a new version of an object would pass the quota.
func (inf *informer) checkRoomFor(o *object.Object) error {
	quota := inf.cache.Quota
	if quota == nil {
		return nil
	}
	inf.mu.Lock()
	added, freed := quota.sizeOf(o), quota.sizeOf(inf.store.get(keyOf(o)))
	inf.mu.Unlock()
	quota.charge(added)
	defer quota.charge(-added)
	return quota.check(added, freed)
}

// releaseQuota gives back all that a stopped informer has been charged.
func (inf *informer) releaseQuota() {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.store.charge(-inf.store.charged)
	inf.store.quota = nil
}
