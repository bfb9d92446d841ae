package pass

import (
	"cmp"
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
)

// pass is one run of a rule, or of one of its hooks, over one object.
type pass struct {
	passContext
	// decided is true once it is known whether the object matches, and matched holds the answer.
	decided, matched bool
	// unselected is true if no entry of watch selects the object.
	unselected bool
	// replaced is true if the object has another UID than in the previous pass.
	replaced bool
	// mayHaveWorkedOn is true if existing: false leaves the object out while a watch that would show its children fails.
	mayHaveWorkedOn bool

	explainer    explainer
	eval         evaluator
	writer       writer
	inventory    inventory
	receipts     receiptStore
	renderer     childRenderer
	causes       causeFinder
	guard        guardClient
	manager      fieldManager
	drift        driftFinder
	once         onceRecorder
	children     childWriter
	patcher      patcher
	reverter     reverter
	requester    requester
	actionRunner actionRunner
	pruner       pruner
	status       statusWriter
	holder       finalizerHolder
	finalizer    finalizer
	health       healthJudge
}

// newPass connects the parts of a pass. They are fields of one struct to save allocations.
func (r *Reconciler) newPass(ctx context.Context, request Request) *pass {
	p := &pass{passContext: passContext{Reconciler: r, Request: request, ctx: ctx}}
	c, eval, w, inv := &p.passContext, &p.eval, &p.writer, &p.inventory

	p.memory = r.options.Memory.Open()
	p.explainer = explainer{passContext: c}
	p.eval = evaluator{passContext: c, readResults: p.actionRunner.results}
	p.eval.lookups = lookups{passContext: c, eval: eval, explainer: &p.explainer}
	p.writer = writer{passContext: c}
	p.inventory = inventory{passContext: c, eval: eval}
	p.receipts = receiptStore{passContext: c, writer: w}
	p.renderer = childRenderer{passContext: c, eval: eval}
	p.causes = causeFinder{passContext: c, eval: eval, inventory: inv, renderer: &p.renderer}
	p.guard = guardClient{passContext: c, eval: eval, inventory: inv, causes: &p.causes}
	p.manager = fieldManager{passContext: c, writer: w}
	p.drift = driftFinder{passContext: c, writer: w, inventory: inv, manager: &p.manager, explainer: &p.explainer}
	p.once = onceRecorder{passContext: c, eval: eval, inventory: inv, receipts: &p.receipts, explainer: &p.explainer}
	p.children = childWriter{
		passContext: c, eval: eval, writer: w, inventory: inv, renderer: &p.renderer, receipts: &p.receipts, guard: &p.guard,
		explainer: &p.explainer, manager: &p.manager, drift: &p.drift, once: &p.once,
	}
	p.patcher = patcher{passContext: c, eval: eval, writer: w, inventory: inv, guard: &p.guard}
	p.reverter = reverter{passContext: c, writer: w, inventory: inv, patcher: &p.patcher, receipts: &p.receipts}
	p.requester = requester{passContext: c, eval: eval, writer: w, receipts: &p.receipts}
	p.actionRunner = actionRunner{
		passContext: c, eval: eval, writer: w, inventory: inv, explainer: &p.explainer,
		children: &p.children, patcher: &p.patcher, reverter: &p.reverter, requester: &p.requester,
	}
	p.pruner = pruner{
		passContext: c, eval: eval, writer: w, inventory: inv, children: &p.children, reverter: &p.reverter, guard: &p.guard,
	}
	p.health = healthJudge{
		passContext: c, eval: eval, inventory: inv, receipts: &p.receipts, children: &p.children,
		actionRunner: &p.actionRunner,
	}
	p.status = statusWriter{passContext: c, eval: eval, writer: w}
	p.holder = finalizerHolder{passContext: c, eval: eval, writer: w, receipts: &p.receipts, matches: p.matches}
	p.finalizer = finalizer{
		passContext: c, eval: eval, inventory: inv, holder: &p.holder, receipts: &p.receipts,
		actionRunner: &p.actionRunner, requester: &p.requester, pruner: &p.pruner,
	}
	return p
}

// Reconcile makes one pass. No two passes that share a State may overlap.
func (r *Reconciler) Reconcile(ctx context.Context, request Request) Report {
	p := r.newPass(ctx, request)
	began := request.Sharers.Now()
	outcome := p.finishSharing(began, p.recovering(p.reconcile))
	health := p.health.judge(outcome)
	report := p.report(outcome)
	report.Health = health
	if !report.Reason.Interrupted() && !request.MatchOnly {
		request.State.sustained = p.eval.sustained
	}
	request.State.writes.dropExpired(request.Now)
	p.drift.trimManifestLog()
	if request.Guard != nil && p.decided {
		p.guard.withdrawUnwanted(p.matched, report.Action)
	}
	if request.Guard != nil && r.mayDelete && p.matched && !request.MatchOnly {
		causesAnother := p.again || slices.Contains(slices.Collect(maps.Values(p.writer.versions)), false)
		p.causes.finish(report, p.guard.complete && !p.guard.refused, causesAnother)
	}
	return report
}

// reconcile is the pass. Its error says how the pass ended: see classify.
func (p *pass) reconcile() error {
	if err := p.load(); err != nil {
		return err
	}
	if err := p.recallRecords(); err != nil {
		return err
	}
	if err := p.checkStaging(); err != nil {
		return err
	}
	p.decided = true
	switch {
	case p.parent == nil:
		return p.cleanUpAfterDeletion()
	case isTerminating(p.parent):
		return p.cleanUp()
	case p.rule.Suspend:
		return stopf(Skipped, "the rule is suspended")
	case p.paused():
		return stopf(Skipped, "the object is annotated %s", marks.Paused)
	}

	p.decided = false
	matched, err := p.matches()
	if err != nil {
		return err
	}
	p.decided, p.matched = true, matched
	if !matched {
		return p.cleanUp()
	}
	if other := p.holder.otherInstance(); other != "" {
		return managedBy(other)
	}
	if p.MatchOnly {
		return nil
	}
	return p.status.write(cmp.Or(p.converge(), p.children.fights.err()))
}

// load reads the watched object from the cache.
// If the cache lacks it and children would be deleted for that, it asks the API server too.
func (p *pass) load() error {
	o, err := p.World.Parent(p.ctx, p.Ref)
	if o == nil && err == nil && (!p.Watches(p.Ref) || !p.rule.Suspend && p.inventory.needsCleanUp()) {
		o, err = p.World.Get(p.ctx, p.Ref, world.AsRule, "")
		p.writer.parentConfirmed = err == nil
	}
	if err != nil {
		p.unread = true
		return err
	}
	if o != nil {
		p.replaced = p.State.observe(o.UID)
	}
	if err := p.memory.CheckRoomToDecode(o); err != nil {
		return err
	}
	p.eval.setParent(o)
	return nil
}

// converge runs the actions for an object that matches, and then prunes what they no longer ask for.
func (p *pass) converge() error {
	if err := p.holder.add(); err != nil {
		return err
	}
	if err := p.reverter.putBack(); err != nil {
		return err
	}
	if err := p.finalizer.cancel(); err != nil {
		return err
	}
	if err := p.once.recordOutcomes(); err != nil {
		return err
	}
	for _, action := range p.rule.Actions {
		if err := p.actionRunner.run(action); err != nil {
			return p.pruner.pruneAfterFailure(action, err)
		}
	}
	if !p.pruner.mayPrune() {
		return nil
	}
	p.State.children.lost = nil
	if err := p.pruner.takeBackUnrendered(); err != nil {
		return err
	}
	if err := p.pruner.reclaimAll(); err != nil {
		return err
	}
	p.guard.complete = true
	return p.receipts.dropUnusedClusters(&p.inventory)
}

// cleanUp is the pass of an object that is being deleted, or that does not match.
func (p *pass) cleanUp() error {
	p.cleaningUp = true
	p.eval.lookups.allowMissing = true
	if err := p.putBackRecords(); err != nil {
		return err
	}
	hasFinalizer, err := p.holder.ownsFinalizer()
	if err != nil {
		return err
	}
	terminating := isTerminating(p.parent)
	if !terminating && !p.finalizer.hasBegun() {
		if err := p.guard.checkCleanUp(hasFinalizer, p.pruner.candidates()); err != nil {
			return err
		}
	}
	otherHolder := p.holder.otherHolder()
	switch {
	case hasFinalizer:
		if err := p.finalizer.run(); err != nil {
			return p.status.write(err)
		}
	case terminating && otherHolder != "":
		return managedBy(otherHolder)
	case terminating && (p.rule.Suspend || !IsOrphaning(p.parent)):
		// Without a finalizer, children stay until the object is gone.
	default:
		if err := p.pruner.reclaimAll(); err != nil {
			return err
		}
		if err := p.receipts.retire(); err != nil {
			return err
		}
	}
	if terminating {
		return stopf(Unmatched, "the object is being deleted")
	}
	return stopf(Unmatched, "the object does not match")
}

// cleanUpAfterDeletion is the pass of an object that no longer exists.
func (p *pass) cleanUpAfterDeletion() error {
	if !p.rule.Suspend {
		if err := p.pruner.reclaimAll(); err != nil {
			return err
		}
	}
	return stopf(Unmatched, "the object is gone")
}

// report describes a pass that ended with this error.
func (p *pass) report(err error) Report {
	err = p.memory.Finish(err)
	p.showWarnings()
	report := Report{
		Result:     Result{Matched: p.matched, WakeAt: p.wakeAt, Changes: p.changes},
		Object:     p.parent,
		Replaced:   p.replaced,
		Decided:    p.decided,
		Finalizing: p.finalizing && p.HasFinalizer(p.current),
		LookedUp:   p.matched && p.eval.lookups.found != nil,
		Children:   p.inventory.count(),
		Again:      p.again,
		Wrote:      p.writer.mayWrite || p.requester.sent,
		Writes:     p.writer.versions,
	}
	report.Reason, report.Retry = classify(err)
	report.BlockedNames = p.children.blockedNames
	report.Complete = p.guard.complete || report.Reason == Unmatched || p.hook != nil && err == nil
	report.ChildrenHidden = len(p.inventory.unsynced) > 0 || p.pruner.awaitsSharers
	report.Unavailable = len(p.inventory.unsynced) > 0 || isUnavailable(err)
	if p.Guard != nil {
		report.ChildCounts = p.guard.childCounts()
	}
	if err != nil {
		report.Message = p.message(err)
		report.Action = p.actionRunner.stoppedAt
	}
	if report.Reason == Reconciled {
		report.NotReadySince = p.status.notReadySince
	}
	p.finishWaits(&report)
	return report
}

func isTerminating(o *object.Object) bool { return !o.Deleting.IsZero() }

// IsOrphaning reports whether an object is being deleted with --cascade=orphan. The object may be nil.
func IsOrphaning(o *object.Object) bool {
	return o != nil && isTerminating(o) && slices.Contains(o.Finalizers, metav1.FinalizerOrphanDependents)
}
