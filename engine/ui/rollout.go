package ui

import "windvane.dev/windvane/engine/rollout/progress"

// rolloutView shows the progress of a rollout on the page of its rule.
type rolloutView struct {
	*progress.Rollout
	// Edit is how the candidate differs from the stable revision. It is empty if a text cannot be read.
	Edit []diffLine
}

// stage is a step of a rollout, with how far it has come.
type stage struct {
	progress.Step
	state
	Current bool
}

// Stages returns the steps.
func (v *rolloutView) Stages() (stages []stage) {
	for i, step := range v.Steps {
		name := "Pending"
		if i == v.Step {
			name = string(v.Phase)
		} else if i < v.Step && v.IsActive() {
			name = "Done"
		}
		stages = append(stages, stage{Step: step, state: stateOf(name), Current: i == v.Step})
	}
	return stages
}

// Meter returns the parts of a bar that shows the objects that have moved.
func (v *rolloutView) Meter() []segment {
	unhealthy := waiting
	if v.IsStopped() {
		unhealthy = broken
	}
	return meter(v.Objects, share{fine, v.Moved - v.NotHealthy}, share{unhealthy, v.NotHealthy})
}
