package fakecluster

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/rollout"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// supervisor runs the revisions of one rule, like that of the real engine. It approves whatever a revision deletes.
type supervisor struct {
	engine  *Engine
	name    string
	desired *rules.Rule
	// isChecked is true once the desired revision has been checked. refusal then says why it cannot run, or is nil.
	isChecked bool
	refusal   error
	entry
	// stopped stands in for the checkpoint on the Lease. It is zero before the first Stop.
	stopped stoppedRule
	activation
}

// entry stands in for a rule's entry in the ledger, and so survives Stop.
type entry struct {
	state rollout.State
	// command waits until the rollout has obeyed it.
	command     progress.Command
	childScopes []world.ChildScope
	finalizers  []finalizerScope
	firstRuns   ledger.FirstRuns
}

// finalizerScope is a finalizer that some revision may have added to the objects of a kind.
type finalizerScope struct {
	name string
	kind schema.GroupKind
}

// activation is what a supervisor has only while the engine runs.
type activation struct {
	// worlds holds the world of the stable revision and, during a rollout, that of the candidate.
	worlds []*ruleWorld
	// rollout is nil outside a rollout.
	rollout *rollout.Rollout
	// shown is what Config.StateChanged was last told.
	shown ruleStatus
}

type ruleStatus struct{ state, message string }

// reconcile starts the revisions that should run, lets a rollout go on, and reports the rule's state.
func (s *supervisor) reconcile() {
	for s.advanceRollout(); ; s.advanceRollout() {
		next := s.nextState()
		if next.Stable == nil || s.worlds != nil && next.Same(s.state) {
			s.state = next
			break
		}
		s.activate(next)
	}
	if !s.command.AppliesTo(s.state.Progress) {
		s.command = progress.Command{}
	}
	if status := s.status(); status != s.shown {
		s.shown = status
		s.engine.config.StateChanged(s.name, status.state, status.message)
	}
}

// nextState returns the state with the desired revision or, if that is refused, with the last one that was admitted.
func (s *supervisor) nextState() rollout.State {
	text := s.desired
	if s.refusal != nil {
		text = s.state.Settings
	}
	if text == nil {
		return s.state
	}
	return s.state.Next(text, s.command, s.engine.now)
}

func (s *supervisor) advanceRollout() {
	s.engine.timers.cancel(s.rolloutTimer())
	if s.rollout == nil {
		return
	}
	s.rollout.Obey(s.command, s.engine.now)
	frozen := s.state.Settings.Revision != s.desired.Revision || s.worlds[0].runner.DeleteHold() != nil
	chosen, wakeAt := s.rollout.Advance(frozen, s.engine.now)
	s.enqueue(chosen...)
	if !wakeAt.IsZero() {
		s.engine.timers.set(s.rolloutTimer(), wakeAt)
	}
	s.state.Progress = s.rollout.Progress()
}

func (s *supervisor) enqueue(refs ...object.Ref) {
	for _, ref := range refs {
		s.engine.enqueue(workItem{supervisor: s, ref: ref})
	}
}

// activate runs the revisions of a state in place of those that run, and shows them all objects.
func (s *supervisor) activate(next rollout.State) {
	old := s.activation
	s.recordFirstRuns(next)
	options := s.runnerOptions()
	if before := s.state.Settings; before != nil {
		isNewText := before.Revision != next.Settings.Revision
		options.DeletesApproved = s.state.MovesBack(next) || isNewText && next.Progress == nil
	}
	s.state, s.worlds, s.rollout = next, nil, nil
	for _, revision := range next.Running() {
		w := newWorld(s, revision.WithSettingsOf(next.Settings), options)
		s.worlds = append(s.worlds, w)
		s.recordFinalizer(w.rule)
		options.Previous, options.DeletesApproved = w.runner, false
	}
	stable := s.worlds[0].runner
	if next.Progress.IsActive() {
		approved := *next.Progress
		approved.Approved = true
		s.rollout = rollout.New(stable, s.worlds[1].runner, approved, s.watchedObjects())
	}
	stable.Resume(s.stopped.checkpoint, nil, s.engine.now)
	if old.worlds == nil {
		s.replayHooks()
	}
	if old.rollout != nil {
		old.rollout.End(stable, s.engine.now)
	}
	for _, r := range s.engine.everything() {
		s.deliver(event{next: r}, true)
	}
	s.enqueue(slices.SortedFunc(slices.Values(stable.Tracked()), object.Ref.Compare)...)
}

// runnerOptions returns the options of a runner that takes over from the one that runs, if any does.
func (s *supervisor) runnerOptions() runner.Options {
	options := runner.Options{MaxDeletes: rules.DefaultMaxDeletes, SimulatedClock: true, Finalized: &s.engine.finalized}
	options.FirstRuns = s.firstRuns
	for _, scope := range s.finalizers {
		options.Finalizers = append(options.Finalizers, scope.name)
	}
	if s.worlds != nil {
		options.Previous = s.worlds[0].runner
	}
	return options
}

// recordFirstRuns notes from when objects are new to a watch with existing: false. Like the real engine, it then lets
// that second pass.
func (s *supervisor) recordFirstRuns(state rollout.State) {
	var added bool
	if s.firstRuns, added = s.firstRuns.With(object.TimestampOf(s.engine.now), state.Running()...); added {
		s.engine.now = s.engine.now.Add(time.Second)
	}
}

func (s *supervisor) recordFinalizer(rule *rules.Rule) {
	for _, source := range rule.Watch {
		scope := finalizerScope{name: pass.FinalizerName(instance, rule), kind: source.Kind.GroupKind()}
		if scope.name != "" && !slices.Contains(s.finalizers, scope) {
			s.finalizers = append(s.finalizers, scope)
		}
	}
}

// watchedObjects lists the objects that any of the running revisions watches.
func (s *supervisor) watchedObjects() (refs []object.Ref) {
	for _, r := range s.engine.Server("").everything() {
		if slices.ContainsFunc(s.worlds, func(w *ruleWorld) bool { return w.runner.Watches(r.Ref) }) {
			refs = append(refs, r.Ref)
		}
	}
	return refs
}

func (s *supervisor) deliver(change event, initial bool) {
	for _, w := range s.worlds {
		w.deliver(change, initial)
	}
}

// process runs the work item of one parent, under the revision that it runs.
func (s *supervisor) process(ctx context.Context, ref object.Ref) runner.Outcome {
	for _, w := range s.worlds {
		w.begin(ref)
	}
	stable := s.worlds[0]
	if s.rollout == nil {
		outcome := stable.runner.Process(ctx, stable, ref, s.engine.now)
		stable.end(outcome.Passed)
		return outcome
	}
	candidate := s.worlds[1]
	outcome, moved := s.rollout.Process(ctx, rollout.Worlds{Stable: stable, Candidate: candidate}, ref, s.engine.now)
	stable.end(outcome.Passed)
	candidate.end(outcome.Passed && moved)
	return outcome
}

func (s *supervisor) status() ruleStatus {
	if s.refusal != nil {
		return ruleStatus{state: ledger.Invalid, message: s.refusal.Error()}
	}
	switch hold, stored := s.worlds[0].runner.DeleteHold(), s.state.Progress; {
	case s.desired.Suspend:
		return ruleStatus{state: ledger.Suspended}
	case hold != nil:
		return ruleStatus{state: ledger.Held, message: hold.Message(s.name)}
	case stored == nil:
		return ruleStatus{state: ledger.Running}
	case stored.IsStopped():
		return ruleStatus{state: ledger.Halted, message: stored.Message(s.name)}
	default:
		return ruleStatus{state: ledger.RollingOut, message: stored.Message(s.name)}
	}
}
