package live

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/route"
)

const (
	// maxFollowedByName is how many outsiders of one kind get a watch each. More of them share one of the whole kind.
	maxFollowedByName = 32
	// maxDryReads is how many outsiders dry runs read one by one. After that the watch does without its filter, because
	// the dry run of a revision with a mistyped selector reads every parent, and is repeated while the revision is held.
	maxDryReads = 64
)

// outsiders tracks the objects of one watched kind that the API server filters out, but which may still need a pass.
// They have the rule's finalizer, a child that stays until its parent goes, or a delete that is held. Or they have left
// while their passes were skipped, or do not exist yet while a restored child waits for them.
//
// A pass reads such an object with a GET. If anything is left afterwards, the object is followed with a watch of its
// metadata, whose events start further passes. outsiders_search.go finds those that left while no engine was running.
type outsiders struct {
	group    *watchGroup
	children *childWatches
	// selected is the watch of the rule's parents of this kind.
	selected *managedWatch

	mu    sync.Mutex
	known map[object.Ref]*outsider
	// followed counts the known objects that are followed.
	followed int
	// followsAll is true while the watch of the whole kind replaces those by name: from when more than
	// maxFollowedByName are followed until none is.
	followsAll bool
	// dryReads counts the outsiders that have been read since the cache last had a driver.
	dryReads int
	search   finalizerSearch
	// whole watches the metadata of the whole kind. It is nil unless followsAll is true or a search is under way.
	whole *managedWatch
}

// outsider is an object that a pass has not found in a filtered watch.
type outsider struct {
	// last is its newest known metadata. It is nil if the object is gone, or has not been read yet.
	last     *object.Object
	followed bool
	// byName is its own watch, or nil.
	byName *managedWatch
}

func newOutsiders(group *watchGroup, children *childWatches, hasFinalizer bool) *outsiders {
	search := finalizerSearch{needed: hasFinalizer}
	return &outsiders{group: group, children: children, known: map[object.Ref]*outsider{}, search: search}
}

// add notes an object that is about to be read, so that no later event of it is ignored.
func (o *outsiders) add(ref object.Ref) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.group.driver.Load() == nil:
		o.dryReads++
		o.selected.setWantsAll(o.dryReads > maxDryReads)
	case o.known[ref.Unversioned()] == nil:
		o.known[ref.Unversioned()] = &outsider{}
	}
}

// update stores what a read or a write has shown of an object, if that is a known one. Nil means that it is gone.
func (o *outsiders) update(ref object.Ref, current *object.Object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch known := o.known[ref.Unversioned()]; {
	case known == nil:
	case current == nil:
		known.last = nil
	default:
		known.last = current.WithoutBody()
	}
}

// review decides, at the end of an object's work item, whether the object must be followed.
func (o *outsiders) review(ref object.Ref) {
	o.mu.Lock()
	defer o.mu.Unlock()
	known, driver := o.known[ref.Unversioned()], o.group.driver.Load()
	if known == nil || driver == nil {
		return
	}
	unfinished := false
	switch {
	case !o.selected.isFiltered() || o.selected.has(ref):
	case known.last == nil:
		unfinished = driver.Runner.AwaitsRestore(ref)
	default:
		var queued bool
		if unfinished, queued = driver.Runner.HasUnfinished(known.last, o.children.cachedFor(ref)); queued {
			return // The next work item decides.
		}
	}
	if !unfinished {
		o.forgetLocked(ref.Unversioned(), known)
	} else if !known.followed {
		o.followLocked(ref, known)
	}
}

func (o *outsiders) followLocked(ref object.Ref, known *outsider) {
	known.followed = true
	o.followed++
	if o.followsAll {
		return // The watch of the whole kind has routed the object's events since it became known.
	}
	if o.followed <= maxFollowedByName {
		request := cache.Request{Namespaces: namespaceList(ref.Namespace), Name: ref.Name, Brief: true}
		// The object may have changed between the GET and the watch's list.
		handler := watchHandler{onEvent: o.onEvent, afterSync: func() { o.requestPasses([]object.Ref{ref}) }}
		known.byName = o.group.start(watchSpec{kind: o.selected.kind, request: request}, handler)
		return
	}
	o.followsAll = true
	for _, other := range o.known {
		other.stopWatch()
	}
	// A search that is running may have synced already, and only a sync makes up for the watches that have just ended.
	o.stopWholeLocked()
	o.adjustWholeLocked()
}

func (o *outsiders) forgetLocked(key object.Ref, known *outsider) {
	delete(o.known, key)
	known.stopWatch()
	if known.followed {
		o.followed--
		o.followsAll = o.followsAll && o.followed > 0
		o.adjustWholeLocked()
	}
}

func (known *outsider) stopWatch() {
	if known.byName != nil {
		known.byName.cancel()
		known.byName = nil
	}
}

// adjustWholeLocked starts or stops the watch of the whole kind.
func (o *outsiders) adjustWholeLocked() {
	if !o.followsAll && !o.search.running {
		o.stopWholeLocked()
	} else if o.whole == nil {
		request := cache.Request{Namespaces: o.selected.request.Namespaces, Brief: true}
		spec := watchSpec{kind: o.selected.kind, request: request, required: true}
		o.whole = o.group.start(spec, watchHandler{onEvent: o.onEvent, afterSync: o.onWholeSync})
	}
}

func (o *outsiders) stopWholeLocked() {
	if o.whole != nil {
		o.whole.cancel()
		o.whole = nil
	}
}

// onEvent routes an event from the watch of one object, or from that of the whole kind.
func (o *outsiders) onEvent(router *route.Router, event cache.Event) {
	o.mu.Lock()
	isKnown := o.known[cmp.Or(event.New, event.Old).Unversioned()] != nil
	o.endSearchIfDoneLocked()
	o.mu.Unlock()
	if isKnown || event.New != nil && o.hasFinalizerOutside(router.Runner, event.New) {
		router.Outsider(event.Old, event.New)
	}
}

// onWholeSync catches up with what has happened before the watch of the whole kind was working.
func (o *outsiders) onWholeSync() {
	o.mu.Lock()
	var refs []object.Ref
	if o.followsAll {
		refs = slices.Collect(maps.Keys(o.known))
	}
	o.mu.Unlock()
	o.requestPasses(refs)
	o.reportFinalizers()
}

// onSelectedSync catches up after the watch of the parents has synced, has recovered, or has been replaced.
func (o *outsiders) onSelectedSync() {
	if o.selected.isFiltered() {
		// Objects with children may have been in the watch that this one has replaced.
		for _, watch := range o.children.all() {
			watch.replay()
		}
	}
	o.recheck()
}

// recheck gives a pass to each object that may have to be followed.
func (o *outsiders) recheck() {
	o.mu.Lock()
	refs := slices.Collect(maps.Keys(o.known))
	if o.group.driver.Load() != nil {
		o.dryReads = 0
		o.selected.setWantsAll(false)
	}
	o.mu.Unlock()
	o.requestPasses(append(refs, o.trackedOutside()...))
	o.startSearch()
}

// trackedOutside returns the objects for which the driver's runner keeps state, and which a filtered watch lacks.
func (o *outsiders) trackedOutside() []object.Ref {
	driver := o.group.driver.Load()
	if _, err := o.selected.state(); driver == nil || err != nil || !o.selected.isFiltered() {
		return nil
	}
	return slices.DeleteFunc(driver.Runner.Tracked(), func(ref object.Ref) bool {
		return ref.Kind.GroupKind() != o.selected.kind.GroupKind() || o.selected.has(ref)
	})
}

// requestPasses enqueues objects under the watched version of their kind. It overwrites the list.
func (o *outsiders) requestPasses(refs []object.Ref) {
	if driver := o.group.driver.Load(); driver != nil {
		for i := range refs {
			refs[i].Kind = o.selected.kind
		}
		driver.RequestPasses(refs...)
	}
}
