package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/rollout"
)

// Rollout is how a new revision would reach a rule's objects. The changes of the plan are those of all steps together.
type Rollout struct {
	Steps      []RolloutStep `json:"steps"`
	MaxUnready int           `json:"maxUnready"`
	// OnFailure is halt or abort.
	OnFailure string `json:"onFailure"`
	// Uncertain is true if the text of the running revision is unknown. The edit may then be of settings alone, which
	// apply at once.
	Uncertain bool `json:"uncertain,omitempty"`
}

// RolloutStep is one step of a Rollout. The last takes the objects that are left.
type RolloutStep struct {
	// Takes is a text such as "env=dev", "10%" or "the rest". Pause is a duration, "manual" or empty.
	Takes string `json:"takes"`
	Pause string `json:"pause,omitempty"`
	// Objects lists the objects in the order in which they move, and Changing counts those for which something changes.
	Objects  []Name `json:"objects"`
	Changing int    `json:"changing"`
}

// addRollout adds the steps in which the revision would be rolled out, if it would be.
func (p *rulePlanner) addRollout(parents []parentPlan) {
	spec := p.rule.Rollout
	staged := p.rule.NeedsRollout(p.previous) || spec != nil && p.textUnknown
	if !staged || p.aborts || p.rule.Suspend {
		return
	}
	moving, changing := map[object.Ref]labels.Labels{}, map[object.Ref]bool{}
	for _, parent := range parents {
		// An object that the new revision no longer matches has to move too.
		if parent.labels != nil && (parent.matched || len(parent.changes) > 0) {
			moving[parent.ref] = parent.labels
			changing[parent.ref] = slices.ContainsFunc(parent.changes, func(c Change) bool { return c.Effect != Undecided })
		}
	}
	planned := &Rollout{MaxUnready: spec.MaxUnready(len(moving)), OnFailure: "halt", Uncertain: p.textUnknown}
	if spec.AbortOnFailure {
		planned.OnFailure = "abort"
	}
	assigned := rollout.Assign(spec, moving)
	for i, described := range rollout.Describe(spec) {
		step := RolloutStep{Takes: described.Takes, Pause: described.Pause, Objects: []Name{}}
		for _, ref := range assigned[i] {
			step.Objects = append(step.Objects, nameOf(ref))
			if changing[ref] {
				step.Changing++
			}
		}
		planned.Steps = append(planned.Steps, step)
	}
	p.plan.Rollout = planned
}

// describeRunningRollout says what the rule does to a rollout that has begun, or returns "" if there is none.
func (p *rulePlanner) describeRunningRollout() string {
	running := p.entry.Rollout
	switch {
	case running == nil:
		return ""
	case running.Candidate == p.rule.Revision:
		return running.Message(p.rule.Name)
	case !running.IsActive():
		return ""
	case p.aborts:
		return "this aborts the rollout of revision " + running.Candidate + ", and the objects that have moved go back"
	}
	return "this takes the place of revision " + running.Candidate + ", which is being rolled out"
}
