package cache

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
)

// bodyBudget is how many bytes of Body one watch holds of objects that nobody has asked for.
const bodyBudget = 4 << 20

type key struct {
	namespace, name string
}

func keyOf(o *object.Object) key { return key{o.Namespace, o.Name} }

func sortByKey(objects []*object.Object) []*object.Object {
	slices.SortFunc(objects, func(a, b *object.Object) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return objects
}

// entry is what a store knows of one name.
type entry struct {
	// stored is what the watch last told, and shown what readers see: the same,
	// unless the engine has written since. Either may be nil.
	stored, shown *object.Object
	// kept says that a subscription Keeps stored, and asked that a reader has wanted its Body.
	kept, asked bool
}

// spare gives how much of the budget the entry uses.
func (e *entry) spare() int {
	if e.stored == nil || e.kept || e.asked {
		return 0
	}
	return len(e.stored.Body)
}

// item is an object from the server, and whether a subscription Keeps it.
type item struct {
	*object.Object
	kept bool
}

// store is the cache of one watch. It does no locking and no I/O.
type store struct {
	cluster  string
	resource object.Resource
	selector labels.Selector
	budget   int

	// version is the resourceVersion that the watch has reached, and empty before its first list.
	version    string
	projection object.Projection
	entries    map[key]*entry
	index      *index.QueryIndex[entry]
	// spare sums that of the entries, and asked counts those that are.
	spare, asked int

	overlays map[key]*overlay
	// sweepAt is the number of overlays at which those that no event ends are looked for.
	sweepAt int
}

func newStore(cluster string, resource object.Resource, selector labels.Selector) *store {
	s := &store{
		cluster: cluster, resource: resource, selector: selector, budget: bodyBudget,
		entries: map[key]*entry{}, overlays: map[key]*overlay{},
	}
	s.index = index.NewQueryIndex(func(yield func(*entry, *object.Object) bool) {
		for _, e := range s.entries {
			if e.shown != nil && !yield(e, e.shown) {
				return
			}
		}
	})
	return s
}

func (s *store) get(k key) *object.Object {
	if e := s.entries[k]; e != nil {
		return e.shown
	}
	return nil
}

func (s *store) shown() []*object.Object {
	return s.collect(func(e *entry) *object.Object { return e.shown })
}

func (s *store) stored() []*object.Object {
	return s.collect(func(e *entry) *object.Object { return e.stored })
}

func (s *store) collect(of func(*entry) *object.Object) []*object.Object {
	objects := make([]*object.Object, 0, len(s.entries))
	for _, e := range s.entries {
		if o := of(e); o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

func (s *store) entry(k key) *entry {
	e := s.entries[k]
	if e == nil {
		e = &entry{}
		s.entries[k] = e
	}
	return e
}

// put takes an added or modified object from the watch, and gives the events that it means.
func (s *store) put(it item) []Event {
	s.version = it.ResourceVersion
	return s.set(nil, it)
}

// reach takes a bookmark: nothing has changed up to that version.
func (s *store) reach(version string) {
	s.version = version
	s.sweep()
}

func (s *store) set(events []Event, it item) []Event {
	k := keyOf(it.Object)
	e := s.entry(k)
	old := e.stored
	if old != nil {
		it.Share(old)
	}
	s.hold(e, it)
	s.settle(k, e)
	switch {
	case old != nil && old.UID != it.UID:
		return append(events, Event{Old: old}, Event{New: it.Object})
	case old != nil && old.ResourceVersion == it.ResourceVersion:
		return events
	}
	return append(events, Event{Old: old, New: it.Object})
}

// hold stores an object, without its Body if nobody wants it and the budget is spent.
func (s *store) hold(e *entry, it item) {
	s.spare -= e.spare()
	e.stored, e.kept = it.Object, it.kept
	if e.spare() > 0 && s.spare+e.spare() > s.budget {
		e.stored = it.WithoutBody()
	}
	s.spare += e.spare()
}

// remove takes a deletion from the watch, with the object's last state, and gives its event.
func (s *store) remove(last *object.Object) (events []Event) {
	s.version = last.ResourceVersion
	k := keyOf(last)
	e := s.entries[k]
	if e == nil {
		return events
	}
	if e.stored != nil {
		events = append(events, Event{Old: last})
	}
	s.hold(e, item{})
	s.settle(k, e)
	return events
}

// replace takes a list, and gives the events that lead to it from what was stored. The first list gives none.
func (s *store) replace(items []item, version string, projection object.Projection) []Event {
	first := s.version == ""
	if !first && isNewer(s.version, version) {
		// The cluster was restored from a backup, so what was written has no event to wait for.
		s.forgetWrites()
	}
	var events []Event
	if !first {
		events = s.takeWrites(version)
	}
	s.version, s.projection = version, projection
	events = append(events, s.removeOthers(items)...)
	for _, it := range items {
		if events = s.set(events, it); first {
			events = events[:0]
		}
	}
	for _, o := range s.overlays {
		s.decodeWritten(o)
	}
	s.sweep()
	return events
}

// removeOthers removes what a list lacks.
func (s *store) removeOthers(items []item) (events []Event) {
	if len(s.entries) == 0 {
		s.entries = make(map[key]*entry, len(items))
		return nil
	}
	listed := make(map[key]bool, len(items))
	for _, it := range items {
		listed[keyOf(it.Object)] = true
	}
	for _, old := range sortByKey(slices.DeleteFunc(s.stored(), func(o *object.Object) bool { return listed[keyOf(o)] })) {
		k := keyOf(old)
		e := s.entries[k]
		s.hold(e, item{})
		s.settle(k, e)
		events = append(events, Event{Old: old})
	}
	return events
}

// settle brings what an entry shows, and the indexes, up to date. It drops an entry that holds nothing.
func (s *store) settle(k key, e *entry) {
	shown, overlaid := s.overlaid(k, e.stored)
	if shown != e.shown {
		s.index.Update(e, e.shown, shown)
		e.shown = shown
	}
	if e.stored == nil && !overlaid {
		delete(s.entries, k)
		if e.asked {
			s.asked--
		}
	}
}

// ask notes that a reader wants an object's Body, which is held from now on.
func (s *store) ask(k key) {
	if e := s.entries[k]; e != nil && !e.asked && !e.kept {
		s.spare -= e.spare()
		e.asked = true
		s.asked++
	}
}

// keep notes that a new subscription Keeps a stored object.
func (s *store) keep(k key) {
	if e := s.entries[k]; e != nil {
		s.spare -= e.spare()
		e.kept = true
	}
}
