package plan

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
)

// parentPlan is the outcome of the dry run of one parent.
type parentPlan struct {
	ref object.Ref
	// labels is nil if the parent does not exist.
	labels  labels.Labels
	matched bool
	changes []Change
	// stop is nil if the pass runs to its end.
	stop *Stop
	// lost holds what the revision loses, and undecided what only the signing key could add to that.
	lost, undecided impact.Losses
	// lostErr says why lost may be incomplete.
	lostErr error
	// shared is what the dry run says about shared children.
	shared pass.SharedUse
	// denied is set if the user lacks the permission for a server-side dry run.
	denied *kube.DeniedError
}

// dryRunAll makes a dry run of each of some parents, and returns the outcomes in their order.
func (p *rulePlanner) dryRunAll(ctx context.Context, refs []object.Ref) []parentPlan {
	parents := make([]parentPlan, len(refs))
	var done atomic.Int64
	workers := impact.Workers
	if p.rule.Flow.Serial {
		workers, p.written = 1, newPendingWrites()
	}
	workqueue.ParallelizeUntil(ctx, workers, len(refs), func(i int) {
		parents[i] = p.planParent(ctx, refs[i])
		p.options.Progress(p.rule.Name, int(done.Add(1)), len(refs))
	})
	p.resolveShared(parents)
	return parents
}

func (p *rulePlanner) planParent(ctx context.Context, ref object.Ref) parentPlan {
	result, recorder := p.dryRun(ctx, ref)
	p.noteWrites(ctx, result, recorder)
	reason, message := p.reporter.outcome(result, recorder)
	parent := parentPlan{ref: ref, matched: result.Matched, changes: p.reporter.changes(ref, result, recorder)}
	if o := result.Explanation.Object; o != nil {
		parent.labels = o.Labels
	}

	finished := result.Reason == pass.Reconciled || result.Reason == pass.Unmatched
	suspended := result.Reason == pass.Skipped && p.rule.Suspend
	if !finished && !suspended {
		parent.stop = &Stop{Parent: nameOf(ref), Reason: reason, Message: message, NotReached: notReached(result.Explanation)}
		parent.noteRefusal(recorder.Refusal())
	}
	if p.plan.Edit != Unchanged && !p.rule.Suspend {
		recorder.Server = nil // The engine counts losses without asking it.
		parent.lost, parent.lostErr = p.edit.Losses(result, recorder)
		parent.undecided = p.edit.Undecided(result)
		parent.listLosses(p.textUnknown)
		if p.forecast != nil && len(parent.lost) > 0 {
			p.keepLossesOfRevision(ctx, &parent)
		}
	}
	parent.shared = result.Explanation.Shared()
	return parent
}

// keepLossesOfRevision drops the losses that only follow from Options.With. The delete guard judges those.
func (p *rulePlanner) keepLossesOfRevision(ctx context.Context, parent *parentPlan) {
	recorder := p.newRecorder(p.withoutInputs(unknownSecrets{p.cache.ClientFor(parent.ref)}))
	own, err := p.edit.Losses(p.runner.DryRun(ctx, recorder, parent.ref, p.instance.Now), recorder)
	parent.lostErr = cmp.Or(parent.lostErr, err)
	maps.DeleteFunc(parent.lost, func(ref object.Ref, _ impact.Loss) bool {
		_, isOwn := own[ref]
		return !isOwn
	})
}

// withoutInputs shows the cluster before Options.With is applied. A new CRD is a part of the revision, and no input.
func (p *rulePlanner) withoutInputs(stored world.Reader) world.Reader {
	return pendingReader{Reader: stored, pendingWrites: &pendingWrites{kinds: p.pending.kinds}, rule: p.rule}
}

// dryRun makes the pass of one parent, in the cluster as the plan assumes it.
func (p *rulePlanner) dryRun(ctx context.Context, ref object.Ref) (pass.Result, *impact.Recorder) {
	client := p.cache.ClientFor(ref)
	stored := unknownSecrets{client}
	var assumed world.Reader = stored
	if len(p.pending.objects)+len(p.pending.kinds) > 0 {
		assumed = pendingReader{Reader: stored, pendingWrites: p.pending, rule: p.rule}
	}
	recorder := p.newRecorder(p.withWrites(assumed))
	server := &dryRunClient{pool: p.pool, pending: p.pending, writer: client}
	if p.options.Server {
		recorder.Server = server
	}
	var result pass.Result
	if p.forecast == nil {
		result = p.runner.DryRun(ctx, recorder, ref, p.instance.Now)
	} else {
		result = p.forecast.DryRun(ctx, p.newRecorder(p.withoutInputs(stored)), recorder, ref, p.instance.Now)
	}
	server.warnings.Release(result.Explanation.Redact)
	return result, recorder
}

func (p *rulePlanner) newRecorder(reader world.Reader) *impact.Recorder {
	recorder := impact.NewRecorder(reader, p.fetcher.fetchWith(reader), p.instance.Now)
	recorder.Keyless = p.instance.Keyless
	return recorder
}

// noteRefusal takes the last error of a server-side dry run in a pass that has stopped, or nil.
func (p *parentPlan) noteRefusal(err error) {
	denied, isDenied := errors.AsType[*kube.DeniedError](err)
	switch {
	case isDenied && denied.ByAuthorizer() && deniesSecrets(err):
		p.stop.Reason = Unknown
	case isDenied && denied.ByAuthorizer():
		p.stop.Reason, p.denied = Unknown, denied
	case err != nil:
		p.stop.Refused = p.stop.Reason == string(pass.Failed)
	}
}

// listLosses adds a change for each loss that the pass's own writes do not show. Such a loss is either an object at
// risk, or the parent itself when its finalizer has started and not finished. What is at risk depends on the edit,
// so with editUnknown it is only Undecided.
func (p *parentPlan) listLosses(editUnknown bool) {
	unlisted := maps.Clone(p.lost)
	for _, c := range p.changes {
		if c.Effect.Destroys() {
			delete(unlisted, c.ref)
		}
	}
	for _, c := range p.changesOf(unlisted, Finalize) {
		if c.Effect == AtRisk && editUnknown {
			c.Effect, c.Detail = Undecided, "it is at risk if the edit bears on it"
		}
		p.changes = append(p.changes, c)
	}
}

// changesOf returns a change for each loss, sorted. A loss that is certain gets an effect, and any other AtRisk.
func (p *parentPlan) changesOf(losses impact.Losses, certain Effect) (changes []Change) {
	for _, ref := range slices.SortedFunc(maps.Keys(losses), object.Ref.Compare) {
		loss := losses[ref]
		c := Change{
			Effect: AtRisk, Object: nameOf(loss.Ref), Parent: nameOf(p.ref), Action: loss.Action, Detail: loss.Risk, ref: ref,
		}
		if loss.Risk == "" {
			c.Effect = certain
		}
		changes = append(changes, c)
	}
	return changes
}
