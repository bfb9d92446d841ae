package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/workqueue"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// maxNames is how many objects a Loss names.
const maxNames = 5

// Loss is the existing objects that a revision would delete, evict, replace or finalize.
type Loss struct {
	Count int
	// Names holds the first few, sorted.
	Names []string
}

// Refusal is the message of a revision that is held for a loss.
func (l Loss) Refusal(limit int, revision string) string {
	return fmt.Sprintf("this revision would delete, replace or finalize %d objects, such as %s, and --max-deletes is %d; to run it, %s",
		l.Count, strings.Join(l.Names, ", "), limit, approval(revision))
}

func approval(revision string) string {
	return "set the rule's annotation windvane.dev/approve to " + revision
}

// Losses tries the next revision of a rule, whose world and runner are given, on
// every object. previous is nil for a first revision. Where a pass cannot show that
// an object stays, it counts; where not even that can be known, Losses fails.
// It may give the zero Loss when the count cannot exceed the limit.
func Losses(ctx context.Context, world *live.RuleCache, runner *runner.Runner, next, previous *rules.Rule, limit int, now time.Time) (Loss, error) {
	e := compare(next, previous)
	if next.Suspend || e.harmless() {
		return Loss{}, nil
	}
	if err := e.checkSight(ctx, world); err != nil {
		return Loss{}, err
	}
	subjects := world.Candidates(runner)
	if !e.deletes() {
		maps.DeleteFunc(subjects, func(_ object.Ref, left bool) bool { return !left })
		if atMost(ctx, world, subjects, limit) {
			return Loss{}, nil
		}
	}
	refs := slices.Collect(maps.Keys(subjects))
	found := make([]losses, len(refs))
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	workqueue.ParallelizeUntil(ctx, workers, len(refs), func(i int) {
		session := world.ClientFor(refs[i])
		r := newRecorder(session, e.fetchRenewed(session), now)
		var err error
		if found[i], err = e.judge(runner.DryRun(ctx, r, refs[i], now), r); err != nil {
			fail(err)
		}
	})
	lost := losses{}
	for _, own := range found {
		maps.Copy(lost, own)
	}
	return lost.sum(), context.Cause(ctx)
}

// checkSight fails if a watch does not show objects that the edit may cost.
func (e *edit) checkSight(ctx context.Context, world *live.RuleCache) error {
	blind := func() error {
		if health := world.Health(); health.Pending {
			return cache.ErrNotSynced
		} else if health.Blocked != nil {
			return health.Blocked
		}
		_, gaps := world.ClientFor(object.Ref{}).Marked(ctx, object.Ref{})
		for _, gap := range gaps {
			if e.threatens(gap.ChildScope) {
				return e.cannotTell(gap.Err)
			}
		}
		return nil
	}
	if blind() == nil {
		return nil
	}
	if err := world.Sync(ctx); err != nil {
		return err
	}
	return blind()
}

func (e *edit) cannotTell(cause error) error {
	return fmt.Errorf("cannot tell what this revision would delete: %w; to run it anyway, %s", cause, approval(e.next.Revision))
}

// atMost reports whether some objects and all their children are within a limit.
func atMost(ctx context.Context, world *live.RuleCache, subjects map[object.Ref]bool, limit int) bool {
	limit -= len(subjects)
	for ref := range subjects {
		if limit < 0 {
			break
		}
		marked, _ := world.ClientFor(ref).Marked(ctx, ref.Unversioned())
		limit -= len(marked)
	}
	return limit >= 0
}

// fetchRenewed reads only the children whose change decides whether they are replaced. A new name counts as free.
func (e *edit) fetchRenewed(reader world.Reader) fetch {
	return func(ctx context.Context, request world.Apply, cached *object.Object) (*object.Object, error) {
		place := world.ChildScope{Cluster: request.Ref.Cluster, Kind: request.Ref.Kind}
		for _, action := range e.is {
			if request.UID != "" && pass.MayWrite(action, place) && action.Child.Recreate {
				return reader.Get(ctx, request.Ref, world.AsRule, "")
			}
		}
		return cached, nil
	}
}

// losses holds objects by their unversioned reference.
type losses map[object.Ref]loss

type loss struct {
	name   Name
	action string
	// doubt says why the object is only at risk. It is empty if the pass showed its loss.
	doubt string
}

func (l losses) sum() Loss {
	names := make([]string, 0, len(l))
	for _, one := range l {
		names = append(names, one.name.String())
	}
	slices.Sort(names)
	return Loss{Count: len(l), Names: slices.Clone(names[:min(len(names), maxNames)])}
}
