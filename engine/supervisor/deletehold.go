package supervisor

import (
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/rules"
)

// holdInterval is the least time between two writes of a hold that only grows or shrinks.
const holdInterval = 2 * time.Second

// holdKeeper connects the delete guard of a rule's runner with the ledger: it finds the hold to store,
// and passes approvals on. It belongs to the supervisor's goroutine.
type holdKeeper struct {
	entry    *ruleEntry
	executor *executor
	requeue  *requeuer
	// nextUpdate is when a change of the hold may next be stored.
	nextUpdate time.Time
}

// isApproved reports whether a revision may start whatever it deletes, by its annotation or by `windvane approve`.
func (k *holdKeeper) isApproved(rule *rules.Rule) bool {
	return rule.Approved == rule.Revision || k.entry.approval().Revision == rule.Revision
}

// isMoveBackApproved reports whether the objects may leave a candidate, which may be nil, whatever that deletes. The
// annotation that approved the candidate itself does not cover its abort.
func (k *holdKeeper) isMoveBackApproved(desired *ruleset.Desired, candidate *rules.Rule) bool {
	if desired.Rule != nil && candidate != nil && desired.Rule.Staged != candidate.Staged {
		return k.isApproved(desired.Rule)
	}
	return desired.Revision != "" && k.entry.approval().Revision == desired.Revision
}

// applyApproval lets the approved deletes go, and removes what has been acted on from the ledger. started is true if
// nothing that the desired revision asks for is still waiting to start.
func (k *holdKeeper) applyApproval(term *LeaderTerm, desired *ruleset.Desired, started bool) {
	given := k.entry.approval()
	var used ledger.Approval
	if started || given.Revision != desired.Revision {
		used.Revision = given.Revision
	}
	if active := k.executor.activeRunner(); active != nil && given.Deletes != "" {
		parents, done := active.ApproveDeletes(given.Deletes)
		for _, parent := range parents {
			k.executor.enqueue(parent, false)
		}
		if done {
			used.Deletes = given.Deletes
			k.nextUpdate = time.Time{}
		}
	}
	if used == (ledger.Approval{}) {
		return
	}
	err := k.entry.changeApproval(term, func(approval *ledger.Approval) {
		// Someone may have given another approval meanwhile.
		if approval.Revision == used.Revision {
			approval.Revision = ""
		}
		if approval.Deletes == used.Deletes {
			approval.Deletes = ""
		}
	})
	if err != nil {
		k.requeue.retry("cannot remove a used approval", err)
	}
}

// next returns the hold to publish, or nil. While the rule is not running, the stored one stands.
func (k *holdKeeper) next() *deleteguard.Hold {
	stored := k.entry.last.HeldDeletes
	active := k.executor.activeRunner()
	if active == nil {
		return stored
	}
	hold := active.DeleteHold()
	switch {
	case hold == nil:
		return nil
	case stored != nil && (stored.Digest == hold.Digest || k.requeue.waitUntil(k.nextUpdate)):
		return stored
	}
	k.nextUpdate = k.requeue.clock.Now().Add(holdInterval)
	return hold
}

// withHold adds a hold to the status of the desired revision.
func (s ruleStatus) withHold(rule rules.ID, held *deleteguard.Hold) ruleStatus {
	if held == nil || s.pending {
		return s
	}
	message := held.Message(rule.String())
	if s.message != "" {
		message = s.message + "\nAlso, " + message
	}
	if s.state == ledger.Running || s.state == ledger.RollingOut || s.state == ledger.Halted {
		s.state = ledger.Held
	}
	s.message = message
	return s
}
