package plan

import (
	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules"
)

// Unknown is the reason of a pass, or the state of a rule, whose outcome only a real run can tell.
const Unknown = "Unknown"

// Stop is a pass that would end before its last action.
type Stop struct {
	Parent Name `json:"parent"`
	// Reason is Unknown, or a pass.Reason.
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// NotReached names the actions whose effects the plan therefore does not show.
	NotReached []string `json:"notReached,omitempty"`
	// Refused is true if the API server has refused a write in a server-side dry run.
	Refused bool `json:"refused,omitempty"`
}

// outcome returns how a dry run ended. An expression may fail only because a child that the dry run created lacks
// the fields that the API server would fill in. In that case outcome sets the result's Explanation.Unknown, so it
// must be called before anything else reads the result.
func (r *reporter) outcome(result pass.Result, recorder *impact.Recorder) (reason, message string) {
	run := result.Explanation
	ruleFailed := result.Reason == pass.Failed && !run.Transient
	if ruleFailed && recorder.CreatedAny() && r.readsChildren(r.rule.Named[result.Action]) {
		run.Unknown = true
		return Unknown, result.Message + "; the server may fill that in when it creates the child"
	}
	if result.Reason == pass.Stale || run.Unknown {
		return Unknown, result.Message
	}
	return string(result.Reason), result.Message
}

// readsChildren reports whether an action reads the results of other actions. A nil action stands for status and
// conditions.
func (r *reporter) readsChildren(action *rules.Action) bool {
	if action == nil {
		return len(r.rule.StatusReadsActions) > 0
	}
	return len(action.ReadsActions) > 0
}

func notReached(run *pass.Explanation) (names []string) {
	for _, action := range run.Actions {
		if action.Outcome == pass.NotReached {
			names = append(names, action.Action.Name)
		}
	}
	return names
}
