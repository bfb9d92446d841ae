package pass

import (
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// Reason is how a pass ended.
type Reason string

// The reasons that rules see in result.reason.
const (
	Reconciled Reason = "Reconciled"
	Waiting    Reason = "Waiting"
	Failed     Reason = "Failed"
	Conflict   Reason = "Conflict"
	Finalizing Reason = "Finalizing"
)

// The reasons of a pass that writes no status.
const (
	// Unmatched: the object does not match or is gone, and nothing of it is left.
	Unmatched Reason = "Unmatched"
	// Skipped: the object is paused or another instance's, or the rule is suspended.
	Skipped Reason = "Skipped"
	// Stale: a precondition failed, so the pass is to run again on newer state.
	Stale Reason = "Stale"
	// Throttled: flow.rate admits no write yet.
	Throttled Reason = "Throttled"
)

// Result is what a pass or a hook did. Its texts hold no Secret value.
type Result struct {
	// Hook names the event if this is the result of a hook.
	Hook    rules.Event
	Matched bool
	Reason  Reason
	Message string
	// Action names the action at which the pass stopped, if any.
	Action string
	// Changed is set when the message is not one that was just given, and Abandoned when a hook will not be tried again.
	Changed, Abandoned bool
	// WakeAt is when a timer of the rule asks for the next pass, or zero.
	WakeAt time.Time
	// Changes lists what the pass did, in order.
	Changes []Change
	// Explanation is set by Try.
	Explanation *Explanation

	retry retry
}

// Effect is a kind of change.
type Effect string

// The effects. Replaced is the deletion of a child that is to be made again,
// Released the removal of a finalizer, Recorded a write of the engine's own
// finalizer or receipts, and Warned a Warning Event of the engine's own.
const (
	Created       Effect = "created"
	Updated       Effect = "updated"
	Adopted       Effect = "adopted"
	Replaced      Effect = "replaced"
	Pruned        Effect = "pruned"
	Deleted       Effect = "deleted"
	Evicted       Effect = "evicted"
	Patched       Effect = "patched"
	Reverted      Effect = "reverted"
	StatusWritten Effect = "status"
	Recorded      Effect = "recorded"
	Released      Effect = "released"
	Sent          Effect = "sent"
	Emitted       Effect = "event"
	Logged        Effect = "log"
	Warned        Effect = "warning"
)

// Change is one thing that a pass did.
type Change struct {
	Effect Effect
	Action string
	// Ref is the object written, or the watched object.
	Ref object.Ref
	// Detail is the text of a log line or Event, or a request's method and host.
	Detail string
	// Event is the Event that was recorded, for Emitted.
	Event Event
	// After is the object as the world's write returned it, or nil if the write deleted it.
	After *object.Object
}

// Explanation says why a pass did what it did.
type Explanation struct {
	// Unselected names the filter of watch that the object fails, if any.
	Unselected string
	// Source is the query of the entry of watch that selects it, if any.
	Source *object.Query
	// Match holds the values that decided match.
	Match   []expression.Fact
	Lookups []LookupResult
	Actions []ActionResult
	// Object is the watched object as the pass found it, or nil.
	Object *object.Object
	// Decided says that it is known whether the object matches, and Finalizing that its finalizer was at work.
	Decided, Finalizing bool
	// Unknown says that the pass stopped at what its world could not tell it, and
	// Transient that the cause of the stop lies outside the rule and its inputs.
	Unknown, Transient bool
	// Unrendered lists the children that the pass stopped before rendering, if the engine may ever delete them.
	Unrendered []UnrenderedChild
	// SimulateRemaining goes on with the actions that the pass did not get to. It may be called once.
	SimulateRemaining func() Remaining
	// Redact takes the Secret values that the pass met out of a text.
	Redact func(string) string
}

// UnrenderedChild is an existing child. Prunable says that it goes unless it is rendered.
type UnrenderedChild struct {
	Ref      object.Ref
	Action   string
	Prunable bool
}

// LookupResult is one look-up. Query is nil if a filter rendered nil or empty.
type LookupResult struct {
	Name  string
	Query *object.Query
	Found []object.Ref
}

// NotReached is the outcome of an action that comes after the one at which the pass stopped.
const NotReached = "not reached"

// ActionResult is the outcome of one action: "done", "skipped", "waiting",
// "failed" or "not reached". Facts are the values that decided when or wait.
type ActionResult struct {
	Action  *rules.Action
	Outcome string
	Message string
	Facts   []expression.Fact
}
