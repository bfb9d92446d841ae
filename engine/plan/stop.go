package plan

import (
	"slices"

	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// Unknown is the reason of a pass, and the state of a rule, whose outcome only a real run can tell.
const Unknown = "Unknown"

// Stop is a pass that would not get to its end.
type Stop struct {
	Parent Name `json:"parent"`
	// Reason is Unknown, or else that of the pass.
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// NotReached names the actions whose effect the plan does not show.
	NotReached []string `json:"notReached,omitempty"`
}

// outcome gives how a tried pass ended. It corrects the trace where a failure may be the dry run's own.
func (e *edit) outcome(result pass.Result, r *recorder) (reason, message string) {
	t := result.Explanation
	created := slices.ContainsFunc(r.writes, func(w write) bool { return w.before == nil })
	switch {
	case result.Reason == pass.Stale:
		return Unknown, result.Message
	case result.Reason == pass.Failed && created && !t.Transient && e.readsChildren(e.is[result.Action]):
		t.Unknown = true
		return Unknown, result.Message + "; the server may fill that in when it creates the child"
	case t.Unknown:
		return Unknown, result.Message
	}
	return string(result.Reason), result.Message
}

// readsChildren reports whether an action, or status for nil, reads what other actions give.
func (e *edit) readsChildren(action *rules.Action) bool {
	for _, site := range e.next.Sites {
		if site.Action != action || action == nil && site.Path[0] != "status" && site.Path[0] != "conditions" {
			continue
		}
		for root := range site.Expression.Reads(fields.All()) {
			if root.Variable == "actions" || root.Variable == "vars" && e.next.Vars[root.Member].Fresh {
				return true
			}
		}
	}
	return false
}

func notReached(t *pass.Explanation) (names []string) {
	for _, step := range t.Actions {
		if step.Outcome == pass.NotReached {
			names = append(names, step.Action.Name)
		}
	}
	return names
}
