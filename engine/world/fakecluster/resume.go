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

// checkpoint notes how far the hooks and ticks of the running rules have come.
func (e *Engine) checkpoint() {
	e.missed = append(e.missed, e.events...)
	if e.worlds == nil {
		return
	}
	e.stopped = map[string]stoppedRule{}
	for _, w := range e.worlds {
		w.runner.OnProgress(w.progress(), e.now)
		taken, _ := w.runner.Checkpoint(e.now)
		e.stopped[w.rule.Name] = stoppedRule{runner: w.runner, checkpoint: taken}
	}
}

// progress reports each of the rule's watches as synced. Its events have no position, as none is ever lost.
func (w *ruleWorld) progress() (watches []object.Progress) {
	for _, source := range w.rule.Watch {
		watches = append(watches, object.Progress{Resource: object.Resource{Kind: source.Kind}, Delivered: "all"})
	}
	return watches
}

// resume makes the rules that have just started go on from where they were stopped.
func (e *Engine) resume() {
	for _, w := range e.worlds {
		stopped, hasRun := e.stopped[w.rule.Name]
		w.runner.Resume(stopped.checkpoint, nil, e.now)
		if !hasRun {
			continue
		}
		w.routed = w.runner.TakeHooks(stopped.runner)
		for _, change := range e.missed {
			ref := cmp.Or(change.next, change.old).Ref
			if ref.Cluster == "" && w.runner.Watches(ref) && w.runner.QueueHooks(w.parentEvent(change), e.now) {
				w.routed = append(w.routed, w.runner.Key(ref))
			}
		}
		w.flush()
	}
	e.missed = nil
}
