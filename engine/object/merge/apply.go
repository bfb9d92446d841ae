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

// applyList returns the declared items in their declared order, followed by the items that others keep.
func applyList(current, declared []any, own, others FieldSet, list *openapi.Schema) []any {
	indexes := map[string]int{}
	for i, item := range declared {
		indexes[itemKey(item, list)] = i
	}
	after := slices.Clone(declared)
	for _, item := range current {
		key := itemKey(item, list)
		ownNode, owned := own[key]
		othersNode, shared := others[key]
		if i, isDeclared := indexes[key]; isDeclared {
			after[i] = applyValue(item, declared[i], ownNode, othersNode, list.Items())
		} else if shared || !owned {
			after = append(after, applyValue(item, emptyLike(item), ownNode, othersNode, list.Items()))
		}
	}
	return after
}

// itemKey returns the key of a list item in a FieldSet.
func itemKey(item any, list *openapi.Schema) string {
	prefix, identity := "v:", item
	if keys, err := itemStep(item, list); err == nil && list.ListType() == openapi.ListMap {
		prefix, identity = "k:", keys
	}
	text, _ := json.Marshal(identity) // A decoded JSON value always encodes.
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
