package merge

import (
	"slices"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// FieldID identifies a field of an object or of one of its subresources.
type FieldID string

// IDOf returns the identity of the field that an overwrite records.
func IDOf(field marks.Overwrite) FieldID {
	return FieldID(field.Subresource + " " + jsonvalue.Hash(field.Path.JSON))
}

// Revert is the result of a patch with revert: true.
type Revert struct {
	// Merged is the patched object.
	Merged map[string]any
	// Overwrites is what the revert record on the object must hold once Merged is written.
	Overwrites []marks.Overwrite
	// Declared lists every field that the patch declares, changed or not. A recorded field that no patch of a pass
	// declares is due to be undone.
	Declared []FieldID
}

// Revertible is Partial for a patch that can be undone. recorded holds what the rule has overwritten on the object
// so far.
func Revertible(
	current, partial map[string]any, schema *openapi.Schema, subresource string, recorded []marks.Overwrite,
) (Revert, error) {
	indexes := map[FieldID]int{}
	for i, field := range recorded {
		indexes[IDOf(field)] = i
	}
	m := merger{original: func(path fieldPath, list any) any {
		i, known := indexes[IDOf(setting{path: path}.overwrite(subresource))]
		if known && satisfies(list, recorded[i].Set.JSON, nil) {
			return recorded[i].Was.JSON
		}
		return list
	}}
	merged, err := m.mergeObject(current, partial, schema)
	if err != nil {
		return Revert{}, err
	}
	result := Revert{Merged: merged, Overwrites: slices.Clone(recorded)}
	for _, s := range m.settings {
		field := s.overwrite(subresource)
		id := IDOf(field)
		result.Declared = append(result.Declared, id)
		if s.unchanged {
			continue
		}
		i, known := indexes[id]
		if !known {
			result.Overwrites = append(result.Overwrites, field)
			continue
		}
		// When the rule overwrites its own earlier value, the value to restore is still the one from before that.
		if earlier := result.Overwrites[i]; satisfies(s.previous, earlier.Set.JSON, s.schema) {
			field.Was, field.Existed = earlier.Was, earlier.Existed
		}
		result.Overwrites[i] = field
	}
	// A field that the patch has displaced stays away for as long as the patch sets something beside it.
	for _, field := range recorded {
		if field.Set.JSON == nil && field.Subresource == subresource && m.setsBeside(AsList(field.Path.JSON)) {
			result.Declared = append(result.Declared, IDOf(field))
		}
	}
	return result, nil
}

// setsBeside reports whether the partial object declares a sibling of a field.
func (m *merger) setsBeside(field fieldPath) bool {
	return slices.ContainsFunc(m.settings, func(s setting) bool {
		return len(s.path) >= len(field) && commonSteps(s.path, field) >= len(field)-1
	})
}

// overwrite converts a setting to its stored form.
func (s setting) overwrite(subresource string) marks.Overwrite {
	field := marks.Overwrite{
		Subresource: subresource,
		Path:        marks.Value{JSON: []any(s.path)},
		Was:         marks.Value{JSON: s.previous},
		Set:         marks.Value{JSON: s.declared},
	}
	if s.previous == nil {
		field.Existed = s.existed
	}
	return field
}

// Undo restores the recorded fields of an object, last first. It skips a field that someone else has changed since
// the rule set it. The top level of the result is a new map.
func Undo(current map[string]any, recorded []marks.Overwrite, schema *openapi.Schema) map[string]any {
	var value any = current
	for _, field := range slices.Backward(recorded) {
		value = undo(value, AsList(field.Path.JSON), 0, field, schema)
	}
	return CopyMap(value)
}

// undo restores one field in the value that lies depth steps along its path. A nil value is an absent one.
func undo(value any, path fieldPath, depth int, field marks.Overwrite, schema *openapi.Schema) any {
	if depth == len(path) {
		return undoLeaf(value, field, schema)
	}
	if value == nil && field.Was.JSON == nil {
		return nil
	}
	// A map or list that the patch created is removed together with its last entry.
	created := field.Was.JSON == nil && depth > field.Existed
	if name, isField := path[depth].(string); isField {
		entries := CopyMap(value)
		entries[name] = undo(entries[name], path, depth+1, field, fieldSchema(schema, name))
		if entries[name] == nil {
			delete(entries, name)
		}
		if len(entries) == 0 && (created || value == nil) {
			return nil
		}
		return entries
	}
	items := AsList(value)
	i := findItem(items, path[depth], schema)
	if i < 0 {
		return value
	}
	items[i] = undo(items[i], path, depth+1, field, schema.Items())
	items = AsList(items) // This drops the item if it has become nil.
	if len(items) == 0 && created {
		return nil
	}
	return items
}

func undoLeaf(value any, field marks.Overwrite, schema *openapi.Schema) any {
	// Every map satisfies a declared {}, but the entries that others have put in it must stay.
	entries, _ := value.(map[string]any)
	filledByOthers := isEmptyMap(field.Set.JSON) && len(entries) > 0
	isBack := field.Set.JSON == nil && value != nil
	if filledByOthers || isBack || !satisfies(value, field.Set.JSON, schema) {
		return value
	}
	return field.Was.JSON
}
