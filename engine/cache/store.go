package cache

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
)

// key identifies an object within one store.
type key struct {
	namespace, name string
}

func keyOf(o *object.Object) key { return key{namespace: o.Namespace, name: o.Name} }

// sortByKey sorts in place by namespace and name, and returns its argument.
func sortByKey(objects []*object.Object) []*object.Object {
	slices.SortFunc(objects, func(a, b *object.Object) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return objects
}

// entry is the state of one key in a store.
type entry struct {
	// stored is the object as the list or the watch last delivered it, or nil. Events are computed from it.
	stored *object.Object
	// visible is what reads return, or nil. It differs from stored only while the key has an overlay.
	visible *object.Object
	// kept is true if a subscriber's Request.Keep accepts stored, and requested is true once a reader has needed the
	// Body. Either one keeps the Body in the cache.
	kept, requested bool
	// evictable is true if the Body is large, and only subscribers with Request.Evictable want it.
	evictable bool
}

// optionalBytes returns the size of the entry's Body if it counts against the store's budget, and otherwise zero.
func (e *entry) optionalBytes() int {
	if e.stored == nil || e.kept || e.requested || e.evictable {
		return 0
	}
	return len(e.stored.Body)
}

// item is an object from a list or a watch event, with the flags that its entry will have.
type item struct {
	*object.Object
	kept, evictable bool
}

// store holds the objects of one informer. It does no locking and no I/O.
type store struct {
	cluster  string
	resource object.Resource
	// selector is the label selector of the watch.
	selector labels.Selector
	// fieldSelector is the field selector of the watch, apart from a name.
	fieldSelector fieldSelector

	// version is the resourceVersion that the watch has reached. It is empty before the first list.
	version string
	// rewound is true if the cluster has been found to be behind the store, until the next list.
	rewound    bool
	projection object.Projection
	entries    map[key]*entry
	// index covers the visible objects.
	index *index.QueryIndex[entry]

	// optionalBytes is the sum of entry.optionalBytes over all entries. It never exceeds budget.
	optionalBytes, budget int
	// evictableBytes is the sum of entry.evictableBytes. It never exceeds evictableBodyBudget.
	evictableBytes int
	// requested is the number of entries whose requested flag is set.
	requested int

	// charged is how much of quota the store uses.
	quota   *Quota
	charged int

	overlays map[key]*overlay
	// sweepAt is the number of overlays at which the next sweepOverlays runs.
	sweepAt int
}

func newStore(cluster string, resource object.Resource, selector labels.Selector) *store {
	s := &store{
		cluster:  cluster,
		resource: resource,
		selector: selector,
		budget:   optionalBodyBudget,
		entries:  map[key]*entry{},
		overlays: map[key]*overlay{},
	}
	s.index = index.NewQueryIndex(s.eachVisible)
	return s
}

// listed reports whether the first list has completed.
func (s *store) listed() bool { return s.version != "" }

// get returns the visible object of a key, or nil.
func (s *store) get(k key) *object.Object {
	if e := s.entries[k]; e != nil {
		return e.visible
	}
	return nil
}

// getAll returns, once each, the visible objects that have these names.
func (s *store) getAll(namespace string, names []string) (found []*object.Object) {
	if len(names) > 1 {
		names = sets.New(names...).UnsortedList()
	}
	for _, name := range names {
		if o := s.get(key{namespace: namespace, name: name}); o != nil {
			found = append(found, o)
		}
	}
	return found
}

// eachVisible yields the entries that have a visible object.
func (s *store) eachVisible(yield func(*entry, *object.Object) bool) {
	for _, e := range s.entries {
		if e.visible != nil && !yield(e, e.visible) {
			return
		}
	}
}

func (s *store) visibleObjects() []*object.Object {
	objects := make([]*object.Object, 0, len(s.entries))
	for _, o := range s.eachVisible {
		objects = append(objects, o)
	}
	return objects
}

func (s *store) storedObjects() []*object.Object {
	objects := make([]*object.Object, 0, len(s.entries))
	for _, e := range s.entries {
		if e.stored != nil {
			objects = append(objects, e.stored)
		}
	}
	return objects
}

func (s *store) ensureEntry(k key) *entry {
	e := s.entries[k]
	if e == nil {
		e = &entry{}
		s.entries[k] = e
	}
	return e
}

// put applies an ADDED or MODIFIED watch event, and returns the events for the handlers.
func (s *store) put(it item) []Event {
	s.version = it.ResourceVersion
	return s.upsert(nil, it)
}

// remove applies a DELETED watch event, which carries the object's last state, and returns the handlers' event.
func (s *store) remove(last *object.Object) (events []Event) {
	s.version = last.ResourceVersion
	k := keyOf(last)
	e := s.entries[k]
	if e == nil {
		return nil
	}
	if e.stored != nil {
		events = []Event{{Old: last}}
	}
	s.setStored(k, e, item{})
	return events
}

// bookmark applies a BOOKMARK watch event, which says that nothing more has changed up to that resourceVersion.
func (s *store) bookmark(version string) {
	s.version = version
	s.sweepOverlays()
}

// upsert stores an object, and appends the events that describe the change. A new UID under an old name becomes a
// deletion and an addition.
func (s *store) upsert(events []Event, it item) []Event {
	k := keyOf(it.Object)
	e := s.ensureEntry(k)
	old := e.stored
	if old != nil {
		it.Share(old)
	}
	s.setStored(k, e, it)
	switch {
	case old != nil && old.UID != it.UID:
		return append(events, Event{Old: old}, Event{New: it.Object})
	case old != nil && old.ResourceVersion == it.ResourceVersion:
		return events
	}
	return append(events, Event{Old: old, New: it.Object})
}

// setStored replaces an entry's stored object, or clears it if the item is empty. It drops an optional Body that does
// not fit the budget.
func (s *store) setStored(k key, e *entry, it item) {
	s.optionalBytes -= e.optionalBytes()
	s.evictableBytes -= e.evictableBytes()
	e.stored, e.kept, e.evictable = it.Object, it.kept, it.evictable
	if s.evictableBytes+e.evictableBytes() > evictableBodyBudget {
		e.stored = it.WithoutBody()
	}
	s.evictableBytes += e.evictableBytes()
	if size := e.optionalBytes(); size > 0 && s.optionalBytes+size > s.budget {
		e.stored = it.WithoutBody()
	}
	s.optionalBytes += e.optionalBytes()
	s.refresh(k, e)
}

// replace applies a list, and returns the events that lead from the previous content to the list's. It returns none
// for the first list, whose objects are delivered as Initial events.
func (s *store) replace(items []item, version string, projection object.Projection) (events []Event) {
	first := !s.listed()
	if first {
		s.charge(watchBytes)
	}
	sameFields := s.projection.Covers(projection) && projection.Covers(s.projection)
	if s.rewound || isNewer(s.version, version) {
		// The cluster was restored from a backup, so the watch will never deliver the events that the overlays are
		// waiting for.
		events = s.storeOverlaidWrites(s.newestVersion())
		s.dropOverlays()
	} else if !first {
		events = s.storeOverlaidWrites(version)
	}
	s.version, s.rewound = version, false
	s.projection = projection
	events = s.removeUnlisted(events, items)
	for _, it := range items {
		if old := s.redefined(it); old != nil && sameFields {
			events = append(events, Event{Old: old, New: it.Object})
		}
		events = s.upsert(events, it)
		if first {
			events = events[:0]
		}
	}
	// The projection may have changed.
	for _, o := range s.overlays {
		s.decodeWritten(o)
	}
	s.sweepOverlays()
	return events
}

// redefined returns the stored object if a listed one has its resourceVersion but another Body, and otherwise nil. That
// happens when a CRD gains a default, which the API server applies as it reads.
func (s *store) redefined(it item) *object.Object {
	e := s.entries[keyOf(it.Object)]
	if e == nil || e.stored == nil || e.stored.UID != it.UID || e.stored.ResourceVersion != it.ResourceVersion {
		return nil
	}
	if e.stored.Body == nil || it.Body == nil || bytes.Equal(e.stored.Body, it.Body) {
		return nil
	}
	return e.stored
}

// removeUnlisted removes the stored objects that a list lacks, and appends their deletion events.
func (s *store) removeUnlisted(events []Event, items []item) []Event {
	if len(s.entries) == 0 {
		// There is nothing to remove. Size the map for the list, so that it does not grow step by step.
		s.entries = make(map[key]*entry, len(items))
		return events
	}
	listed := make(map[key]bool, len(items))
	for _, it := range items {
		listed[keyOf(it.Object)] = true
	}
	unlisted := slices.DeleteFunc(s.storedObjects(), func(o *object.Object) bool { return listed[keyOf(o)] })
	for _, old := range sortByKey(unlisted) {
		s.setStored(keyOf(old), s.entries[keyOf(old)], item{})
		events = append(events, Event{Old: old})
	}
	return events
}

// refresh recomputes an entry's visible object from the stored one and the overlay, and updates the index. It deletes
// an entry that has neither.
func (s *store) refresh(k key, e *entry) {
	visible, hasOverlay := s.applyOverlay(k, e.stored)
	if visible != e.visible {
		s.index.Update(e, e.visible, visible)
		s.charge(s.quota.sizeOf(visible) - s.quota.sizeOf(e.visible))
		e.visible = visible
	}
	if e.stored == nil && !hasOverlay {
		delete(s.entries, k)
		if e.requested {
			s.requested--
		}
	}
}

// markRequested records that a reader needs an object's Body, which stays cached from now on.
func (s *store) markRequested(k key) {
	if e := s.entries[k]; e != nil && !e.requested && !e.kept {
		s.optionalBytes -= e.optionalBytes()
		s.evictableBytes -= e.evictableBytes()
		e.requested = true
		s.requested++
	}
}

// markKept records that a new subscriber's Request.Keep accepts a stored object.
func (s *store) markKept(k key) {
	if e := s.entries[k]; e != nil {
		s.optionalBytes -= e.optionalBytes()
		s.evictableBytes -= e.evictableBytes()
		e.kept = true
	}
}
