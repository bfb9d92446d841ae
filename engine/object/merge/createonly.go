package merge

import (
	"strings"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// Omit returns a manifest without the fields at some paths, which pass through lists. A map that this leaves empty is
// omitted too.
func Omit(manifest map[string]any, paths []fields.Path) map[string]any {
	for _, path := range paths {
		manifest = omit(manifest, path).(map[string]any)
	}
	return manifest
}

func omit(value any, path fields.Path) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = omit(item, path)
		}
		return items
	case map[string]any:
		entry := value[path[0]]
		if entry == nil || isEmptyMap(entry) && len(path) > 1 {
			return value
		}
		entries := CopyMap(value)
		if len(path) > 1 {
			entries[path[0]] = omit(entry, path[1:])
		}
		if len(path) == 1 || isEmptyMap(entries[path[0]]) {
			delete(entries, path[0])
		}
		return entries
	}
	return value
}

// Has reports whether the manager owns a field at or below a path, which passes through lists.
func (o Ownership) Has(path fields.Path) bool { return o.all.Has(path) }

// HasContent reports whether the manager owns anything outside metadata.
func (o Ownership) HasContent() bool {
	_, hasMetadata := o.all["f:metadata"]
	return len(o.all) > 1 || len(o.all) == 1 && !hasMetadata
}

// Has reports whether the set has a field at or below a path, which passes through lists.
func (s FieldSet) Has(path fields.Path) bool {
	if node, owned := s["f:"+path[0]]; owned {
		return len(path) == 1 || node.Has(path[1:])
	}
	for key, node := range s {
		if strings.HasPrefix(key, "k:") && node.Has(path) {
			return true
		}
	}
	return false
}

// CanOmit reports whether an apply may simply omit the fields at a path. It may not where they are inside an atomic
// list or map, which the apply replaces whole, or inside a list item that may be new. Use [WithStored] then.
func (o Ownership) CanOmit(manifest map[string]any, path fields.Path, schema *openapi.Schema) bool {
	can := true
	eachHolder(nil, manifest, path, schema, func(holder fieldPath, atomic bool) {
		can = can && !atomic && o.all.hasItemsOf(holder)
	})
	return can
}

// hasItemsOf reports whether the set has every list item on a path.
func (s FieldSet) hasItemsOf(path fieldPath) bool {
	for _, step := range path {
		if name, isField := step.(string); isField {
			s = s["f:"+name]
		} else if s = s[keyOfStep(step)]; s == nil {
			return false
		}
	}
	return true
}

// eachHolder visits the maps on a path that are list items or atomic. It does not descend into what is atomic.
func eachHolder(at fieldPath, value any, path fields.Path, schema *openapi.Schema, visit func(fieldPath, bool)) {
	switch value := value.(type) {
	case []any:
		if !mergesItems(schema) {
			visit(at, true)
		}
		for _, item := range membersOf(at, value, schema) {
			visit(item.path, false)
			eachHolder(item.path, item.value, path, item.schema, visit)
		}
	case map[string]any:
		if schema.AtomicMap() {
			visit(at, true)
		} else if len(path) > 1 {
			eachHolder(at.child(path[0]), value[path[0]], path[1:], fieldSchema(schema, path[0]), visit)
		}
	}
}

// WithStored returns a manifest whose fields at a path an apply leaves as they are stored. It omits them, except that
// inside what is atomic it repeats the stored values. A list item that is not stored yet keeps the manifest's.
func WithStored(manifest, stored map[string]any, path fields.Path, schema *openapi.Schema) map[string]any {
	return withStored(manifest, stored, path, schema, false).(map[string]any)
}

func withStored(value, stored any, path fields.Path, schema *openapi.Schema, atomic bool) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = item
			if storedItem := counterpart(AsList(stored), item, i, schema); storedItem != nil {
				items[i] = withStored(item, storedItem, path, schema.Items(), atomic || !mergesItems(schema))
			}
		}
		return items
	case map[string]any:
		key, entries := path[0], CopyMap(value)
		atomic = atomic || schema.AtomicMap()
		switch storedEntry := memberAt(stored, key, schema); {
		case len(path) > 1:
			entries[key] = withStored(value[key], storedEntry, path[1:], fieldSchema(schema, key), atomic)
		case atomic:
			entries[key] = storedEntry
		default:
			entries[key] = nil
		}
		if entries[key] == nil {
			delete(entries, key)
		}
		return entries
	}
	return value
}

// counterpart returns the stored item that an item of a manifest stands for, or nil. In an atomic list, that is the
// one with the same name or, if items have none, with the same index.
func counterpart(stored []any, item any, index int, list *openapi.Schema) any {
	switch {
	case mergesItems(list):
		step, _ := itemStep(item, list)
		return itemAt(stored, step, list)
	case ScalarAt(item, "name") != "":
		index = indexOfName(stored, item)
	}
	if index < 0 || index >= len(stored) {
		return nil
	}
	return stored[index]
}
