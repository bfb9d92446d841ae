package impact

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
)

// Workers is how many dry runs are made at once, so that one which waits for the API server does not delay the rest.
const Workers = 8

// maxNames is how many of the lost objects a Held names.
const maxNames = 5

// Held is the verdict that a revision loses too many objects to run without approval.
type Held struct {
	Rule, Revision string
	// Count is the number of lost objects, which exceeds Limit. Names holds the first few in sorted order.
	Count, Limit int
	Names        []string
}

// Message says what the revision would lose and how to approve it.
func (h *Held) Message() string {
	return fmt.Sprintf(
		"this revision would delete, replace or finalize %d objects, such as %s, and --max-deletes is %d; "+
			"to run it, %s, or run: windvane approve %s",
		h.Count, strings.Join(h.Names, ", "), h.Limit, howToApprove(h.Revision), h.Rule)
}

func howToApprove(revision string) string {
	return "set the rule's annotation windvane.dev/approve to " + revision
}

// cannotTell returns the error for a revision whose losses cannot be counted.
func (e *Edit) cannotTell(cause error) error {
	return fmt.Errorf("cannot tell what this revision would delete: %w; to run it anyway, %s",
		cause, howToApprove(e.next.Revision))
}

// Verdict returns nil if the losses of all dry runs together are within a limit.
func (e *Edit) Verdict(lost Losses, limit int) *Held {
	if len(lost) <= limit {
		return nil
	}
	var names []string
	for _, loss := range lost {
		names = append(names, loss.Ref.String())
	}
	slices.Sort(names)
	return &Held{
		Rule: e.next.Name, Revision: e.next.Revision,
		Count: len(lost), Limit: limit, Names: names[:min(len(names), maxNames)],
	}
}

// Check makes a dry run of the new revision on every parent, and returns the Verdict. The cache and the runner are
// those of the new revision. An object counts as lost unless a dry run shows that it survives, and Check fails if
// the objects at risk cannot even be listed.
func (e *Edit) Check(
	ctx context.Context, ruleCache *live.RuleCache, runner *runner.Runner, limit int, now time.Time,
) (*Held, error) {
	if e.Exempt() {
		return nil, nil
	}
	if err := e.CheckWatches(ctx, ruleCache); err != nil {
		return nil, err
	}
	parents := ruleCache.Candidates(runner)
	if !e.deletes() {
		// Without a delete action, the rule can lose only the parents that it has worked on, and their children.
		atRisk := maps.Clone(parents)
		maps.DeleteFunc(atRisk, func(_ object.Ref, workedOn bool) bool { return !workedOn })
		if withinLimit(ctx, ruleCache, atRisk, limit) {
			return nil, nil
		}
		// Any parent may be the one that keeps a shared child.
		if !e.next.HasShared() && (e.previous == nil || !e.previous.HasShared()) {
			parents = atRisk
		}
	}
	refs := slices.Collect(maps.Keys(parents))
	perParent := make([]Losses, len(refs))
	shared := make([]pass.SharedUse, len(refs))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	workqueue.ParallelizeUntil(ctx, Workers, len(refs), func(i int) {
		client := ruleCache.ClientFor(refs[i])
		recorder := NewRecorder(client, e.fetchRecreated(client), now)
		recorder.summarize = true
		result := runner.DryRun(ctx, recorder, refs[i], now)
		var err error
		if perParent[i], err = e.Losses(result, recorder); err != nil {
			cancel(err)
		}
		shared[i] = result.Explanation.Shared()
	})
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	all := Losses{}
	for _, lost := range slices.Concat(perParent, e.SharedLosses(shared)) {
		maps.Copy(all, lost)
	}
	return e.Verdict(all, limit), nil
}

// CheckWatches fails if a watch that would show objects at risk has not synced, even after waiting for it.
func (e *Edit) CheckWatches(ctx context.Context, ruleCache *live.RuleCache) error {
	if e.unsyncedWatch(ctx, ruleCache) == nil {
		return nil
	}
	if err := ruleCache.Sync(ctx); err != nil {
		return err
	}
	return e.unsyncedWatch(ctx, ruleCache)
}

func (e *Edit) unsyncedWatch(ctx context.Context, ruleCache *live.RuleCache) error {
	health := ruleCache.Health()
	if health.Pending {
		return cache.ErrNotSynced
	}
	if health.Blocked != nil {
		return health.Blocked
	}
	for _, scope := range UnsyncedScopes(ctx, ruleCache) {
		if e.threatens(scope.ChildScope) {
			return e.cannotTell(scope.Err)
		}
	}
	return nil
}

// UnsyncedScopes lists the child scopes of a rule whose objects its cache does not know.
func UnsyncedScopes(ctx context.Context, ruleCache *live.RuleCache) []world.UnsyncedScope {
	// The scopes are the same for every parent, so it asks for none in particular.
	_, unsynced := ruleCache.ClientFor(object.Ref{}).Marked(ctx, object.Ref{})
	return unsynced
}

// withinLimit reports whether losing some parents and all their children would still be within a limit.
func withinLimit(ctx context.Context, ruleCache *live.RuleCache, parents map[object.Ref]bool, limit int) bool {
	count := len(parents)
	for ref := range parents {
		if count > limit {
			break
		}
		marked, _ := ruleCache.ClientFor(ref).Marked(ctx, ref.Unversioned())
		count += len(marked)
	}
	return count <= limit
}

// fetchRecreated returns a Fetch that saves requests. It reads a child from the API server only if an action with
// recreate may update it, because only then do its fields decide a loss. It assumes that a new child's name is free.
func (e *Edit) fetchRecreated(reader world.Reader) Fetch {
	return func(ctx context.Context, request world.Apply, cached *object.Object) (*object.Object, error) {
		scope := world.ChildScope{Cluster: request.Ref.Cluster, Kind: request.Ref.Kind}
		for _, action := range e.newActions {
			if request.UID != "" && recreates(action) && pass.MayWrite(action, scope) {
				return reader.Get(ctx, request.Ref, world.AsRule, "")
			}
		}
		return cached, nil
	}
}
