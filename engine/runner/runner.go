// Package runner turns events into due work for one rule, and does that work through package pass.
package runner

import "windvane.dev/windvane/engine/pass"

type (
	Runner   = pass.Runner
	Options  = pass.Options
	Outcome  = pass.Outcome
	Event    = pass.Event_
	Failures = pass.Failures
)

const MaxObjectBacklog, MaxRuleBacklog = pass.MaxObjectBacklog, pass.MaxRuleBacklog

var New = pass.New
