// Package progress describes how far a staged rollout has come. The ledger stores this, so it is a stored format
// (docs/reference/stored-formats.md), and commands and pages show it.
package progress

import (
	"fmt"
	"strings"
	"time"
)

// Phase says what a rollout is doing.
type Phase string

const (
	// Moving means that the objects of the current step are moving to the candidate, or becoming healthy.
	Moving Phase = "Moving"
	// Paused means that the current step is done, and its pause is not over.
	Paused Phase = "Paused"
	// Halted means that a moved object has not become healthy in time. No other moves until someone promotes the rollout.
	Halted Phase = "Halted"
	// Aborting means that all objects are to move back. It lasts only while that is held.
	Aborting Phase = "Aborting"
	// Aborted means that all objects run the stable revision again.
	Aborted Phase = "Aborted"
	// Complete means that the candidate is to become the stable revision. It is never stored.
	Complete Phase = "Complete"
)

// MaxUnready is the most objects that Rollout.Unready lists.
const MaxUnready = 20

// Rollout is the progress of one rollout. It is never changed in place.
type Rollout struct {
	// ID is random. The record on a moved object names it, so that the record is void in any other rollout.
	ID string `json:"id"`
	// Candidate is the revision that is rolled out.
	Candidate string    `json:"candidate"`
	StartedAt time.Time `json:"startedAt"`
	// Approved is true if a person has approved what the candidate deletes.
	Approved bool  `json:"approved,omitempty"`
	Phase    Phase `json:"phase"`
	// Reason says why the rollout is halted or aborted.
	Reason string `json:"reason,omitempty"`
	// Step is the index of the current step in Steps. StepsHash tells whether an edit has changed the steps.
	Step      int    `json:"step"`
	Steps     []Step `json:"steps"`
	StepsHash string `json:"stepsHash"`
	// PausedAt is when the pause after the current step began, or zero. ResumeAt is when it ends, or zero if it is manual.
	PausedAt time.Time `json:"pausedAt,omitzero"`
	ResumeAt time.Time `json:"resumeAt,omitzero"`
	// Stops counts the times that the rollout has paused or halted, so that a promotion ends only the stop that was seen.
	Stops int `json:"stops,omitempty"`
	// Accepted holds short hashes of the objects that were unhealthy at a promotion, and no longer count.
	Accepted []string `json:"accepted,omitempty"`
	Counts
}

// Counts sums up the objects of a rollout.
type Counts struct {
	Objects int `json:"objects"`
	Moved   int `json:"moved"`
	// NotHealthy counts the moved objects that are not healthy, and Unready lists those that have been so for longest.
	NotHealthy int       `json:"notHealthy,omitempty"`
	Unready    []Unready `json:"unready,omitempty"`
	// Limit is what maxUnready comes to.
	Limit int `json:"limit"`
}

// Step describes one step. The last one takes the objects that are left.
type Step struct {
	// Takes is a text such as "env=dev", "10%" or "the rest".
	Takes string `json:"takes"`
	// Pause is a duration, "manual" or empty.
	Pause string `json:"pause,omitempty"`
}

// Unready is a moved object that is not healthy.
type Unready struct {
	// Object is its kind, namespace and name.
	Object string    `json:"object"`
	Since  time.Time `json:"since"`
	// Problem holds no Secret value.
	Problem string `json:"problem"`
}

// Serial orders the rollouts of a rule. It is StartedAt in milliseconds since 1970, and zero for nil.
func (r *Rollout) Serial() int64 {
	if r == nil {
		return 0
	}
	return r.StartedAt.UnixMilli()
}

// IsActive reports whether two revisions run. It is false for nil.
func (r *Rollout) IsActive() bool { return r != nil && r.Phase != Aborted }

// IsStopped reports whether the rollout has failed or was aborted, as opposed to going by its steps.
func (r *Rollout) IsStopped() bool { return r.Phase != Moving && r.Phase != Paused }

// CanPromote reports whether the rollout waits for something that a promotion ends.
func (r *Rollout) CanPromote() bool { return r.Phase != Moving }

// Message says what the rollout is doing, and what a person can do about it. It has no counts, so it changes only with
// the phase and the step.
func (r *Rollout) Message(rule string) string {
	step := fmt.Sprintf("step %d of %d (%s)", r.Step+1, len(r.Steps), r.Steps[r.Step].Takes)
	promote := "windvane rollout promote " + rule
	switch {
	case r.Phase == Paused && r.ResumeAt.IsZero():
		return fmt.Sprintf("revision %s is paused after %s; to go on, run: %s", r.Candidate, step, promote)
	case r.Phase == Paused:
		return fmt.Sprintf("revision %s is paused after %s, until %s", r.Candidate, step, r.ResumeAt.Format(time.RFC3339))
	case r.Phase == Halted:
		return fmt.Sprintf("revision %s is halted in %s: %s; put the earlier text back, or run: windvane rollout abort %s",
			r.Candidate, step, strings.TrimSuffix(r.Reason, "."), rule)
	case r.Phase == Aborting || r.Phase == Aborted:
		return fmt.Sprintf("revision %s is aborted: %s; edit the rule, or to try it again, run: %s",
			r.Candidate, strings.TrimSuffix(r.Reason, "."), promote)
	}
	return fmt.Sprintf("revision %s is in %s", r.Candidate, step)
}

// Verb is what a person asks of a rollout.
type Verb string

const (
	// Promote ends a pause or a halt, or begins an aborted rollout again.
	Promote Verb = "promote"
	// PromoteFully gives the candidate to all objects at once.
	PromoteFully Verb = "promoteFully"
	// Abort moves all objects back.
	Abort Verb = "abort"
)

// Command is what `windvane rollout` has asked for. The engine removes it once it has acted on it.
type Command struct {
	Verb Verb `json:"verb"`
	// Rollout and Stop are the ID and the Stops of the rollout that the person saw.
	Rollout string `json:"rollout"`
	Stop    int    `json:"stop,omitempty"`
}

// Command returns a command that applies to the rollout as it is now.
func (r *Rollout) Command(verb Verb) Command {
	return Command{Verb: verb, Rollout: r.ID, Stop: r.Stops}
}

// AppliesTo reports whether a command is for a rollout, which may be nil, and has not had its effect on it yet.
func (c Command) AppliesTo(r *Rollout) bool {
	switch {
	case r == nil || c.Rollout != r.ID:
		return false
	case c.Verb == Promote:
		return c.Stop == r.Stops && r.CanPromote()
	case c.Verb == Abort:
		return r.Phase != Aborting && r.Phase != Aborted
	}
	return c.Verb == PromoteFully
}
