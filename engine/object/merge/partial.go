package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// Partial merges a partial object into a whole one, as the patch verb does. It only sets fields: a nil sets nothing,
// list items merge by the keys in the schema, and dropping an item from an atomic list is an error.
func Partial(current, partial map[string]any, schema *openapi.Schema) (map[string]any, error) {
	return new(merger).mergeObject(current, partial, schema)
}

// fieldPath leads to a part of an object. Each step is a field's name, the merge keys of a list item as a map, or a
// member of a set wrapped in a list of one. It is stored as marks.Overwrite.Path.
type fieldPath []any

func (p fieldPath) child(step any) fieldPath { return append(slices.Clip(p), step) }

// names returns the field names, and leaves out the list items.
func (p fieldPath) names() (names fields.Path) {
	for _, step := range p {
		if name, ok := step.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

// String joins the field names with dots.
func (p fieldPath) String() string { return strings.Join(p.names(), ".") }

// setting is one leaf field or list item that a partial object declares.
type setting struct {
	path fieldPath
	// previous is the value in the object, or nil if it is absent. declared is the value in the partial object,
	// or nil for a removal.
	previous, declared any
	// existed counts the leading steps of path that are in the object. It matters only if previous is nil.
	existed int
	schema  *openapi.Schema
	// unchanged is true if the object needs no write for this setting.
	unchanged bool
}

// merger holds the state of one merge of a partial object.
type merger struct {
	// settings lists what the partial object declares. A list item comes before its fields.
	settings []setting
	// original, if set, returns what an atomic list held before the rule's own earlier patches. The rule may drop
	// the items that it added itself.
	original func(path fieldPath, current any) any
}

func (m *merger) mergeObject(current, partial map[string]any, schema *openapi.Schema) (map[string]any, error) {
	merged, err := m.merge(nil, 0, current, partial, schema)
	object, _ := merged.(map[string]any)
	return object, err
}

// merge returns the merged value at a path. existed counts the leading steps of the path that are in the object.
func (m *merger) merge(path fieldPath, existed int, current, partial any, schema *openapi.Schema) (any, error) {
	if current != nil {
		existed = len(path)
	}
	var keepCurrent bool
	switch partial := partial.(type) {
	case nil:
		return current, nil
	case removal:
		m.settings = append(m.settings, setting{path: path, previous: current, schema: schema, unchanged: current == nil})
		return nil, nil
	case map[string]any:
		if len(partial) > 0 {
			return m.mergeMap(path, existed, current, partial, schema)
		}
		keepCurrent = current != nil
	case []any:
		if mergesItems(schema) {
			return m.mergeList(path, existed, current, partial, schema)
		}
		keepCurrent = satisfies(current, partial, schema)
		if !keepCurrent && m.dropsItems(path, current, partial, schema) {
			return nil, fmt.Errorf("%s is an atomic list, and the patch would drop items from it; "+
				"use jsonPatch to change single items", path)
		}
	default:
		keepCurrent = sameScalar(current, partial, schema)
	}
	merged := partial
	if keepCurrent {
		merged = current
	}
	m.settings = append(m.settings, setting{
		path: path, previous: current, declared: partial, existed: existed, schema: schema,
		unchanged: current != nil && jsonvalue.Equal(merged, current),
	})
	return merged, nil
}

func (m *merger) mergeMap(
	path fieldPath, existed int, current any, partial map[string]any, schema *openapi.Schema,
) (any, error) {
	merged := CopyMap(current)
	for _, key := range slices.Sorted(maps.Keys(partial)) {
		field := fieldSchema(schema, key)
		value, err := m.merge(path.child(key), existed, merged[key], partial[key], field)
		if err != nil {
			return nil, err
		}
		// A map that ends up empty is not created, because the server would not store it. The exception is a struct
		// that is declared as {}, such as emptyDir, which is a value in itself.
		if isEmptyMap(value) && schema != nil {
			declared, _ := partial[key].(map[string]any)
			if len(declared) > 0 || len(field.Names()) == 0 {
				continue
			}
		}
		if value != nil {
			merged[key] = value
		} else if partial[key] != nil {
			delete(merged, key)
		}
	}
	return merged, nil
}

func (m *merger) mergeList(path fieldPath, existed int, current any, partial []any, list *openapi.Schema) (any, error) {
	merged := AsList(current)
	for _, item := range partial {
		step, err := itemStep(item, list)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		at := path.child(step)
		i := findItem(merged, step, list)
		if i < 0 {
			m.settings = append(m.settings, setting{path: at, declared: item, existed: existed, schema: list.Items()})
			merged = append(merged, item)
			continue
		}
		m.settings = append(m.settings, setting{path: at, unchanged: true})
		if list.ListType() == openapi.ListMap {
			if merged[i], err = m.merge(at, existed, merged[i], item, list.Items()); err != nil {
				return nil, err
			}
		}
	}
	if len(merged) == 0 {
		return current, nil
	}
	return merged, nil
}

// dropsItems reports whether replacing an atomic list would lose an item that the rule did not add.
func (m *merger) dropsItems(path fieldPath, current any, partial []any, list *openapi.Schema) bool {
	if m.original != nil {
		current = m.original(path, current)
	}
	return slices.ContainsFunc(AsList(current), func(item any) bool {
		return !slices.ContainsFunc(partial, func(declared any) bool { return satisfies(declared, item, list.Items()) })
	})
}
