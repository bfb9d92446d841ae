package marks

import (
	"strings"

	"windvane.dev/windvane/engine/object"
)

const movePrefix = Prefix + "rollout-"

// Move records that a staged rollout has moved a watched object to its candidate, and how healthy the object was just
// before. It stays on the object when the rollout is over, and then means nothing.
type Move struct {
	// Rollout is the ID of the rollout, and Stable is the revision that the object ran before.
	Rollout string `json:"rollout"`
	Stable  string `json:"stable"`
	// Serial is that of the rollout. By it the engine notices that its ledger is older than the objects.
	Serial int64 `json:"serial,omitzero"`
	// Failing is true if the object's passes did not succeed before, and Unhealthy if the rule's healthy was not true.
	Failing   bool `json:"failing,omitzero"`
	Unhealthy bool `json:"unhealthy,omitzero"`
	// Children holds a short hash of the content of each child, by which a changed child is recognised.
	Children []string `json:"children,omitempty"`
	// Unready holds a short hash of the name of each child that was not ready.
	Unready []string `json:"unready,omitempty"`
}

// IsOf reports whether a record, which may be nil, is that of the rollout with an ID.
func (m *Move) IsOf(rollout string) bool { return m != nil && m.Rollout == rollout }

// MoveAnnotation returns the key of the annotation that holds a rule's Move.
func MoveAnnotation(instance, rule string) string { return movePrefix + shortHash(instance, rule) }

// SealMove returns the signed value for MoveAnnotation. It verifies only on an object with the same group, kind,
// namespace and name.
func (s *Signer) SealMove(on object.Ref, move Move) (string, error) {
	return seal(s, moveBinding(on), move)
}

// ReadMove returns the verified Move that a rule has left on an object, or nil. names holds the rule's name, followed
// by its former ones. The object may be nil.
func (s *Signer) ReadMove(o *object.Object, names []string) *Move {
	if o == nil {
		return nil
	}
	for _, name := range names {
		var move Move
		stored, err := unseal(o.Annotations.Get(MoveAnnotation(s.instance, name)), &move)
		if err == nil && s.verifies(moveBinding(o.Ref), stored) {
			return &move
		}
	}
	return nil
}

func moveBinding(ref object.Ref) string {
	return strings.Join([]string{"move", ref.Kind.Group, ref.Kind.Kind, ref.Namespace, ref.Name}, "\x00")
}

// ShortDigest returns eight characters that stand for some texts.
func ShortDigest(parts ...string) string { return Shorten(shortHash(parts...)) }

// Shorten cuts a MadeID to the length of a ShortDigest.
func Shorten(id string) string { return id[:min(len(id), 8)] }
