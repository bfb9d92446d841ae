package marks

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Revert records the fields of a target that one rule's patches overwrote on behalf of one parent, so that they can be
// restored. It is stored on the target.
type Revert struct {
	Claim
	Fields []Overwrite `json:"fields"`
	// On is the NameOf the target, and UID its UID. With them, the record also verifies on a restored target.
	On  string    `json:"on,omitempty"`
	UID types.UID `json:"uid,omitempty"`
	// Serial is higher in each version of the record than in the one before.
	Serial int64 `json:"serial,omitzero"`
}

// Overwrite records one field that a patch set.
type Overwrite struct {
	Subresource string `json:"subresource,omitempty"`
	// Path is a list of steps. Each step is a field name, a map with the merge keys of a list item, or a one-element
	// list with a member of a set.
	Path Value `json:"path"`
	// Was is the value before the patch, and nil if the field did not exist.
	Was Value `json:"was,omitzero"`
	// Existed is, for a field that did not exist, the number of leading steps of Path that did.
	Existed int `json:"existed,omitzero"`
	// Set is the value that the patch wrote.
	Set Value `json:"set"`
}

// RevertAnnotation returns the key of the annotation that holds the Revert for a claim.
func RevertAnnotation(claim Claim) string {
	parent := claim.Parent.Ref()
	return revertPrefix +
		shortHash(claim.Instance, claim.Rule, parent.Kind.Group, parent.Kind.Kind, parent.Namespace, parent.Name)
}

// IsRevert reports whether an annotation's key is that of a Revert.
func IsRevert(annotation object.Pair) bool { return strings.HasPrefix(annotation.Key, revertPrefix) }

// SealRevert returns the signed value for RevertAnnotation. It verifies on an object with the target's UID, or with
// the name in the record.
func (s *Signer) SealRevert(target *object.Object, record Revert) (string, error) {
	return seal(s, revertBinding(target.UID), record)
}

// ReadReverts returns the Reverts that this instance signed for an object, by annotation key.
func (s *Signer) ReadReverts(target *object.Object) map[string]Revert {
	records := map[string]Revert{}
	for _, annotation := range target.Annotations {
		if !IsRevert(annotation) {
			continue
		}
		var record Revert
		stored, err := unseal(annotation.Value, &record)
		uid := target.UID
		if record.On == NameOf(target.Ref) {
			uid = record.UID
		}
		if err == nil && s.verifies(revertBinding(uid), stored) {
			records[annotation.Key] = record
		}
	}
	return records
}

func revertBinding(target types.UID) string { return "revert\x00" + string(target) }
