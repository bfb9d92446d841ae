package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// statusSink is somewhere in the cluster that shows a rule's status.
type statusSink interface {
	// writeStatus is called on the leader at each reconcile of a rule, so it must send no request if nothing has
	// changed. After an error the later sinks are skipped, and the rule is reconciled again.
	writeStatus(term *LeaderTerm, rule rules.ID, update statusUpdate) error
}

// statusUpdate is the whole status of a rule.
type statusUpdate struct {
	ruleset.Location
	status ruleStatus
	// revision is the newest revision, which is not always the one that runs.
	revision string
	// text is the YAML of that revision, or empty if it does not load.
	text string
	// counts is not set for a removed rule.
	counts ledger.Counts
	// held is nil unless the delete guard holds deletes back.
	held *deleteguard.Hold
	// rollout is nil unless the rule has one.
	rollout *progress.Rollout
	// transition is set if the state, the message or the revision differs from what the ledger held before.
	transition bool
}

// ledgerSink is the statusSink that stores the status in the rule's ledger entry, where `windvane status` reads it.
type ledgerSink struct {
	entry *ruleEntry
	clock clock.PassiveClock
}

func (s ledgerSink) writeStatus(term *LeaderTerm, _ rules.ID, update statusUpdate) error {
	return s.entry.update(term, func(entry *ledger.Entry) {
		if update.status.state == ledger.Removed {
			entry.RemovedAt = s.clock.Now()
			return
		}
		storeLocation(entry, update.Location)
		entry.Revision = update.revision
		entry.HeldDeletes = update.held
		if entry.Rollout != nil && update.rollout != nil && entry.Rollout.ID == update.rollout.ID {
			entry.Rollout = update.rollout
		}
		entry.State, entry.Message = update.status.state, update.status.message
		entry.SetHeldText(update.text)
		entry.Counts = update.counts
	})
}

// storeLocation records in a rule's entry where the rule is, and that it is not removed.
func storeLocation(entry *ledger.Entry, at ruleset.Location) {
	entry.Origin, entry.Source = at.Origin, at.File
	entry.RemovedAt = time.Time{}
}

// eventRecorder records Kubernetes Events. *clusters.Pool implements it.
type eventRecorder interface {
	Event(ctx context.Context, on *object.Object, event world.Event) error
}

// holderEvents is the statusSink that records each transition as an Event on the object that holds the rule.
type holderEvents struct {
	recorder eventRecorder
	log      *slog.Logger
}

func (s holderEvents) writeStatus(term *LeaderTerm, rule rules.ID, update statusUpdate) error {
	if !update.transition {
		return nil
	}
	status := update.status
	event := world.Event{
		Type:    corev1.EventTypeNormal,
		Reason:  status.state,
		Message: fmt.Sprintf("rule %s is %s at revision %s", rule, status.state, update.revision),
	}
	if status.isWarning() {
		event.Type = corev1.EventTypeWarning
	}
	if status.message != "" {
		event.Message = fmt.Sprintf("rule %s is %s: %s", rule, status.state, status.message)
	}
	s.record(term, update.Location, event)
	return nil
}

// record does nothing on standby, or for a file on disk. It also leaves out a tenant's object, in whose namespace the
// engine has no permission for Events. Events are best effort, so a failure is only logged.
func (s holderEvents) record(term *LeaderTerm, at ruleset.Location, event world.Event) {
	if term == nil || at.Holder.Name == "" || at.Origin == ruleobject.TenantOrigin {
		return
	}
	holder := &object.Object{Ref: at.Holder.Ref, UID: at.Holder.UID}
	if err := s.recorder.Event(term.WriteCtx, holder, event); err != nil {
		s.log.Debug("cannot record an Event", "error", err)
	}
}
