// Package runner turns watch events into work for one rule.
//
// A world calls the On methods of a [Runner] for each event. They note the event, and say which objects
// to enqueue. A worker then takes an object from the queue and calls [Runner.Process], which makes at
// most one pass (package pass), runs the object's waiting hooks, and says when to enqueue it again.
package runner

import (
	"maps"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/budget"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/pass/sharers"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// Options is what a Runner needs besides its rule.
type Options struct {
	// Formerly, Finalizers, Parallel, Explain, Finalized and FirstRuns are those of pass.Options.
	Formerly, Finalizers []string
	Parallel             int
	Explain              bool
	Finalized            pass.FinalizedLog
	FirstRuns            map[string]object.Timestamp
	// MaxDeletes is the delete guard's limit for a rule without a deleteLimit.
	MaxDeletes int
	// DeletesApproved says that a person has approved what this revision deletes as it starts.
	DeletesApproved bool
	// DeleteHold is the hold that the ledger has for the rule, or nil. It is used only without Previous.
	DeleteHold *deleteguard.Hold
	// Memory is that of pass.Options.
	Memory *budget.Pool
	// Previous is the runner of the last revision, whose state this one takes over.
	Previous *Runner
	// Clock, if set, returns the time at the end of a pass, from which its backoff counts.
	Clock func() time.Time
	// SimulatedClock is set in rule tests, which stop at every timer as they skip days. It turns polling off.
	SimulatedClock bool
	// CacheMayBeStaleUntil is the end of the period after a failover in which the cache may lag behind the last leader's.
	CacheMayBeStaleUntil time.Time
	// Dropped, if set, is called with the cause when hooks will never run. The reference may be zero.
	Dropped func(ref object.Ref, message string)
}

// Runner runs one revision of a rule. It is safe for concurrent use.
type Runner struct {
	*pass.Reconciler
	rule    *rules.Rule
	signer  *marks.Signer
	options Options
	store   *stateStore
	// pair is nil outside a rollout.
	pair *pair
	// stopping is set by StopWhen.
	stopping <-chan struct{}
	// childReads is the fields of children that the rule's expressions read, or whose order matters.
	childReads *fields.Set
	// triggerReads covers the fields that the triggers of the watch and of the look-ups read.
	triggerReads *fields.Set
	prefilter    prefilter
	deleteLimit  deleteguard.Limit
	// hasOnce and sharesWithinNamespaces are facts about the rule that are needed for each event or work item.
	hasOnce, sharesWithinNamespaces bool
}

// New returns the runner of a revision.
func New(rule *rules.Rule, signer *marks.Signer, options Options) *Runner {
	r := &Runner{
		Reconciler: pass.NewReconciler(rule, signer, pass.Options{
			Formerly:   options.Formerly,
			Finalizers: options.Finalizers,
			Parallel:   options.Parallel,
			Explain:    options.Explain,
			Memory:     options.Memory,
			Finalized:  options.Finalized,
			FirstRuns:  options.FirstRuns,
		}),
		rule:      rule,
		signer:    signer,
		options:   options,
		store:     &stateStore{states: map[object.Ref]*objectState{}, sharers: sharers.New()},
		prefilter: prefilter{ObjectMatch: NewObjectMatch(rule)},
	}
	if options.Previous != nil {
		r.store = options.Previous.store
		r.options.Previous = nil // Otherwise no earlier revision could be garbage-collected.
	} else if options.DeleteHold != nil {
		r.restoreHold(options.DeleteHold)
	}
	r.store.handTo(r)
	r.hasOnce, r.sharesWithinNamespaces = rule.HasOnce(), sharesWithinNamespaces(rule)
	if rule.HasShared() {
		r.store.sharers.Activate()
	}
	r.deleteLimit = deleteLimitOf(rule, options.MaxDeletes)
	r.triggerReads = rule.Reads.Object
	for _, lookup := range rule.Related {
		r.triggerReads = fields.Union(r.triggerReads, lookup.Reads)
	}
	for _, action := range rule.AllActions() {
		if action.Child != nil {
			r.childReads = fields.Union(r.childReads, action.Child.Reads, action.Child.OrderedInAnyKind())
		}
	}
	return r
}

// RequestPass makes the next Process of an object make a pass. The caller must enqueue the object.
// Objects for which passes are requested together form a burst for the delete guard.
func (r *Runner) RequestPass(ref object.Ref) {
	r.store.update(ref, func(s *objectState) {
		s.pending.pass = true
		r.store.deletes.JoinBurst(&s.guard)
	})
}

// JoinBurst adds an object that is about to be enqueued to the delete guard's burst, without asking for a pass.
func (r *Runner) JoinBurst(ref object.Ref) {
	r.store.update(ref, func(s *objectState) { r.store.deletes.JoinBurst(&s.guard) })
}

// Tracked lists the objects for which the runner keeps state: those that match, or have work waiting.
func (r *Runner) Tracked() []object.Ref {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	return slices.Collect(maps.Keys(r.store.states))
}
