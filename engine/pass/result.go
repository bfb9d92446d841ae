package pass

import (
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// Reason says how a pass ended.
type Reason string

// These are the reasons that a rule's status sees in result.reason.
const (
	Reconciled Reason = "Reconciled"
	Waiting    Reason = "Waiting"
	// Stalled is Waiting, once a wait has lasted longer than its timeout.
	Stalled    Reason = "Stalled"
	Failed     Reason = "Failed"
	Conflict   Reason = "Conflict"
	Finalizing Reason = "Finalizing"
)

// A pass that ends with one of these reasons writes no status.
const (
	// Unmatched means that the object does not match or is gone, and that it has been cleaned up.
	Unmatched Reason = "Unmatched"
	// Skipped means that the object is paused or managed by another instance, or that the rule is suspended.
	Skipped Reason = "Skipped"
	// Stale means that an object changed after the pass read it, so the pass must run again on newer data.
	Stale Reason = "Stale"
	// Throttled means that the rule's flow.rate allows no write yet.
	Throttled Reason = "Throttled"
)

// Interrupted reports whether the pass stopped before it had an outcome, and will simply run again.
func (r Reason) Interrupted() bool { return r == Stale || r == Throttled }

// IsWait reports whether the pass stopped in order to wait, however long it has waited.
func (r Reason) IsWait() bool { return r == Waiting || r == Stalled }

// IsFailure reports whether the pass failed.
func (r Reason) IsFailure() bool { return r == Failed || r == Conflict }

// Result is what a pass or a hook did. Its texts hold no Secret value.
type Result struct {
	// Hook names the event if this is the result of a hook.
	Hook    rules.Event
	Matched bool
	Reason  Reason
	Message string
	// Action names the action at which the pass stopped, if any.
	Action string
	// Changed is true if the message differs from what was last reported for the object, and so is worth logging.
	Changed bool
	// Revision is that of the rule, and Cause says what started the pass, if that is known. The runner sets both for a
	// pass that has changed something.
	Revision, Cause string
	// Abandoned is true if a hook failed and will not be tried again.
	Abandoned bool
	// WakeAt is when a timer in the rule asks for the next pass, or zero.
	WakeAt time.Time
	// Changes lists what the pass did, in order.
	Changes []Change
	// Explanation is set only by DryRun.
	Explanation *Explanation
}

// PollInterval is how often an object with Report.BlockedNames gets a pass, to see whether the names are free.
const PollInterval = 3 * time.Second

// Report is a Result with what the caller needs in order to schedule the next pass.
type Report struct {
	Result
	Retry Retry
	// Health is nil unless the request has a Staging, and the pass had an outcome.
	Health *Health
	// WaitingSince is when the wait began at which the pass stopped. It is zero unless that wait has a timeout.
	WaitingSince time.Time
	// NotReadySince is when the Ready condition that the rule sets took its status. It is zero if that status is True,
	// and unless the pass is Reconciled.
	NotReadySince time.Time
	// Object is the watched object as the pass found it, or nil.
	Object *object.Object
	// Replaced is true if the object has another UID than in the previous pass.
	Replaced bool
	// Decided is true if the pass found out whether the object matches.
	Decided bool
	// Finalizing is true if the rule's finalizer ran, and is still on the object.
	Finalizing bool
	// LookedUp is true if the object matches and the pass made look-ups.
	LookedUp bool
	// Children counts the object's children. It is -1 if the pass did not look at them.
	Children int
	// ChildCounts counts them by action, if the request has a Guard.
	ChildCounts []deleteguard.ActionCount
	// Complete is true if the pass got to its end, so that it wants no deletes but those that it asked the Guard for.
	Complete bool
	// ChildrenHidden is true if the pass could not ask to delete some children: their watch was failing, or they are
	// shared and other objects may still render them.
	ChildrenHidden bool
	// Unavailable is true if a failed watch or an unreachable cluster has stopped the pass, or has hidden children.
	Unavailable bool
	// BlockedNames counts the children whose name belongs to an object that is not the engine's.
	// No watch shows when such an object goes, so the caller polls.
	BlockedNames int
	// Again is true if the pass changed something that it had already read, so that another must follow at once.
	Again bool
	// Wrote is true if the pass tried to write or send something.
	Wrote bool
	// Writes holds the versions that the pass wrote, each of which will come back as a watch event.
	// The value is true if the pass took the write into account, so that its event needs no further pass.
	Writes map[Version]bool
}

// Effect is a kind of change.
type Effect string

// These are the effects.
const (
	Created Effect = "created"
	Updated Effect = "updated"
	Adopted Effect = "adopted"
	// Replaced is the deletion of a child that is then created again.
	Replaced      Effect = "replaced"
	Pruned        Effect = "pruned"
	Deleted       Effect = "deleted"
	Evicted       Effect = "evicted"
	Patched       Effect = "patched"
	Reverted      Effect = "reverted"
	StatusWritten Effect = "status"
	// Recorded is a write of the engine's own finalizer, receipts or revert record.
	Recorded Effect = "recorded"
	// Released is the removal of the rule's finalizer.
	Released Effect = "released"
	Sent     Effect = "sent"
	Emitted  Effect = "event"
	Logged   Effect = "log"
	// Warned is a warning of the engine's own, as opposed to an event or log action.
	Warned Effect = "warning"
)

// Change is one thing that a pass did.
type Change struct {
	Effect Effect
	Action string
	// Ref is the object that was written. For other effects it is the watched object.
	Ref object.Ref
	// RedactedRef is shown in place of Ref, unless it is empty. It is set if the name may come from a Secret.
	RedactedRef string
	// Detail is a text for people: a log line, an Event's reason and message, or a request's method and host.
	Detail string
	// Paths lists some of the fields that an update or a patch has changed, as far as they are known.
	Paths string
	// Cause is set if the change has another cause than its pass: it repairs drift.
	Cause string
	// Event is the Event that was recorded, if Effect is Emitted.
	Event world.Event
	// After is the object as the world's write returned it, or nil if the write deleted it.
	After *object.Object
}
