package deleteguard

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
)

// Forecast tells what the delete guard would hold after a change of a rule's inputs. It judges the dry runs of all
// the rule's objects as one burst, with no deletes before it. It is safe for concurrent use.
type Forecast struct {
	limit Limit

	mu    sync.Mutex
	guard Guard
	// causes holds the changed input of each object that has counted deletes.
	causes map[object.Ref]string
}

// NewForecast returns a forecast without any dry run.
func NewForecast(limit Limit) *Forecast {
	return &Forecast{limit: limit, causes: map[object.Ref]string{}}
}

// Add counts the deletes of one object. dryRun must make its dry run with the reviewer, which refuses nothing, and
// return the counts of its children.
func (f *Forecast) Add(ref object.Ref, now time.Time, dryRun func(Reviewer) []ActionCount) {
	review := &forecastReviewer{forecast: f, ref: ref, now: now}
	if children := dryRun(review); review.children == nil {
		review.children = children
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.guard.setChildren(&Parent{}, review.children)
}

// Hold returns the hold that the dry runs lead to, or nil, and the UIDs of the objects that it keeps.
func (f *Forecast) Hold() (*Hold, sets.Set[types.UID]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	g := &f.guard
	held := sets.New[types.UID]()
	for _, ref := range slices.SortedFunc(maps.Keys(f.causes), object.Ref.Compare) {
		entry := g.waiting[waiter{ref: ref}]
		for _, d := range entry.deletes {
			if g.holdIfExcessive([]Delete{d.Delete}, f.limit) {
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

// forecastReviewer is the Reviewer of one dry run.
type forecastReviewer struct {
	forecast *Forecast
	ref      object.Ref
	now      time.Time
	// children counts the object's children before its first counted delete.
	children []ActionCount
}

// Review implements Reviewer. It notes the deletes as waiting, and allows them.
func (rv *forecastReviewer) Review(request Review) Verdict {
	if rv.children == nil {
		rv.children = request.Children
	}
	f := rv.forecast
	f.mu.Lock()
	defer f.mu.Unlock()
	f.causes[rv.ref] = request.Cause
	f.guard.addWaiting(waiter{ref: rv.ref}, request.Deletes, rv.now)
	return Verdict{}
}

// Withdraw implements Reviewer. A dry run has no earlier pass whose deletes it could withdraw.
func (*forecastReviewer) Withdraw(func(Delete) bool) {}
