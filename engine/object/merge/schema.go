package merge

import (
	"fmt"
	"slices"

	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// LazySchema returns a schema on demand, or nil if there is none. Getting a schema may cost a request, and few
// manifests need one. It may be called many times.
type LazySchema = func() *openapi.Schema

// fieldSchema returns the schema of a field, or nil if that is unknown.
func fieldSchema(parent *openapi.Schema, name string) *openapi.Schema {
	field, _ := parent.Field(name)
	return field
}

// mergesItems reports whether x-kubernetes-list-type is map or set. Any other list is atomic: it is replaced whole.
func mergesItems(list *openapi.Schema) bool {
	listType := list.ListType()
	return listType == openapi.ListMap || listType == openapi.ListSet
}

// itemStep returns the fieldPath step that identifies an item of a list whose items merge.
func itemStep(item any, list *openapi.Schema) (any, error) {
	if list.ListType() == openapi.ListSet {
		return []any{item}, nil
	}
	declared, _ := item.(map[string]any)
	keys := map[string]any{}
	for _, key := range list.ListKeys() {
		value := declared[key]
		if value == nil {
			value = list.KeyDefault(key)
			// The schemas of built-in kinds list a zero value as the default of a required field.
			if value == nil || value == "" || value == int64(0) {
				return nil, fmt.Errorf("an item lacks %s, by which this list merges", key)
			}
		}
		keys[key] = value
	}
	return keys, nil
}

// findItem returns the index of the item that an itemStep identifies, or -1.
func findItem(items []any, step any, list *openapi.Schema) int {
	keys, keyed := step.(map[string]any)
	return slices.IndexFunc(items, func(item any) bool {
		if !keyed {
			return jsonvalue.Equal([]any{item}, step)
		}
		entries, _ := item.(map[string]any)
		for key, want := range keys {
			value := entries[key]
			if value == nil && want != nil {
				value = list.KeyDefault(key)
			}
			if !jsonvalue.Equal(value, want) {
				return false
			}
		}
		return true
	})
}
