package pass

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass/budget"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/pass/sharers"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/openapi"
)

// Request asks for one pass.
type Request struct {
	World world.World
	// Ref names the watched object, in the version in which the rule watches it.
	Ref object.Ref
	// Now is the time that expressions see.
	Now   time.Time
	State *State
	// Rate enforces the rule's flow.rate. Nil means no limit.
	Rate *RateLimiter
	// CacheMayBeStale is set for a while after a failover, when the previous leader may have acted on a newer
	// version of the object than the cache shows. The pass then reads the object from the server before it writes.
	CacheMayBeStale bool
	// Requested is true if a user has asked for the pass by annotation.
	Requested bool
	// MatchOnly ends the pass as soon as the object is found to match. An object that does not is cleaned up as usual.
	MatchOnly bool
	// Guard limits the deletes that changed inputs cause. Nil means no limit.
	Guard deleteguard.Reviewer
	// DeletesApproved says that a person has approved what this revision deletes, so the guard is not asked.
	DeletesApproved bool
	// Stopping is closed when the revision is replaced, suspended or removed, or the engine shuts down. It may be nil.
	Stopping <-chan struct{}
	// Interrupt, if set, tells the pass that the object has been deleted or paused since the pass read it.
	Interrupt *Interrupt
	// Staging is set during a staged rollout. The report then has the object's Health.
	Staging *Staging
	// Sharers knows which objects render each shared child. Without it, the pass acts as if no other did, and prunes none.
	Sharers *sharers.Registry
	// InBurst is true while many objects have passes for one cause.
	InBurst bool
	// Last says that no pass will follow, so the pass prunes even if it changed something that it had read.
	Last bool
}

// passContext is what all parts of one pass share: the rule, the world, the watched object,
// and the list of what has been done so far.
type passContext struct {
	*Reconciler
	Request
	ctx context.Context
	// hook is nil unless the pass runs the actions of a hook.
	hook *Hook

	// parent is the watched object as the pass found it, and current is the same object after the
	// pass's own writes. Both are nil if the object does not exist.
	parent, current *object.Object
	// unread is true if the watched object could not be read, so that it may exist though parent is nil.
	unread bool
	// cleaningUp is true if the object is being deleted or does not match, and finalizing while its finalizer runs.
	cleaningUp, finalizing bool
	// deletesParent is true once an action has asked for the deletion of the watched object, which then stops no other.
	deletesParent bool

	memory budget.Account
	// secrets collects the Secret values that the pass meets, to redact them from every text that leaves it.
	secrets redact.Secrets
	changes []Change
	waits   openWaits
	// again is true if the pass changed something that it had already read, so that another pass must follow.
	again bool
	// wakeAt is the earliest time for which a timer asked for another pass, or zero.
	wakeAt time.Time
}

func (c *passContext) note(change Change) {
	change.RedactedRef = c.secrets.Name(change.Ref, c.actions[change.Action].Action)
	c.changes = append(c.changes, change)
}

// requeueAt asks for another pass, at this time or earlier.
func (c *passContext) requeueAt(at time.Time) { c.wakeAt = Earliest(c.wakeAt, at) }

// Earliest returns the earlier of two times. The zero time stands for never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// homeNamespace returns the default namespace of children and look-ups: that of the
// watched object, or the object itself if it is a Namespace.
func (c *passContext) homeNamespace() string {
	if c.Ref.Kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
		return c.Ref.Name
	}
	return c.Ref.Namespace
}

// isParentUID reports whether the watched object exists and has this UID.
func (c *passContext) isParentUID(uid types.UID) bool { return c.parent != nil && c.parent.UID == uid }

// namesParent reports whether a claim is this rule's, for an object with the name of the watched one.
// It does not compare UIDs, so the claim may be for an earlier object of that name.
func (c *passContext) namesParent(claim marks.Claim) bool {
	return c.isOwnClaim(claim) && claim.Parent.Ref().Unversioned() == c.Ref.Unversioned()
}

// warn reports a problem in the log, and as a Warning Event on the watched object.
func (c *passContext) warn(reason, message string) {
	message = shorten(c.secrets.Text(message))
	c.note(Change{Effect: Warned, Ref: c.Ref, Detail: message})
	RecordWarning(c.ctx, c.World, c.parent, reason, message)
}

// RecordWarning records a Warning Event of the engine's own on an object, unless that is nil.
// The caller also logs the message, so an Event that the server refuses is no error.
func RecordWarning(ctx context.Context, w world.Writer, on *object.Object, reason, message string) {
	if on != nil {
		_ = w.Event(ctx, on, world.Event{Type: corev1.EventTypeWarning, Reason: reason, Message: message, Own: true})
	}
}

// recovering calls a function, and turns a panic into an error, so that it fails this pass alone.
func (c *passContext) recovering(do func() error) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("internal error: %v", recovered)
			c.note(Change{Effect: Warned, Ref: c.Ref, Detail: c.secrets.Text(err.Error()) + "\n" + string(debug.Stack())})
		}
	}()
	return do()
}

// message returns the text of an error as users see it, with no Secret value.
// The message of a wait or a fail action is shown as the rule wrote it, without the action's name before it.
func (c *passContext) message(err error) string {
	if stop, ok := errors.AsType[*stopError](err); ok && !stop.retry.Wanted {
		if stop.reason == Unmatched {
			return stop.Error() // This text is fixed, and searching it for a large Secret would cost more than the pass.
		}
		err = stop
	}
	return shorten(c.secrets.Text(err.Error()))
}

// maxMessage keeps a message within the size that an Event may have.
const maxMessage = 1000

func shorten(text string) string {
	if len(text) <= maxMessage {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessage], "") + "…"
}

// warningHolder is a world that holds back the API server's warnings about writes, because
// they may quote a Secret value.
type warningHolder interface {
	// ShowWarnings shows the warnings so far, each as redact rewrites it.
	ShowWarnings(redact func(text string) string)
}

// showWarnings shows the warnings about the pass's writes, without the Secret values that the pass has met.
func (c *passContext) showWarnings() {
	if holder, ok := c.World.(warningHolder); ok {
		holder.ShowWarnings(c.secrets.Text)
	}
}

// schemaOf returns the schema of an object's kind. If there is none, it returns one that knows only metadata.
func (c *passContext) schemaOf(ref object.Ref) (*openapi.Schema, error) {
	schema, err := c.World.Schema(c.ctx, ref.Cluster, ref.Kind)
	if schema == nil {
		schema = openapi.Any()
	}
	return schema, err
}

// describe returns the outcome of a pass or an item, where nil is success, as expressions see it in result.
func (c *passContext) describe(outcome error) map[string]any {
	message := ""
	if outcome != nil {
		message = c.message(outcome)
	}
	return map[string]any{"ok": outcome == nil, "reason": string(c.reasonOf(outcome)), "message": message}
}
