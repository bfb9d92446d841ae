package supervisor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/rollout"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/rules"
)

const (
	// A refused revision is checked again after minAdmissionBackoff, because the cluster may change in its favour. The
	// delay doubles with each refusal as Held or Invalid, up to maxAdmissionBackoff.
	minAdmissionBackoff = 2 * time.Second
	maxAdmissionBackoff = 5 * time.Minute
	// renamePollInterval is how often a renamed rule checks whether it has stopped running under its former name.
	renamePollInterval = 100 * time.Millisecond
)

// admission records how far one revision has come through the checks that precede its start.
type admission struct {
	crdCreated, linted bool
	// refusal is the result of the last failed check, and is reused until retryAt.
	refusal ruleStatus
	retryAt time.Time
	// backoff is the delay that follows the next refusal. Zero stands for minAdmissionBackoff.
	backoff time.Duration
}

// admitter decides whether a revision of one rule may start. It belongs to the supervisor's goroutine.
type admitter struct {
	options   *Options
	cluster   cluster
	peers     peers
	entry     *ruleEntry
	revisions *revisionSet
	requeue   *requeuer
	// newRunner returns a runner for the dry run.
	newRunner func(*LeaderTerm, *rules.Rule, *runner.Runner, bool) *runner.Runner
}

// transition is a change of the revisions that run.
type transition struct {
	from, to rollout.State
	// revisions holds those that run in to: the stable one, and then the candidate if there is one.
	revisions []*revision
	// approved is true if a person has approved what the desired revision deletes. moveBackApproved is the same for what
	// is deleted when the objects leave a candidate.
	approved, moveBackApproved bool
	// ledgerIsOld is true if the objects have been through a rollout that the ledger knows nothing of.
	ledgerIsOld bool
}

// isNewText reports whether the transition brings a text that has not been admitted before.
func (t transition) isNewText() bool {
	known := t.from.Stable
	if t.to.Progress != nil && t.from.Progress != nil && t.to.Progress.ID == t.from.Progress.ID {
		known = t.from.Candidate
	} else if t.from.Progress.IsActive() && t.to.Progress == nil && t.to.Settings.Revision == t.from.Candidate.Revision {
		return false // The rollout is complete.
	}
	return known == nil || known.Revision != t.to.Settings.Revision
}

// resumesStable reports whether a rollout is about to run a stable revision that was suspended, and so unchecked.
func (t transition) resumesStable() bool {
	return t.to.Stable.Suspend && !t.to.Settings.Suspend && t.from.Settings.Suspend
}

// keepsDeletes reports whether a new text only changes the settings of a candidate whose deletes have been counted.
func (t transition) keepsDeletes() bool {
	if !t.from.Progress.IsActive() || t.from.Candidate.Staged != t.to.Settings.Staged {
		return false
	}
	return !t.from.Candidate.Suspend || t.from.Progress.Approved
}

// admit reports whether the revisions of a new state may start, and otherwise returns the status that explains why not.
// A text that has run before and a suspended one skip the checks, and wait only until the watches have synced or
// failed.
func (a *admitter) admit(ctx context.Context, term *LeaderTerm, t transition) (ruleStatus, bool) {
	settings := t.to.Settings
	if t.isNewText() && !settings.Suspend {
		if refusal, ok := a.admitText(ctx, term, a.revisions.open(settings), t); !ok {
			return refusal, false
		}
	}
	for _, r := range t.revisions {
		r.cache.Follow(a.entry.withFormer(settings))
		if r.cache.Health().Pending {
			return r.health(settings, a.requeue), false
		}
	}
	if t.resumesStable() {
		if refusal, ok := a.admitResumed(ctx, term, t.revisions[0], t); !ok {
			return refusal, false
		}
	}
	if t.from.MovesBack(t.to) && !t.moveBackApproved {
		if refusal, ok := a.admitMoveBack(term, t.revisions[0], t); !ok {
			return refusal, false
		}
	}
	// A renamed rule must never run under both names at once.
	if a.peers.isRunning(rules.ID{Name: settings.Formerly}) {
		a.requeue.after(renamePollInterval)
		return ruleStatus{pending: true}, false
	}
	return ruleStatus{}, true
}

// admitText makes the checks of a revision that has not run before.
func (a *admitter) admitText(ctx context.Context, term *LeaderTerm, r *revision, t transition) (ruleStatus, bool) {
	r.cache.Follow(a.entry.withFormer(r.rule))
	justApproved := t.approved && r.admission.refusal.state == ledger.Held
	if !justApproved && a.requeue.waitUntil(r.admission.retryAt) {
		return r.admission.refusal, false
	}
	// The CRD comes first, because the watch on its kind cannot sync until it exists.
	if !r.admission.crdCreated {
		if err := a.cluster.ensureCRD(term.WriteCtx, r.rule, false); err != nil {
			return a.refuse(&r.admission, statusOf(err)), false
		}
		r.admission.crdCreated = true
	}
	if health := r.cache.Health(); health.Pending || health.Blocked != nil {
		return r.health(r.rule, a.requeue), false
	}
	if refusal, ok := a.check(ctx, term, r, t); !ok {
		return a.refuse(&r.admission, refusal), false
	}
	return ruleStatus{}, true
}

// admitResumed makes the checks that a stable revision has skipped because its text is suspended.
func (a *admitter) admitResumed(ctx context.Context, term *LeaderTerm, r *revision, t transition) (ruleStatus, bool) {
	if !t.approved && a.requeue.waitUntil(r.admission.retryAt) {
		return r.admission.refusal, false
	}
	refuse := func(state, problem string) (ruleStatus, bool) {
		message := fmt.Sprintf("the rollout would first resume revision %s, which was suspended and %s; "+
			"to skip that revision, make this edit without rollout", r.rule.Revision, problem)
		return a.refuse(&r.admission, ruleStatus{state: state, message: message}), false
	}
	resumed := &revision{rule: r.rule.WithSettingsOf(t.to.Settings), cache: r.cache}
	if errs := a.cluster.lint(ctx, resumed.rule); len(errs) > 0 {
		return refuse(ledger.Invalid, "has an error: "+ruleset.Summarize(errs))
	}
	if t.approved {
		return ruleStatus{}, true
	}
	switch held, err := a.countDeletes(term, resumed, nil); {
	case err != nil:
		return a.refuse(&r.admission, statusOf(err)), false
	case held != nil:
		return refuse(ledger.Held, fmt.Sprintf("would delete, replace or finalize %d objects, such as %s",
			held.Count, strings.Join(held.Names, ", ")))
	}
	return ruleStatus{}, true
}

// admitMoveBack counts what is deleted if the objects that run a candidate go to revision r.
func (a *admitter) admitMoveBack(term *LeaderTerm, r *revision, t transition) (ruleStatus, bool) {
	if a.requeue.waitUntil(r.moveBack.retryAt) {
		return r.moveBack.refusal, false
	}
	held, err := a.countDeletes(term, r, t.from.Candidate)
	switch {
	case err != nil:
		return a.refuse(&r.moveBack, statusOf(err)), false
	case held != nil:
		message := fmt.Sprintf("moving the objects off revision %s would delete, replace or finalize %d objects, "+
			"such as %s, and --max-deletes is %d; to go ahead, run: windvane approve %s",
			t.from.Candidate.Revision, held.Count, strings.Join(held.Names, ", "), held.Limit, a.entry.name)
		return a.refuse(&r.moveBack, ruleStatus{state: ledger.Held, message: message}), false
	}
	return ruleStatus{}, true
}

// countDeletes makes a dry run of a revision in place of previous, which may be nil.
func (a *admitter) countDeletes(term *LeaderTerm, r *revision, previous *rules.Rule) (*impact.Held, error) {
	dryRun := a.newRunner(term, r.rule, nil, false)
	return r.cache.checkDeletes(term.WorkCtx, dryRun, previous, a.options.MaxDeletes, a.options.Now())
}

// refuse records a refusal, schedules the next attempt, and returns the refusal.
func (a *admitter) refuse(of *admission, refusal ruleStatus) ruleStatus {
	delay := max(of.backoff, minAdmissionBackoff)
	of.refusal = refusal
	of.retryAt = a.options.Clock.Now().Add(delay)
	a.requeue.at(of.retryAt)
	// A missing permission or kind does not increase the backoff. It is cheap to check, and the rule should start soon
	// after it is fixed.
	if refusal.state == ledger.Held || refusal.state == ledger.Invalid {
		of.backoff = min(2*delay, maxAdmissionBackoff)
	}
	return refusal
}

// check validates a new revision against the cluster's schemas and the limit on deletes. If it passes both, check
// updates the revision's CRD.
func (a *admitter) check(ctx context.Context, term *LeaderTerm, r *revision, t transition) (ruleStatus, bool) {
	if !r.admission.linted {
		if errs := a.cluster.lint(ctx, r.rule); len(errs) > 0 {
			return ruleStatus{state: ledger.Invalid, message: ruleset.Summarize(errs)}, false
		}
		r.admission.linted = true
	}
	if !t.approved && !t.keepsDeletes() {
		held, err := a.countDeletes(term, r, t.from.Stable)
		if err != nil {
			return statusOf(err), false
		}
		if held != nil {
			return ruleStatus{state: ledger.Held, message: held.Message()}, false
		}
	}
	if t.ledgerIsOld && !t.approved && r.rule.Revision != a.entry.last.GoodRevision {
		return ruleStatus{state: ledger.Held, message: "the ledger is older than the rule's last rollout, so it is not " +
			"known which revision the objects run; to give this one to all at once, run: windvane approve " +
			a.entry.name}, false
	}
	if err := a.cluster.ensureCRD(term.WriteCtx, r.rule, true); err != nil {
		return statusOf(err), false
	}
	return ruleStatus{}, true
}
