package marks

import (
	"strings"

	"windvane.dev/windvane/engine/object"
)

// Revert is the record, on a target, of what one rule overwrote for one parent.
type Revert struct {
	Claim
	Fields []Overwrite `json:"fields"`
}

// Overwrite is one field that a patch set.
type Overwrite struct {
	Subresource string `json:"subresource,omitempty"`
	// Path is a list of steps: a field's name, the keys of a list item as a map, or a member of a set in a list of one.
	Path Value `json:"path"`
	// Was is nil if the field was absent. Existed then counts the steps of Path that were there.
	Was     Value `json:"was,omitzero"`
	Existed int   `json:"existed,omitzero"`
	Set     Value `json:"set"`
}

// RevertAnnotation names the annotation that holds the record of a claim.
func RevertAnnotation(claim Claim) string {
	parent := claim.Parent.Ref()
	return revertPrefix + shortHash(claim.Instance, claim.Rule, parent.Kind.Group, parent.Kind.Kind, parent.Namespace, parent.Name)
}

// IsRevert reports whether an annotation has the name of a record.
func IsRevert(annotation object.Pair) bool { return strings.HasPrefix(annotation.Key, revertPrefix) }

// SealRevert gives the annotation that carries a record. It is valid on that target only.
func (s *Signer) SealRevert(target *object.Object, record Revert) (string, error) {
	return seal(s, revertBinding(target), record)
}

// ReadReverts gives the records that this instance signed for an object, by annotation.
func (s *Signer) ReadReverts(target *object.Object) map[string]Revert {
	records := map[string]Revert{}
	for _, annotation := range target.Annotations {
		if !IsRevert(annotation) {
			continue
		}
		var record Revert
		if stored, err := unseal(annotation.Value, &record); err == nil && s.verifies(revertBinding(target), stored) {
			records[annotation.Key] = record
		}
	}
	return records
}

func revertBinding(target *object.Object) string { return "revert\x00" + string(target.UID) }
