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

// findItem returns the index of the item that an itemStep identifies, or -1. Some lists may hold several items with the
// same keys, such as env. It is the last of those that counts.
func findItem(items []any, step any, list *openapi.Schema) int {
	for i, item := range slices.Backward(items) {
		if isItem(item, step, list) {
			return i
		}
	}
	return -1
}

func isItem(item, step any, list *openapi.Schema) bool {
	keys, keyed := step.(map[string]any)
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
}
