package supervisor

import (
	"strings"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/source/ruleset"
)

// crdRetryInterval is the delay before a CRD that could not be read or updated is tried again.
const crdRetryInterval = time.Minute

// crdKeeper keeps the CRD of a rule's define in line with the desired revision, and knows what the rule's status should
// say about it. Admission updates the CRD for a new revision, but a return to the last good one is not admitted again.
// It belongs to the supervisor's goroutine.
type crdKeeper struct {
	cluster cluster
	requeue *requeuer
	last    crdCheck
}

// crdCheck is the result of comparing the CRD with one revision, in one term.
type crdCheck struct {
	term     *LeaderTerm
	revision string
	done     bool
	retryAt  time.Time
	notice   string
}

// follow updates the CRD once the desired revision runs, and returns its status with any notice about the CRD.
func (k *crdKeeper) follow(term *LeaderTerm, desired *ruleset.Desired, status ruleStatus) ruleStatus {
	if k.last.term != term || k.last.revision != desired.Revision {
		k.last = crdCheck{term: term, revision: desired.Revision}
	}
	if term == nil || status.state != ledger.Running || desired.Rule.Definition == nil {
		return status
	}
	if !k.last.done && !k.requeue.waitUntil(k.last.retryAt) {
		notice, err := k.cluster.followCRD(term.WriteCtx, desired.Rule)
		k.last.done, k.last.notice = err == nil, notice
		if err != nil {
			k.last.notice = "cannot update its CRD: " + err.Error()
			k.last.retryAt = k.requeue.clock.Now().Add(crdRetryInterval)
			k.requeue.at(k.last.retryAt)
		}
	}
	if k.last.notice != "" {
		status.message = strings.TrimPrefix(status.message+"; "+k.last.notice, "; ")
	}
	return status
}
