package supervisor

import (
	"slices"

	"windvane.dev/windvane/engine/kube/concurrency"
	"windvane.dev/windvane/engine/runner/queue"
	"windvane.dev/windvane/rules"
)

// mayUseExtraWorkers is false for a rule with an http action. That an API server has room for more requests says
// nothing about the action's endpoint.
func mayUseExtraWorkers(revisions []*revision) bool {
	return !slices.ContainsFunc(revisions, func(r *revision) bool {
		return slices.ContainsFunc(r.rule.AllActions(), func(a *rules.Action) bool { return a.HTTP != nil })
	})
}

// adviceAfter returns the advice of a work item. More workers help only if it has waited for a distant server, and only
// while all its servers have room, and the memory of passes has too.
func (e *executor) adviceAfter(usage *concurrency.Usage) queue.Advice {
	switch {
	case usage.AnyFull(), e.options.Memory.IsTight():
		return queue.Fewer
	case usage.AnyDistant():
		return queue.More
	}
	return queue.Same
}
