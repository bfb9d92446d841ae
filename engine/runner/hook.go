package runner

import (
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner/checkpoint"
	"windvane.dev/windvane/rules"
)

const (
	// hooksPerItem is the most hooks that one Process runs, so that a long backlog lets other objects go in between.
	hooksPerItem = 16
	// maxHookAttempts is how often a hook is tried when its error is not transient.
	maxHookAttempts = 5
)

// hook is an event whose actions have not all succeeded yet.
type hook struct {
	pass.Hook
	// reconciler is the revision that saw the event. The hook's objects hold only the fields that this revision reads.
	reconciler *pass.Reconciler
	attempts   int
	// id is zero unless a watch event has caused the hook. A replay from after would deliver that event again.
	id    eventID
	after checkpoint.Position
	// tick is the time of the tick that has caused the hook, or zero.
	tick time.Time
	// ref and bytes say how the backlog has counted the hook.
	ref   object.Ref
	bytes int
}

// eventHook returns the hook for an event, or nil if the rule has no actions for it or its trigger is false.
func (r *Runner) eventHook(source *rules.Source, event rules.Event, e Event, now time.Time) *hook {
	if len(r.rule.Hooks[event]) == 0 || r.rule.Suspend {
		return nil
	}
	h := pass.Hook{Event: event, Old: e.Old, Object: e.New}
	switch {
	case event == rules.Deleted:
		h.Old, h.Object = nil, e.Old
	case event == rules.Modified && !object.Differs(e.Old, e.New, r.rule.Reads.Object):
		// Nothing that the rule reads has changed. Without a trigger it reads the whole object, so this is no
		// event for it. With one, the trigger decides, unless the change was to the engine's own annotations.
		if source.Triggers[event] == nil || !slices.Equal(e.Old.Annotations, e.New.Annotations) {
			return nil
		}
	}
	var passes bool
	passes, h.TriggerErr = r.evalTrigger(source.Triggers, event, h.Old, h.Object, now)
	if !passes && h.TriggerErr == nil {
		return nil
	}
	return &hook{Hook: h, reconciler: r.Reconciler}
}

// erroredHook returns the hook for a failure. The object is nil if a watch has failed.
func (r *Runner) erroredHook(o *object.Object, result pass.Result, attempts int) *hook {
	failure := map[string]any{"message": result.Message, "attempts": int64(attempts)}
	if result.Action != "" {
		failure["action"] = result.Action
	}
	return &hook{Hook: pass.Hook{Event: rules.Errored, Object: o, Failure: failure}, reconciler: r.Reconciler}
}

// OnWatchError notes the failure of a watch, and reports whether the zero Ref must be enqueued to run the errored hook.
func (r *Runner) OnWatchError(err error) (enqueue bool) {
	if len(r.rule.Hooks[rules.Errored]) == 0 || r.rule.Suspend {
		return false
	}
	h := r.erroredHook(nil, pass.Result{Message: err.Error()}, 1)
	r.withReserve(object.Ref{}, func() { r.store.queueHooks(object.Ref{}, h) })
	return true
}

// runHooks runs the hooks of a queue in order, and stops at one that must be tried again.
func (item *workItem) runHooks(q *hookQueue) {
	for ran := 0; len(q.hooks) > 0; ran++ {
		if item.now.Before(q.retryAt) {
			item.WakeAt = pass.Earliest(item.WakeAt, q.retryAt)
			return
		}
		if ran == hooksPerItem {
			item.WakeAt = pass.Earliest(item.WakeAt, item.now)
			return
		}
		q.retryAt = item.runHook(q.hooks[0])
		if q.retryAt.IsZero() {
			item.runner.store.finishHook(q.hooks[0])
			q.hooks = slices.Delete(q.hooks, 0, 1)
		}
	}
	q.hooks = nil
}

// runHook makes one attempt at a hook. It returns when to try again, or zero if the hook is done or abandoned.
func (item *workItem) runHook(h *hook) (retryAt time.Time) {
	// The newest revision runs the hook, so that an edit can fix one that fails. But if that
	// revision reads fields which the event's objects lack, the revision that saw the event runs it.
	newest := item.runner
	request, attempt := item.request(true)
	if item.candidateWorld != nil && newest.runnerOf(h.Object) == newest.pair.candidate {
		// The object had moved at its event. If it has gone or been replaced since, its work item is the stable revision's.
		newest, request.World = newest.pair.candidate, item.candidateWorld
	}
	reconciler := newest.Reconciler
	if !newest.rule.Suspend && !h.reconciler.Rule().Reads.Object.Covers(newest.rule.Reads.Object) {
		reconciler = h.reconciler
	}
	report := reconciler.RunHook(item.ctx, request, &h.Hook)
	switch {
	case report.Reason == pass.Throttled:
		return report.WakeAt
	case report.Reason != pass.Reconciled:
		h.attempts++
		failedForGood := !report.Retry.Wanted && report.Reason != pass.Waiting
		report.Abandoned = failedForGood || !report.Retry.Transient && h.attempts >= maxHookAttempts
		if !report.Abandoned {
			retryAt = item.retryTime(report, h.attempts)
		}
		if report.Reason.IsFailure() {
			item.reportFailure(&report, h.attempts)
		}
	case h.Event != rules.Errored && h.attempts > 0:
		clear(item.state.reportedErrors)
	}
	finishAttempt(attempt, &report)
	item.Results = append(item.Results, report.Result)
	return retryAt
}
