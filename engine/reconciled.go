package engine

import (
	"time"

	"windvane.dev/windvane/engine/rollout/progress"
)

// Reconciled is the outcome of one reconcile of a rule by its supervisor. From it a rule test learns whether the engine
// has caught up with an edit, a command or a jump of the clock.
type Reconciled struct {
	// Revision is the desired revision.
	Revision string
	// Pending is true if another reconcile must follow before the state of that revision is known.
	Pending bool
	// Rollout is the stored progress, or nil.
	Rollout *progress.Rollout
	// WakeAt is when a pause or a timeout of the rollout ends, by the clock that rules see. It may be zero.
	WakeAt time.Time
}
