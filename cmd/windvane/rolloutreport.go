package main

import (
	"fmt"
	"strconv"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/engine/rollout/progress"
)

// rolloutReport is what `windvane rollout status` prints.
type rolloutReport struct {
	Rule    string `json:"rule"`
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
	Stable  string `json:"stable"`
	// Rollout is nil if there is none.
	Rollout *progress.Rollout `json:"rollout,omitempty"`
}

func rolloutReportOf(entry ledger.Entry) rolloutReport {
	return rolloutReport{
		Rule: entry.Name, State: entry.State, Message: entry.Message, Stable: entry.GoodRevision, Rollout: entry.Rollout,
	}
}

func (shown rolloutReport) write(r *report) {
	if shown.Message == "" {
		r.line(console.Plain, "Rule ", shown.Rule, " is ", shown.State, ".")
	} else {
		r.text(console.Plain, "", "Rule "+shown.Rule+" is "+shown.State+": "+shown.Message)
	}
	rollout, now := shown.Rollout, time.Now()
	if !rollout.IsActive() {
		if shown.Stable != "" {
			r.line(console.Plain, "No rollout is under way. All objects run revision ", shown.Stable, ".")
		}
		return
	}
	r.line(console.Plain)
	r.line(console.Plain, "Stable:     ", shown.Stable)
	r.line(console.Plain, "Candidate:  ", rollout.Candidate, ", for ", console.Age(rollout.StartedAt, now))
	r.line(console.Plain, fmt.Sprintf("Moved:      %d of %d", rollout.Moved, rollout.Objects))
	r.line(console.Plain, fmt.Sprintf("Unhealthy:  %d, of at most %d", rollout.NotHealthy, rollout.Limit))
	r.line(console.Plain)
	for i, step := range rollout.Steps {
		state, colour := "to come", console.Plain
		if i < rollout.Step {
			state, colour = "done", console.Green
		} else if i == rollout.Step {
			state, colour = string(rollout.Phase), console.Yellow
		}
		if step.Pause != "" {
			step.Takes += ", then pause: " + step.Pause
		}
		r.line(colour, fmt.Sprintf("Step %d  %-8s  %s", i+1, state, step.Takes))
	}
	if len(rollout.Unready) > 0 {
		r.line(console.Plain)
	}
	for _, unready := range rollout.Unready {
		r.line(console.Red, unready.Object, ", for ", console.Age(unready.Since, now), ": ", unready.Problem)
	}
	if more := rollout.NotHealthy - len(rollout.Unready); more > 0 {
		r.line(console.Red, "and ", strconv.Itoa(more), " more")
	}
}
