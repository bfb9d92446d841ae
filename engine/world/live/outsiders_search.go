package live

// This file finds the objects outside a filtered watch that have the rule's finalizer. No selector can ask for a
// finalizer, so it takes a list of the metadata of the whole kind.
//
// A cache without a driver goes on watching that metadata. Its dry runs are then exact, and a standby replica takes
// over without a list. With a driver, the filtered watch shows each object that leaves it, so the search ends.

import (
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/runner"
)

// searchInterval is the pause between two searches. They find a finalizer that someone else has put on an object
// outside the watch, by copying or restoring it.
const searchInterval = 10 * time.Minute

// finalizerSearch is the part of outsiders that belongs to the search. outsiders.mu guards it.
type finalizerSearch struct {
	// needed is true if the rule has a finalizer.
	needed bool
	// started is true from the first search on, and running while one is under way.
	started, running bool
	// reportedAt is how far the filtered watch had come when the driver got the search's result. It is nil until then.
	reportedAt []object.Progress
}

// startSearch starts a search if the rule needs one. If one is under way already, it reports the result so far.
func (o *outsiders) startSearch() {
	if !o.search.needed || !o.selected.isFiltered() || o.group.ctx.Err() != nil {
		return
	}
	o.mu.Lock()
	if !o.search.started {
		o.group.running.Go(o.repeatSearch)
	}
	o.search.started, o.search.running, o.search.reportedAt = true, true, nil
	o.adjustWholeLocked()
	o.mu.Unlock()
	o.reportFinalizers()
}

func (o *outsiders) repeatSearch() {
	for o.group.ctx.Err() == nil {
		wakeup.Sleep(o.group.ctx, searchInterval)
		o.startSearch()
	}
}

// firstSearch returns the watch of the search of a cache without a driver, or nil. due is true if that is about to
// start.
func (o *outsiders) firstSearch() (watch *managedWatch, due bool) {
	if !o.search.needed || o.group.driver.Load() != nil {
		return nil, false
	}
	_, err := o.selected.state()
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.whole, !o.search.started && err == nil && o.selected.isFiltered()
}

// reportFinalizers gives a pass to each object that the search has found, once it has synced and there is a driver.
func (o *outsiders) reportFinalizers() {
	driver := o.group.driver.Load()
	selected, _ := o.selected.state()
	if driver == nil || selected == nil {
		return
	}
	progress := selected.Progress()
	found, synced := o.withFinalizer(driver.Runner)
	if !synced {
		return
	}
	o.requestPasses(slices.DeleteFunc(found, func(ref object.Ref) bool { return !o.group.pool.Visible(ref) }))
	o.mu.Lock()
	defer o.mu.Unlock()
	o.search.reportedAt = progress
	o.endSearchIfDoneLocked()
}

// endSearchIfDoneLocked ends a search whose watch has caught up with the filtered one. Until then it may yet show an
// object that gained the finalizer and left before there was a driver.
func (o *outsiders) endSearchIfDoneLocked() {
	if !o.search.running || o.search.reportedAt == nil {
		return
	}
	whole, err := o.whole.state()
	if err != nil {
		return
	}
	for _, reached := range whole.Progress() {
		isAhead := func(p object.Progress) bool {
			return p.Namespace == reached.Namespace && object.IsNewer(p.Changed, reached.Delivered)
		}
		if slices.ContainsFunc(o.search.reportedAt, isAhead) {
			return
		}
	}
	o.search.running = false
	o.adjustWholeLocked()
}

// withFinalizer returns what the watch of the whole kind shows outside the filtered one with a runner's finalizer.
func (o *outsiders) withFinalizer(runner *runner.Runner) (refs []object.Ref, synced bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.whole == nil {
		return nil, false
	}
	_, err := o.whole.state()
	o.whole.each(func(candidate *object.Object) {
		if o.hasFinalizerOutside(runner, candidate) {
			refs = append(refs, candidate.Ref)
		}
	})
	return refs, err == nil
}

func (o *outsiders) hasFinalizerOutside(runner *runner.Runner, candidate *object.Object) bool {
	return runner.HasFinalizer(candidate) && !o.selected.has(candidate.Ref)
}

// candidates returns the objects outside a filtered watch that may have something to lose besides children. A cache
// with a driver makes no search, and takes them from the driver's runner, which in a rollout both revisions share.
func (o *outsiders) candidates(runner *runner.Runner) []object.Ref {
	found, _ := o.withFinalizer(runner)
	return append(found, o.trackedOutside()...)
}
