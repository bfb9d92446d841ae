package simulated

import (
	"sort"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
)

// store holds every version of the objects of one kind. Lists, pages and watches are all read from its log.
type store struct {
	kind
	// version is the latest resourceVersion of the whole server.
	version *atomic.Int64

	mu sync.Mutex
	// log only grows, so a reader may use a slice of it without the lock.
	log    []*record
	latest map[types.NamespacedName]*record
	// writes counts the write requests by namespace.
	writes map[string]int
	// grown is closed when the log grows. It is nil while no watch waits for that.
	grown chan struct{}
}

func newStore(k kind, version *atomic.Int64) *store {
	return &store{kind: k, version: version, latest: map[types.NamespacedName]*record{}, writes: map[string]int{}}
}

func (s *store) get(name types.NamespacedName) *record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest[name]
}

// commit makes a record the latest of its object. The caller holds the lock, and took the record's version under it.
func (s *store) commit(r *record) {
	if r.previous = s.latest[r.name]; r.previous != nil {
		r.previous.replacedAt.Store(r.version)
	}
	if r.deleted {
		delete(s.latest, r.name)
	} else {
		s.latest[r.name] = r
	}
	s.log = append(s.log, r)
	if s.grown != nil {
		close(s.grown)
		s.grown = nil
	}
}

// after returns the records that are newer than a version, the version up to which they are complete, and a channel
// that is closed when there are more.
func (s *store) after(version int64) (records []*record, complete int64, grown <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.grown == nil {
		s.grown = make(chan struct{})
	}
	first := sort.Search(len(s.log), func(i int) bool { return s.log[i].version > version })
	return s.log[first:], s.version.Load(), s.grown
}
