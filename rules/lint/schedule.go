package lint

import (
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// schedule reports a rule that seems to send a request on a schedule, and would send it once.
func (c *checker) schedule() {
	if c.rule.Schedule == nil || len(c.rule.Hooks[rules.Generic]) > 0 ||
		slices.ContainsFunc(c.rule.Watch, func(source *rules.Source) bool { return len(source.Triggers) > 0 }) {
		return
	}
	for _, site := range c.rule.Sites {
		if slices.ContainsFunc(site.Expression.Calls(), func(call expression.Call) bool { return call.Name == "now" }) {
			return
		}
	}
	reads := slices.ContainsFunc(c.rule.Actions, func(action *rules.Action) bool { return action.HTTP.IsRead() })
	if c.rule.KeepsReceipts() && !reads {
		c.reportAtKey([]string{"schedule"}, &expression.Error{
			Message:    "this schedule would send nothing, because a request under actions is sent only when it changes",
			Suggestion: "move the request to hooks.generic",
		})
	}
}
