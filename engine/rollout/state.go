package rollout

import (
	"crypto/rand"
	"strings"
	"time"

	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
)

// State says which revisions of a rule run. The zero value stands for a rule that has never run.
type State struct {
	// Stable runs for every object that has not moved.
	Stable *rules.Rule
	// Candidate and Progress are set during a rollout, and after it has been aborted.
	Candidate *rules.Rule
	Progress  *progress.Rollout
	// Settings is the revision whose name, suspend, flow, deleteLimit and define apply to all objects.
	Settings *rules.Rule
}

// Running returns the revisions that run: the stable one, and during a rollout the candidate.
func (s State) Running() []*rules.Rule {
	if s.Progress.IsActive() {
		return []*rules.Rule{s.Stable, s.Candidate}
	}
	return []*rules.Rule{s.Stable}
}

// Same reports whether two states run the same revisions in the same rollout, however far that has come.
func (s State) Same(other State) bool { return s.key() == other.key() }

type stateKey struct{ stable, candidate, settings, rollout string }

func (s State) key() (key stateKey) {
	if s.Stable != nil {
		key.stable, key.settings = s.Stable.Revision, s.Settings.Revision
	}
	if s.Progress.IsActive() {
		key.candidate, key.rollout = s.Candidate.Revision, s.Progress.ID
	}
	return key
}

// Next returns the state that follows if a text is the desired one. command is used only for a rollout that has been
// aborted, as Rollout.Obey handles it for one that runs.
func (s State) Next(desired *rules.Rule, command progress.Command, now time.Time) State {
	continues := s.Progress != nil && desired.Rollout != nil && desired.Staged == s.Candidate.Staged
	retried := !s.Progress.IsActive() && command.AppliesTo(s.Progress)
	switch {
	case continues && (s.Progress.Phase == progress.Complete || retried && command.Verb == progress.PromoteFully):
		return State{Stable: desired, Settings: desired}
	case continues && !retried:
		return State{Stable: s.Stable, Candidate: desired, Progress: continued(*s.Progress, desired), Settings: desired}
	case s.Progress.IsActive() && desired.Suspend:
		// Moving objects back could be held, and suspending a rule must always work at once.
		s.Settings = desired
		return s
	case !desired.NeedsRollout(s.Stable):
		return State{Stable: desired, Settings: desired}
	}
	begun := progress.Rollout{ID: strings.ToLower(rand.Text()[:10]), StartedAt: storedTime(now), Phase: progress.Moving}
	return State{Stable: s.Stable, Candidate: desired, Progress: continued(begun, desired), Settings: desired}
}

// continued returns the progress of a rollout that goes on with this text of its candidate.
func continued(p progress.Rollout, candidate *rules.Rule) *progress.Rollout {
	p.Candidate = candidate.Revision
	if p.Phase == progress.Aborting {
		p.Phase, p.Counts = progress.Aborted, progress.Counts{Objects: p.Objects}
	}
	// After an edit of the steps it is not known which have been passed. The objects that have moved stay so.
	if spec := candidate.Rollout; p.StepsHash != spec.StepsHash {
		p.Steps, p.StepsHash = Describe(spec), spec.StepsHash
		p.Step, p.PausedAt, p.ResumeAt = 0, time.Time{}, time.Time{}
		if p.Phase == progress.Paused {
			p.Phase = progress.Moving
		}
	}
	return &p
}

// MovesBack reports whether going to another state takes the moved objects off their candidate.
func (s State) MovesBack(next State) bool {
	goesOn := next.Progress.IsActive() && s.Progress.IsActive() && next.Progress.ID == s.Progress.ID
	return s.Progress.IsActive() && !goesOn && next.Stable.Staged != s.Candidate.Staged
}
