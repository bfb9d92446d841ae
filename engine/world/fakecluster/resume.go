package fakecluster

import (
	"cmp"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/runner/checkpoint"
)

// stoppedRule is what a rule leaves for its next start.
type stoppedRule struct {
	// runner holds the hooks that were waiting, whose events a real engine would replay.
	runner     *runner.Runner
	checkpoint checkpoint.Rule
}

// stop notes how far the rule's hooks and ticks have come, and forgets all else that the ledger would not have.
func (s *supervisor) stop() {
	if s.worlds != nil {
		stable := s.worlds[0]
		stable.runner.OnProgress(stable.progress(), s.engine.now)
		taken, _ := stable.runner.Checkpoint(s.engine.now)
		s.stopped = stoppedRule{runner: stable.runner, checkpoint: taken}
	}
	s.activation = activation{}
}

// progress reports each of the rule's watches as synced. Its events have no position, as none is ever lost.
func (w *ruleWorld) progress() (watches []object.Progress) {
	for _, source := range w.rule.Watch {
		watches = append(watches, object.Progress{Resource: object.Resource{Kind: source.Kind}, Delivered: "all"})
	}
	return watches
}

// replayHooks queues the hooks that were waiting when the rule was stopped, and those of the events since.
func (s *supervisor) replayHooks() {
	if s.stopped.runner == nil {
		return
	}
	s.worlds[0].routed = s.worlds[0].runner.TakeHooks(s.stopped.runner)
	for _, change := range s.engine.missed {
		ref := cmp.Or(change.next, change.old).Ref
		for _, w := range s.worlds {
			if ref.Cluster == "" && w.runner.Watches(ref) && w.runner.QueueHooks(w.parentEvent(change), s.engine.now) {
				w.routed = append(w.routed, w.runner.Key(ref))
			}
		}
	}
	for _, w := range s.worlds {
		w.flush()
	}
}
