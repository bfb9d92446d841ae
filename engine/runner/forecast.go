package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
)

// Forecast tells what the delete guard would hold after a change of a rule's inputs. It judges the dry runs of all
// the rule's objects as one burst, with no deletes before it. It is safe for concurrent use.
type Forecast struct {
	runner *Runner

	mu    sync.Mutex
	guard deleteGuard
	// causes holds the changed input of each object that has counted deletes.
	causes map[object.Ref]string
}

// NewForecast returns a forecast without any dry run.
func (r *Runner) NewForecast() *Forecast {
	return &Forecast{runner: r, causes: map[object.Ref]string{}}
}

// DryRun makes the dry run of one object in the world after the change, and counts its deletes. None is refused, so
// the result shows what happens once a hold is approved.
func (f *Forecast) DryRun(ctx context.Context, before, after world.World, ref object.Ref, now time.Time) pass.Result {
	if f.runner.rule.DeleteLimit.None {
		return f.runner.DryRun(ctx, after, ref, now)
	}
	review := &forecastReviewer{forecast: f, ref: ref, now: now}
	report := f.runner.DryRunAfter(ctx, before, pass.Request{
		World: after, Ref: ref, Now: now, Guard: review, DeletesApproved: f.runner.options.DeletesApproved,
	})
	if review.children == nil {
		review.children = report.ChildCounts
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.guard.setChildren(&objectState{}, review.children)
	return report.Result
}

// Hold returns the hold that the dry runs lead to, or nil, and the UIDs of the objects that it keeps.
func (f *Forecast) Hold() (*DeleteHold, sets.Set[types.UID]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	g := &f.guard
	held := sets.New[types.UID]()
	for _, ref := range slices.SortedFunc(maps.Keys(f.causes), object.Ref.Compare) {
		entry := g.waiting[waiter{ref: ref}]
		for _, d := range entry.deletes {
			if g.holdIfExcessive([]pass.Delete{d.Delete}, f.runner.deleteLimit) {
				g.hold.begin(f.causes[ref])
			}
		}
		if g.isHeld(entry) {
			held.Insert(slices.Collect(maps.Keys(entry.deletes))...)
		}
	}
	if !g.hold.active {
		return nil, nil
	}
	return g.describeHold(), held
}

// forecastReviewer is the pass.DeleteGuard of one dry run.
type forecastReviewer struct {
	forecast *Forecast
	ref      object.Ref
	now      time.Time
	// children counts the object's children before its first counted delete.
	children []pass.ActionCount
}

// Review implements pass.DeleteGuard. It notes the deletes as waiting, and allows them.
func (rv *forecastReviewer) Review(request pass.DeleteReview) pass.DeleteVerdict {
	if rv.children == nil {
		rv.children = request.Children
	}
	f := rv.forecast
	f.mu.Lock()
	defer f.mu.Unlock()
	f.causes[rv.ref] = request.Cause
	f.guard.addWaiting(waiter{ref: rv.ref}, request.Deletes, rv.now)
	return pass.DeleteVerdict{}
}

// Withdraw implements pass.DeleteGuard. A dry run has no earlier pass whose deletes it could withdraw.
func (*forecastReviewer) Withdraw(func(pass.Delete) bool) {}
