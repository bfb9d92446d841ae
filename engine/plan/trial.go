package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules/catalog"
)

// workers is how many passes are tried at once, so that one that waits for a read holds up no other.
const workers = 8

// How a rule compares with what the instance runs. An Absent rule is one whose source the plan was not given.
const (
	New       = "new"
	Changed   = "changed"
	Unchanged = "unchanged"
	Removed   = "removed"
	Absent    = "absent"
)

// RulePlan is what one rule would do. For one that is Held, that is once it is approved.
type RulePlan struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	Edit     string `json:"edit"`
	// State is Unknown, or one of package ledger.
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
	// Objects counts those that match.
	Objects int      `json:"objects"`
	Changes []Change `json:"changes"`
	Stops   []Stop   `json:"stops"`
	// Unseen says where children could not be read, so that changes to them are missing.
	Unseen []string `json:"unseen,omitempty"`
}

// NeedsAttention reports whether a rule of the files would not start, or could not be tried.
func (r RulePlan) NeedsAttention() bool {
	return r.Edit != Absent && slices.Contains([]string{ledger.Held, ledger.Waiting, ledger.Forbidden, ledger.Invalid}, r.State)
}

// trial is the making of one RulePlan.
type trial struct {
	*edit
	Instance
	Options
	files  *catalog.Catalog
	shelf  *shelf
	entry  ledger.Entry
	world  *live.RuleCache
	signer *marks.Signer
	runner *runner.Runner
	plan   RulePlan
}

// attempt is what the pass of one object came to.
type attempt struct {
	matched bool
	changes []Change
	stop    *Stop
	lost    losses
	// blind says why not all that it loses is known.
	blind error
}

func (t *trial) run(ctx context.Context) error {
	t.plan = RulePlan{Name: t.next.Name, Revision: t.next.Revision, Edit: Changed, State: ledger.Running, Changes: []Change{}, Stops: []Stop{}}
	switch {
	case t.entry.GoodRevision == t.next.Revision:
		t.plan.Edit = Unchanged
	case t.entry.GoodRevision == "" && len(t.entry.Formerly) == 0:
		t.plan.Edit = New
	}
	blocked := t.world.Sync(ctx)
	if t.next.Suspend {
		t.plan.State = ledger.Suspended
	} else if err := t.define(ctx); err != nil {
		blocked = err
	}
	if blocked != nil {
		t.refuse(blocked)
		return context.Cause(ctx)
	}
	t.plan.Unseen = unseen(ctx, t.world)
	attempts := t.tryAll(ctx)
	if err := context.Cause(ctx); err != nil {
		return err
	}
	lost, blind := t.gather(attempts)
	if t.plan.Edit == Unchanged || t.next.Approved == t.next.Revision || t.next.Suspend || t.harmless() {
		return nil
	}
	if loss := lost.sum(); loss.Count > t.MaxDeletes {
		t.plan.State, t.plan.Message = ledger.Held, loss.Refusal(t.MaxDeletes, t.next.Revision)
	} else if err := cmp.Or(blind, t.checkSight(ctx, t.world)); err != nil {
		t.refuse(err)
	}
	return nil
}

// refuse says why the rule cannot be tried.
func (t *trial) refuse(err error) {
	t.plan.State, t.plan.Message = ledger.Waiting, err.Error()
	if absent, ok := errors.AsType[*kube.NotServedError](err); ok {
		if _, defined := t.files.Defined[absent.Kind]; defined {
			t.plan.State, t.plan.Message = Unknown, fmt.Sprintf("what it does is unknown until the CRD of %s is made", absent.Kind.Kind)
		}
	} else if _, denied := errors.AsType[*kube.DeniedError](err); denied {
		t.plan.State, t.plan.Message = ledger.Forbidden, "with your permissions: "+err.Error()
	} else if errors.As(err, new(definitionError)) {
		t.plan.State = ledger.Invalid
	}
}

func unseen(ctx context.Context, world *live.RuleCache) (messages []string) {
	_, gaps := world.ClientFor(object.Ref{}).Marked(ctx, object.Ref{})
	for _, gap := range gaps {
		messages = append(messages, gap.Err.Error())
	}
	if err := world.Health().Unwatched; err != nil {
		messages = append(messages, err.Error())
	}
	return slices.Compact(messages)
}

func (t *trial) tryAll(ctx context.Context) []attempt {
	refs := slices.SortedFunc(maps.Keys(t.world.Candidates(t.runner)), object.Ref.Compare)
	attempts := make([]attempt, len(refs))
	var done atomic.Int64
	workqueue.ParallelizeUntil(ctx, workers, len(refs), func(i int) {
		attempts[i] = t.try(ctx, refs[i])
		t.Progress(t.next.Name, int(done.Add(1)), len(refs))
	})
	return attempts
}

func (t *trial) try(ctx context.Context, ref object.Ref) attempt {
	session := t.world.ClientFor(ref)
	r := newRecorder(session, t.shelf.fetch(session), t.Now)
	result := t.runner.DryRun(ctx, r, ref, t.Now)
	reason, message := t.outcome(result, r)
	a := attempt{matched: result.Matched, changes: t.changes(ref, result, r, t.signer)}
	if result.Reason != pass.Reconciled && result.Reason != pass.Unmatched && (result.Reason != pass.Skipped || !t.next.Suspend) {
		a.stop = &Stop{nameOf(ref, verbatim), reason, message, notReached(result.Explanation)}
	}
	if t.plan.Edit != Unchanged && !t.next.Suspend {
		a.lost, a.blind = t.judge(result, r)
		a.addLosses(ref)
	}
	return a
}

// addLosses lists the losses that are no write of the pass.
func (a *attempt) addLosses(parent object.Ref) {
	if len(a.lost) == 0 {
		return
	}
	shown := map[object.Ref]bool{}
	for _, c := range a.changes {
		shown[c.ref] = shown[c.ref] || slices.Contains([]Effect{Replace, Delete, Evict, Finalize}, c.Effect)
	}
	for _, ref := range slices.SortedFunc(maps.Keys(a.lost), object.Ref.Compare) {
		if one := a.lost[ref]; !shown[ref] {
			c := Change{Effect: AtRisk, Object: one.name, Parent: nameOf(parent, verbatim), Action: one.action, Detail: one.doubt, ref: ref}
			if one.doubt == "" {
				c.Effect = Finalize
			}
			a.changes = append(a.changes, c)
		}
	}
}

// gather adds the passes to the plan. Of two that create or delete one object, only the first would.
func (t *trial) gather(attempts []attempt) (lost losses, blind error) {
	lost = losses{}
	creators, gone := map[object.Ref]Name{}, map[object.Ref]bool{}
	for _, a := range attempts {
		maps.Copy(lost, a.lost)
		if blind = cmp.Or(blind, a.blind); a.matched {
			t.plan.Objects++
		}
		for _, c := range a.changes {
			switch first, taken := creators[c.ref]; {
			case c.Effect == Create && taken:
				a.stop = &Stop{Parent: c.Parent, Reason: string(pass.Conflict), Message: fmt.Sprintf("%s: %s renders %s too", c.Action, first, c.Object)}
				continue
			case c.Effect == Create:
				creators[c.ref] = c.Parent
			case c.Effect == Delete || c.Effect == Evict:
				if gone[c.ref] {
					continue
				}
				gone[c.ref] = true
			}
			t.plan.Changes = append(t.plan.Changes, c)
		}
		if a.stop != nil {
			t.plan.Stops = append(t.plan.Stops, *a.stop)
		}
	}
	return lost, blind
}
