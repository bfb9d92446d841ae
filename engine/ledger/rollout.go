package ledger

import (
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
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

// HasMoved reports whether a rollout is under way, and has moved an object to its candidate. Any other object runs the
// last good revision.
func (e Entry) HasMoved(o *object.Object, signer *marks.Signer) bool {
	if !e.Rollout.IsActive() || o == nil {
		return false
	}
	move := signer.ReadMove(o, append([]string{e.Name}, e.Formerly...))
	return move != nil && move.Rollout == e.Rollout.ID
}
