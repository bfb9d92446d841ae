package supervisor

import (
	"time"

	"k8s.io/utils/clock"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/budget"
	"windvane.dev/windvane/engine/process/memory"
	"windvane.dev/windvane/engine/process/metrics"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/runner"
)

// Options says how an engine runs its rules.
type Options struct {
	// Workers is the number of work items that are processed at once. For zero, the engine sets its default, and adds
	// workers while API servers are distant.
	Workers int
	// MaxDeletes is the number of deletes that a new revision, or a changed input, may cause before the rule is Held.
	MaxDeletes int
	// ApproveRevisions starts every revision whatever it deletes. Rule tests set it.
	ApproveRevisions bool
	// LeaderElect makes the engine stand by until it holds the instance's Lease.
	LeaderElect bool

	// The remaining fields are optional.

	Metrics *metrics.Metrics
	// Memory bounds what all passes use together. The default follows the process's memory limit.
	Memory *budget.Pool
	// Ready is called once, when every rule has either started or been found unable to start.
	Ready func()
	// StateChanged is called each time a rule's state or message changes.
	StateChanged func(rule, state, message string)
	// Observe is called with the outcome of each work item.
	Observe func(rule string, ref object.Ref, outcome runner.Outcome)
	// Reconciling is called as a supervisor begins to reconcile its rule, and the result when it has finished.
	Reconciling func(rule string) (done func(Reconciled))
	// Clock times the engine's own retries and delays. The default is the real clock.
	Clock clock.WithDelayedExecution
	// Now returns the time that rules see. The default is Clock.Now. Rule tests replace it to skip ahead, and send on
	// Advanced after each jump.
	Now      func() time.Time
	Advanced <-chan struct{}
}

// SetDefaults fills in the optional fields that have a default.
func (o *Options) SetDefaults() {
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	if o.Now == nil {
		o.Now = o.Clock.Now
	}
	if o.Memory == nil {
		o.Memory = budget.NewPool(memory.Limit(budget.DefaultLimit))
	}
	if o.Metrics == nil {
		o.Metrics = metrics.New()
	}
}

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
