package pass

import (
	"errors"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

var errRevisionStopped = errors.New("this revision of the rule has been stopped")

// Interrupt tells a pass that is under way that its object has been deleted or paused. The zero value is ready for
// use, and it is safe for concurrent use.
type Interrupt struct{ cause atomic.Pointer[interruption] }

// interruption is the state of a watched object that a watch event has shown.
type interruption struct {
	uid                       types.UID
	gone, terminating, paused bool
}

// Interrupts reports whether a watch event may have to stop a pass. For a deletion, current is nil.
func Interrupts(old, current *object.Object) bool {
	return old != nil && (current == nil || isTerminating(current) || hasPausedAnnotation(current))
}

func hasPausedAnnotation(o *object.Object) bool { return o.Annotations.Get(marks.Paused) == "true" }

// Note records an event for which Interrupts is true.
func (i *Interrupt) Note(old, current *object.Object) {
	cause := &interruption{uid: old.UID, gone: current == nil}
	if current != nil {
		cause.terminating, cause.paused = isTerminating(current), hasPausedAnnotation(current)
	}
	// An event of a later object of the same name must not hide the deletion of the one that the pass has read.
	if earlier := i.cause.Load(); earlier == nil || !earlier.gone {
		i.cause.Store(cause)
	}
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
	cause := c.Interrupt.cause.Load()
	switch {
	case cause == nil || !c.isParentUID(cause.uid):
		return nil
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

// interrupted reports whether the pass must begin nothing more. If so, it makes sure that a list has the reason.
func (c *passContext) interrupted(errs *errorList) bool {
	err := c.checkInterrupted()
	if err != nil && !errors.Is(errs.worst, err) {
		// The reason takes the place of lesser errors, which may be no more than its consequences.
		*errs = errorList{worst: err, count: 1}
	}
	return err != nil
}
