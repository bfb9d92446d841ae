package merge

import (
	"encoding/json"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/openapi"
)

// Apply predicts the result of a forced server-side apply of a manifest to an object with the given managedFields.
// It adds no defaults and runs no admission. The schema may be nil, in which case every list is atomic.
//
// Unlike apimachinery's field manager, it keeps the stored spelling of an equal quantity, and does not add a zero
// value that the server has already dropped. Both would show in a plan as changes that never happen. It also removes
// what [Ownership.DropKeysPatch] would.
func Apply(
	current, manifest map[string]any, manager string, managed []object.Ownership, schema *openapi.Schema,
) map[string]any {
	kind := KindOf(manifest)
	own := OwnershipOf(kind, managed, manager)
	if own.posted["f:type"] != nil {
		// A POST makes the engine the owner of a Secret's defaulted type, which no pass removes.
		delete(own.all, "f:type")
	}
	others := FieldSet{}
	for _, entry := range managed {
		if !isOwnEntry(kind, entry, manager) {
			others.add(ParseFieldSet(entry.Fields))
		}
	}
	return applyMap(current, manifest, own.all, others, schema)
}

// applyValue applies a declared value. own holds the applying manager's fields within it, and others everyone else's.
func applyValue(current, declared any, own, others FieldSet, schema *openapi.Schema) any {
	switch declared := declared.(type) {
	case map[string]any:
		if entries, isMap := current.(map[string]any); isMap && !schema.AtomicMap() {
			return applyMap(entries, declared, own, others, schema)
		}
	case []any:
		if current != nil && mergesItems(schema) {
			return applyList(AsList(current), declared, own, others, schema)
		}
	default:
		if sameScalar(current, declared, schema) {
			return current
		}
	}
	return declared
}

func applyMap(current, declared map[string]any, own, others FieldSet, schema *openapi.Schema) map[string]any {
	after := CopyMap(current)
	// A field that the manager owns and no longer declares is removed, except for the parts that others own too.
	for key, value := range current {
		ownNode, owned := own["f:"+key]
		if !owned || declared[key] != nil {
			continue
		}
		if othersNode, shared := others["f:"+key]; !shared {
			delete(after, key)
		} else if !ownNode.Empty() {
			after[key] = applyValue(value, emptyLike(value), ownNode, othersNode, fieldSchema(schema, key))
		}
	}
	for key, value := range declared {
		ownNode, owned := own["f:"+key]
		// For a built-in kind, the server records the owner of a zero or empty value, but does not store the value.
		omitted := owned && current[key] == nil && isZero(value)
		if value != nil && !omitted {
			after[key] = applyValue(current[key], value, ownNode, others["f:"+key], fieldSchema(schema, key))
		}
	}
	return after
}

// applyList returns the declared items in their declared order, and the items that others keep where they were.
func applyList(current, declared []any, own, others FieldSet, list *openapi.Schema) []any {
	indexes := map[string]int{}
	for i, item := range declared {
		indexes[itemKey(item, list)] = i
	}
	merged := slices.Clone(declared)
	stored := make([]bool, len(declared))
	for _, item := range current {
		key := itemKey(item, list)
		if i, isDeclared := indexes[key]; isDeclared {
			merged[i], stored[i] = applyValue(item, declared[i], own[key], others[key], list.Items()), true
		}
	}
	after, next := []any{}, 0
	for _, item := range current {
		key := itemKey(item, list)
		ownNode, owned := own[key]
		if i, isDeclared := indexes[key]; isDeclared {
			// A stored item that is in its turn brings along the new ones before it. One that is not has to wait.
			if i >= next && !slices.Contains(stored[next:i], true) {
				after, next = append(after, merged[next:i+1]...), i+1
			}
		} else if !owned || others.hasItem(key) {
			after = append(after, applyValue(item, emptyLike(item), ownNode, others[key], list.Items()))
		}
	}
	return append(after, merged[next:]...)
}

// hasItem reports whether the set has a list item itself. Owning only some of its fields does not keep an item.
func (s FieldSet) hasItem(key string) bool {
	node, found := s[key]
	_, itself := node["."]
	return itself || found && node.Empty()
}

// itemKey returns the key of a list item in a FieldSet.
func itemKey(item any, list *openapi.Schema) string {
	if step, err := itemStep(item, list); err == nil {
		return keyOfStep(step)
	}
	return keyOfStep([]any{item})
}

// keyOfStep returns the key in a FieldSet for an itemStep.
func keyOfStep(step any) string {
	prefix := "k:"
	if member, isMember := step.([]any); isMember {
		prefix, step = "v:", member[0]
	}
	text, _ := json.Marshal(step) // A decoded JSON value always encodes.
	return prefix + string(text)
}

// emptyLike returns an empty map for a map, an empty list for a list, and a scalar unchanged. Applying it to the
// value removes the manager's fields and nothing else.
func emptyLike(value any) any {
	switch value.(type) {
	case map[string]any:
		return map[string]any{}
	case []any:
		return []any{}
	}
	return value
}

func isZero(value any) bool {
	items, isList := value.([]any)
	return isList && len(items) == 0 || isEmptyMap(value) || isZeroScalar(value)
}
