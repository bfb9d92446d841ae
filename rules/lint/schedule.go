package lint

import (
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// checkSchedule reports a rule that appears to send an HTTP request on a schedule, but would send it only once. A
// request under actions is repeated only when its content changes, and a schedule alone changes nothing.
func (c *checker) checkSchedule() {
	hasTriggers := func(source *rules.Source) bool { return len(source.Triggers) > 0 }
	if c.rule.Schedule == nil || len(c.rule.Hooks[rules.Generic]) > 0 || slices.ContainsFunc(c.rule.Watch, hasTriggers) {
		return
	}
	// The current time and the response to a GET can both change the request from one pass to the next.
	isRead := func(action *rules.Action) bool { return action.HTTP.IsRead() }
	mayChange := slices.ContainsFunc(c.rule.Sites, callsNow) || slices.ContainsFunc(c.rule.Actions, isRead)
	if c.rule.SendsWrites() && !mayChange {
		c.reportAtKey([]string{"schedule"}, &expression.Error{
			Message:    "this schedule would send nothing, because a request under actions is sent only when it changes",
			Suggestion: "move the request to hooks.generic",
		})
	}
}

func callsNow(site rules.Site) bool {
	return slices.ContainsFunc(site.Expression.Calls(), func(call expression.Call) bool { return call.Name == "now" })
}
