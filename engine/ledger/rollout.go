package ledger

import (
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
)

// CandidateRule loads the revision of the entry's rollout. It returns nil if there is none, or if it does not load.
func (e Entry) CandidateRule() *rules.Rule {
	if e.Rollout == nil {
		return nil
	}
	e.Text = e.CandidateText
	return e.Rule()
}

// HoldsRevision reports whether a change of revision waits for approval, as opposed to the deletes of a changed input.
// That is a new revision, or the way back from a candidate. Either is approved under the name of the newest revision.
func (e Entry) HoldsRevision() bool {
	switch {
	case e.Rollout == nil:
		return e.State == Held && e.Revision != e.GoodRevision
	case e.Rollout.Phase == progress.Aborting:
		return true
	}
	return e.State == Held && e.Revision != e.Rollout.Candidate
}

// SetHeldText stores the text of the newest revision if that is held and certainly fits, and otherwise clears it.
func (e *Entry) SetHeldText(text string) {
	e.HeldText = ""
	if e.HoldsRevision() && len(e.Text)+len(e.CandidateText)+len(text) < maxCompressed/2 {
		e.HeldText = text
	}
}

// HasMoved reports whether a rollout is under way, and has moved an object to its candidate. Any other object runs the
// last good revision.
func (e Entry) HasMoved(o *object.Object, signer *marks.Signer) bool {
	return e.Rollout.IsActive() && signer.ReadMove(o, append([]string{e.Name}, e.Formerly...)).IsOf(e.Rollout.ID)
}
