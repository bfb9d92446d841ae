package pass

import (
	"errors"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
)

var errRevisionStopped = errors.New("this revision of the rule has been stopped")

// Interrupt tells a pass that is under way that its object has been deleted or paused. The zero value is ready for
// use, and it is safe for concurrent use.
type Interrupt struct{ cause atomic.Pointer[interruption] }

// interruption is the state of a watched object that a watch event has shown.
type interruption struct {
	uid                       types.UID
	gone, terminating, paused bool
	// missing is true if a filtered watch has lost the object, so that only the API server knows its state.
	missing bool
}

// Interrupts reports whether a watch event may have to stop a pass. For a deletion, current is nil.
func Interrupts(old, current *object.Object) bool {
	return old != nil && (current == nil || isTerminating(current) || hasPausedAnnotation(current))
}

func hasPausedAnnotation(o *object.Object) bool { return o.Annotations.Get(marks.Paused) == "true" }

// Note records an event for which Interrupts is true.
func (i *Interrupt) Note(old, current *object.Object) { i.store(interruptionOf(old.UID, current)) }

// NoteMissing records that an object has been deleted, or else has left a filtered watch. The latter stops no pass, as
// when the pass's own patch is the cause.
func (i *Interrupt) NoteMissing(last *object.Object) {
	i.store(&interruption{uid: last.UID, missing: true})
}

func (i *Interrupt) store(cause *interruption) {
	// An event of a later object of the same name must not hide the deletion of the one that the pass has read.
	if earlier := i.cause.Load(); earlier == nil || !earlier.gone && (!earlier.missing || earlier.uid == cause.uid) {
		i.cause.Store(cause)
	}
}

// interruptionOf describes the object with a UID, given the object that has its name now, or nil.
func interruptionOf(uid types.UID, current *object.Object) *interruption {
	if current == nil || current.UID != uid {
		return &interruption{uid: uid, gone: true}
	}
	return &interruption{uid: uid, terminating: isTerminating(current), paused: hasPausedAnnotation(current)}
}

// Reset forgets the events so far. Call it before a pass, which reads their result from the cache.
func (i *Interrupt) Reset() { i.cause.Store(nil) }

// checkInterrupted returns an error if the pass must begin nothing more: its revision has been stopped, its object has
// been deleted or paused, or it has run out of memory.
//
// It is called before each action, item, write and request. It is never called between two steps that belong together,
// such as a request and its receipt, or a revert record and its patch.
func (c *passContext) checkInterrupted() error {
	select {
	case <-c.Stopping:
		return transientStop(Stale, errRevisionStopped, 0)
	default:
	}
	if err := c.memory.Refusal(); err != nil {
		return err
	}
	// A hook is about an event that has happened, whatever has become of the object since.
	if c.Interrupt == nil || c.hook != nil || c.deletesParent {
		return nil
	}
	cause, err := c.interruption()
	switch {
	case cause == nil:
		return err
	case cause.gone:
		return goneSinceRead(c.Ref)
	case isTerminating(c.parent):
		return nil
	case cause.terminating:
		return transientStop(Stale, fmt.Errorf("%s is being deleted", c.Ref), 0)
	case c.current != nil && hasPausedAnnotation(c.current):
		return nil // The pass has paused the object itself, so no later pass would finish its work.
	case cause.paused && c.rule.Pausable:
		return changedSinceRead(c.Ref)
	}
	return nil
}

// interruption returns what the watch has shown of the pass's object since the pass began, or nil.
func (c *passContext) interruption() (*interruption, error) {
	cause := c.Interrupt.cause.Load()
	if cause == nil || !c.isParentUID(cause.uid) {
		return nil, nil
	}
	if !cause.missing {
		return cause, nil
	}
	current, err := c.World.Get(c.ctx, c.Ref, world.AsRule, "")
	if err != nil {
		return nil, err
	}
	known := interruptionOf(cause.uid, current)
	c.Interrupt.cause.CompareAndSwap(cause, known)
	return known, nil
}

// interrupted reports whether the pass must begin nothing more. If so, it makes sure that a list has the reason.
func (c *passContext) interrupted(errs *errorList) bool {
	err := c.checkInterrupted()
	if err != nil && !errors.Is(errs.worst, err) {
		// The reason takes the place of lesser errors, which may be no more than its consequences.
		*errs = errorList{worst: err, count: 1}
	}
	return err != nil
}
