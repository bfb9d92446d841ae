package runner

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/runner/checkpoint"
	"windvane.dev/windvane/rules"
)

const (
	// maxWatchLag is how long a watch may take to reach a checkpoint that another replica has left. It is longer than a
	// broken watch can stay silent. A checkpoint that is still ahead after that belongs to another history.
	maxWatchLag = time.Minute
	// maxObjectGaps is the most objects of one watch that may have a gap of their own.
	maxObjectGaps = 50_000
	// maxGapBytes is the most bytes of objects that the gaps of all rules keep.
	maxGapBytes = 16 << 20
	// creationSlack is how much earlier than its event an object's creationTimestamp may be, which has whole seconds.
	creationSlack = 2 * time.Second
)

// streams follows the watches from which a rule's hooks get their events. stateStore.mu guards it.
type streams struct {
	byID map[streamID]*stream
	// resumed is true once Resume has been called. cursors holds what it was given, until each kind's watches have synced.
	resumed bool
	cursors checkpoint.Events
	// synced is true if all watches had synced at the last OnProgress.
	synced bool
	// activity counts the changes of the checkpoint, other than those that time and bookmarks make.
	activity int
	// wake is signalled when a replay may be due.
	wake chan struct{}
}

// streamID names one watch. The namespace is empty if it covers all.
type streamID struct {
	kind      schema.GroupKind
	namespace string
}

// stream is the events of one watch. An event's hooks are queued as the watch delivers it, unless it falls in a gap.
type stream struct {
	// watch is the last that is known of the watch, and live how far it has delivered.
	watch object.Progress
	live  checkpoint.Position
	// gap holds the events that happened before this process ran the rule, or is nil.
	gap *gap
	// objectGaps holds the events that did not fit the backlog, or whose hooks the last leader had not finished. For its
	// object, such a gap takes the place of the stream's.
	objectGaps map[types.NamespacedName]*gap
	// reachBy is when the watch must have reached the checkpoint, or zero.
	reachBy time.Time
	// replay is the replay in progress, or nil.
	replay *Replay
}

// gap is a range of events that a replay must fetch. The later events of its objects extend
// it, which keeps their order.
type gap struct {
	// The hooks of the events up to from have been queued. until is the newest event that is known to need a replay.
	from  checkpoint.Position
	until string
	// old is the object as it was at from, if hasOld is true. It is nil if the object did not exist.
	old    *object.Object
	hasOld bool
	// replay is the replay that is fetching the events, or nil.
	replay *Replay
}

// isOpen reports whether some events of a gap, which may be nil, have yet to be replayed.
func (g *gap) isOpen() bool { return g != nil && object.IsNewer(g.until, g.from.Version) }

func (g *gap) extend(version string) {
	if g != nil && !object.IsNewer(g.until, version) {
		g.until = version
	}
}

// keep remembers the object as it was when the gap began, if the budget allows. The API server forgets old states
// sooner than events, and a modified hook needs both.
func (g *gap) keep(old *object.Object, budget *Budget) {
	g.forget(budget)
	if size := int64(sizeOf(old)); budget.gaps.Load()+size <= maxGapBytes {
		budget.gaps.Add(size)
		g.old, g.hasOld = old, true
	}
}

func (g *gap) forget(budget *Budget) {
	budget.gaps.Add(-int64(sizeOf(g.old)))
	g.old, g.hasOld = nil, false
}

func nameOf(ref object.Ref) types.NamespacedName {
	return types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
}

// gapOf returns the gap that decides on the events of an object, or nil.
func (s *stream) gapOf(name types.NamespacedName) *gap {
	if g := s.objectGaps[name]; g != nil {
		return g
	}
	return s.gap
}

// allGaps yields the stream's gap, if it has one, under the zero name, and then those of single objects.
func (s *stream) allGaps(yield func(types.NamespacedName, *gap) bool) {
	if s.gap != nil && !yield(types.NamespacedName{}, s.gap) {
		return
	}
	for name, g := range s.objectGaps {
		if !yield(name, g) {
			return
		}
	}
}

// closeGaps drops the gaps that both the replay and the watch have passed. Those of single objects outlast the
// stream's, which would otherwise decide on their events again.
func (s *stream) closeGaps(budget *Budget) {
	for name, g := range s.allGaps {
		passed := !g.isOpen() && !object.IsNewer(g.from.Version, s.live.Version)
		switch {
		case passed && g == s.gap:
			s.gap = nil
		case passed && s.gap == nil:
			g.forget(budget)
			delete(s.objectGaps, name)
		}
	}
}

// advance notes how far the watch has come.
func (s *stream) advance(watch object.Progress, now time.Time, budget *Budget) {
	first := s.live.Version == ""
	wentBack := object.IsNewer(s.live.Version, watch.Delivered)
	overdue := isDue(s.reachBy, now)
	s.watch = watch
	if s.live.Version != watch.Delivered {
		s.live = checkpoint.At(watch.Delivered, now)
	}
	switch {
	case first:
		// Whatever the watch saw before the rule started has been shown to no hook.
		s.reachBy = now.Add(maxWatchLag)
		for _, g := range s.allGaps {
			g.extend(watch.Changed)
		}
	case wentBack || overdue:
		// After a restore of etcd, the resourceVersions ahead of the watch will be used again, for other events.
		s.reachBy = time.Time{}
		for _, g := range s.allGaps {
			if object.IsNewer(g.until, watch.Changed) {
				g.until, g.replay = watch.Changed, nil
			}
			if object.IsNewer(g.from.Version, watch.Delivered) {
				g.from, g.replay = s.live, nil
			}
		}
	}
	s.closeGaps(budget)
}

// ensure returns the stream of a watch. A new one begins with the gaps that the checkpoint has for it.
func (all *streams) ensure(id streamID) *stream {
	if s := all.byID[id]; s != nil {
		return s
	}
	s := &stream{}
	lazymap.Put(&all.byID, id, s)
	if cursor, found := all.cursors.Find(id.kind.String(), id.namespace); found {
		s.gap = &gap{from: cursor.Position, until: cursor.Version}
		for key, from := range cursor.Waiting {
			if name := checkpoint.ParseName(key); id.namespace == "" || id.namespace == name.Namespace {
				lazymap.Put(&s.objectGaps, name, &gap{from: from, until: cursor.Version})
			}
		}
	}
	return s
}

func (all *streams) wakeIfBehind() {
	for _, s := range all.byID {
		if s.replay == nil && (s.gap != nil || len(s.objectGaps) > 0) {
			select {
			case all.wake <- struct{}{}:
			default:
			}
			return
		}
	}
}

// followsEvents reports whether the rule has hooks that watch events start.
func (r *Runner) followsEvents() bool {
	hasActions := func(event rules.Event) bool {
		return slices.ContainsFunc(r.runners(), func(each *Runner) bool { return len(each.rule.Hooks[event]) > 0 })
	}
	events := []rules.Event{rules.Added, rules.Modified, rules.Deleted, rules.Generic}
	return !r.rule.Suspend && slices.ContainsFunc(events, hasActions)
}

// OnProgress notes how far the watches of the rule's parents have come. It must first be called after the runner has
// begun to receive their events.
func (r *Runner) OnProgress(watches []object.Progress, now time.Time) {
	for _, kind := range r.advanceStreams(watches, now) {
		r.reportLoss(object.Ref{}, "the watch of "+kind+" had to list again, so hooks see only the net change of each object")
	}
}

// advanceStreams is the part of OnProgress that holds the lock. It returns the kinds whose watches have skipped events.
func (r *Runner) advanceStreams(watches []object.Progress, now time.Time) (relisted []string) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	all, budget := &r.store.streams, r.store.backlog.ensureBudget()
	wanted := map[streamID]bool{}
	// synced has an entry for each kind that has a watch.
	synced := map[schema.GroupKind]bool{}
	for _, watch := range watches {
		id := streamID{kind: watch.Resource.Kind.GroupKind(), namespace: watch.Namespace}
		othersSynced, seen := synced[id.kind]
		synced[id.kind] = watch.Delivered != "" && (othersSynced || !seen)
		wanted[id] = r.followsEvents()
		if wanted[id] && object.IsOrdered(watch.Delivered) {
			s := all.ensure(id)
			if s.watch.Changed != "" && s.watch.Changed != watch.Changed {
				all.activity++
			}
			if s.watch.Changed != "" && watch.Relisted != "" && s.watch.Relisted != watch.Relisted {
				relisted = append(relisted, id.kind.Kind)
			}
			s.advance(watch, now, budget)
		}
	}
	r.dropStreams(wanted, synced)
	all.wakeIfBehind()
	return relisted
}

// dropStreams forgets the watches that the rule's hooks no longer follow. It spares those of a kind that has
// not synced, as its namespaces may not be known yet. The caller holds the lock.
func (r *Runner) dropStreams(wanted map[streamID]bool, synced map[schema.GroupKind]bool) {
	all := &r.store.streams
	all.synced = true
	unsynced := map[string]bool{}
	for _, revision := range r.Revisions() {
		for _, source := range revision.Watch {
			if kind := source.Kind.GroupKind(); !synced[kind] {
				all.synced = false
				unsynced[kind.String()] = r.followsEvents()
			}
		}
	}
	all.cursors.KeepKinds(unsynced)
	for id, s := range all.byID {
		if !wanted[id] && !unsynced[id.kind.String()] {
			s.release(r.store.backlog.budget)
			delete(all.byID, id)
		}
	}
}

// release gives back what the stream's gaps hold of the budget.
func (s *stream) release(budget *Budget) {
	for _, g := range s.objectGaps {
		g.forget(budget)
	}
}
