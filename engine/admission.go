package engine

import (
	"context"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/runner"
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
	config    *Config
	cluster   cluster
	peers     peers
	entry     *ruleEntry
	revisions *revisionSet
	requeue   *requeuer
	// newRunner returns a runner for the dry run.
	newRunner func(*leaderTerm, *rules.Rule, *runner.Runner, bool) *runner.Runner
}

// admit reports whether a revision may start, and otherwise returns the status that explains why not. The last good
// revision and a suspended one skip the checks, and wait only until their watches have synced or failed.
func (a *admitter) admit(ctx context.Context, term *leaderTerm, r *revision, approved bool) (ruleStatus, bool) {
	r.cache.Follow(a.entry.withFormer(r.rule))
	justApproved := approved && r.admission.refusal.state == ledger.Held
	if !justApproved && a.requeue.waitUntil(r.admission.retryAt) {
		return r.admission.refusal, false
	}
	needsChecks := r.rule.Revision != a.entry.last.GoodRevision && !r.rule.Suspend
	// The CRD comes first, because the watch on its kind cannot sync until it exists.
	if needsChecks && !r.admission.crdCreated {
		if err := a.cluster.ensureCRD(term.writeCtx, r.rule, false); err != nil {
			return a.refuse(r, statusOf(err)), false
		}
		r.admission.crdCreated = true
	}
	if health := r.cache.Health(); health.Pending || needsChecks && health.Blocked != nil {
		return r.health(a.requeue), false
	}
	if needsChecks {
		if refusal, ok := a.check(ctx, term, r, approved); !ok {
			return a.refuse(r, refusal), false
		}
	}
	// A renamed rule must never run under both names at once.
	if a.peers.isRunning(rules.ID{Name: r.rule.Formerly}) {
		a.requeue.after(renamePollInterval)
		return ruleStatus{pending: true}, false
	}
	return ruleStatus{}, true
}

// refuse records a refusal, schedules the next attempt, and returns the refusal.
func (a *admitter) refuse(r *revision, refusal ruleStatus) ruleStatus {
	delay := max(r.admission.backoff, minAdmissionBackoff)
	r.admission.refusal = refusal
	r.admission.retryAt = a.config.Clock.Now().Add(delay)
	a.requeue.at(r.admission.retryAt)
	// A missing permission or kind does not increase the backoff. It is cheap to check, and the rule should start soon
	// after it is fixed.
	if refusal.state == ledger.Held || refusal.state == ledger.Invalid {
		r.admission.backoff = min(2*delay, maxAdmissionBackoff)
	}
	return refusal
}

// check validates a new revision against the cluster's schemas and the limit on deletes. If it passes both, check
// updates the revision's CRD.
func (a *admitter) check(ctx context.Context, term *leaderTerm, r *revision, approved bool) (ruleStatus, bool) {
	if !r.admission.linted {
		if errs := a.cluster.lint(ctx, r.rule); len(errs) > 0 {
			return ruleStatus{state: ledger.Invalid, message: summarize(errs)}, false
		}
		r.admission.linted = true
	}
	if !approved {
		dryRun := a.newRunner(term, r.rule, nil, false)
		held, err := r.cache.checkDeletes(term.workCtx, dryRun, a.previous(r.rule), a.config.MaxDeletes, a.config.Now())
		if err != nil {
			return statusOf(err), false
		}
		if held != nil {
			return ruleStatus{state: ledger.Held, message: held.Message()}, false
		}
	}
	if err := a.cluster.ensureCRD(term.writeCtx, r.rule, true); err != nil {
		return statusOf(err), false
	}
	return ruleStatus{}, true
}

// previous returns the revision that a rule would replace: its last good one, under this name or its former name.
func (a *admitter) previous(rule *rules.Rule) *rules.Rule {
	if a.entry.last.Text != "" {
		return a.revisions.lastGood()
	}
	return a.entry.ledger.LastGood(a.entry.name, rule.Formerly)
}
