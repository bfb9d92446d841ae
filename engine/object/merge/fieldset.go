package merge

import (
	"github.com/go-json-experiment/json"

	"windvane.dev/windvane/rules/fields"
)

// FieldSet is the fieldsV1 tree of a managedFields entry: the fields that one field manager owns. Its keys are
// "f:NAME" for a field, "k:JSON" for a list item with those merge keys, "v:JSON" for a member of a set, and "." for
// the node itself. A node without keys is a leaf, which is owned as a whole.
type FieldSet map[string]FieldSet

// ParseFieldSet decodes fieldsV1. Invalid input results in an empty set.
func ParseFieldSet(fieldsV1 string) (set FieldSet) {
	if json.Unmarshal([]byte(fieldsV1), &set) != nil {
		return nil
	}
	return set
}

// Empty reports whether the set has no field.
func (s FieldSet) Empty() bool { return len(s) == 0 }

// Touches reports whether the set has any of the fields that a manifest or a patch declares.
func (s FieldSet) Touches(declared map[string]any) bool {
	for key, value := range declared {
		node, owned := s["f:"+key]
		entries, isMap := value.(map[string]any)
		if owned && (!isMap || node.Empty() || node.Touches(entries)) {
			return true
		}
	}
	return false
}

// add copies the fields of another set into this one.
func (s FieldSet) add(other FieldSet) {
	for key, node := range other {
		if s[key] == nil {
			s[key] = FieldSet{}
		}
		s[key].add(node)
	}
}

// at returns the node at a path of field names, or nil.
func (s FieldSet) at(path fields.Path) FieldSet {
	for _, key := range path {
		s = s["f:"+key]
	}
	return s
}
