package merge

import (
	"maps"
	"slices"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// comparison is a part of a manifest that a manager owns as a whole, together with the object's value for it.
type comparison struct {
	path             fieldPath
	stored, declared any
	schema           *openapi.Schema
	// isItem is true for the presence of a list item whose fields are compared one by one.
	isItem bool
}

// compareDeclared visits each leaf field and each list item that is declared at a path.
func compareDeclared(path fieldPath, stored, declared any, schema *openapi.Schema, visit func(comparison)) {
	entries, _ := declared.(map[string]any)
	items, isList := declared.([]any)
	switch {
	case declared == nil:
	case len(entries) > 0 && !schema.AtomicMap():
		storedEntries, _ := stored.(map[string]any)
		for _, key := range jsonvalue.SortedKeys(entries) {
			compareDeclared(path.child(key), storedEntries[key], entries[key], fieldSchema(schema, key), visit)
		}
	case isList && mergesItems(schema):
		for _, item := range items {
			step, err := itemStep(item, schema)
			if err != nil {
				continue
			}
			storedItem := itemAt(stored, step, schema)
			if _, hasFields := item.(map[string]any); hasFields && !schema.Items().AtomicMap() {
				visit(comparison{path: path.child(step), stored: storedItem, declared: item, isItem: true})
			}
			compareDeclared(path.child(step), storedItem, item, schema.Items(), visit)
		}
	default:
		visit(comparison{path: path, stored: stored, declared: declared, schema: schema})
	}
}

// itemAt returns the item of a list that an itemStep identifies, or nil.
func itemAt(list, step any, schema *openapi.Schema) any {
	items, _ := list.([]any)
	if i := findItem(items, step, schema); i >= 0 {
		return items[i]
	}
	return nil
}

// withoutIdentity returns a manifest without the fields that identify the object, which no manager owns.
func withoutIdentity(manifest map[string]any) map[string]any {
	declared := maps.Clone(manifest)
	delete(declared, "apiVersion")
	delete(declared, "kind")
	metadata := CopyMap(manifest["metadata"])
	delete(metadata, "name")
	delete(metadata, "namespace")
	declared["metadata"] = metadata
	if len(metadata) == 0 {
		delete(declared, "metadata")
	}
	return declared
}

// Differing returns the paths, without list items, at which an object lacks what a manifest or a patch declares.
func Differing(stored, declared map[string]any, schema *openapi.Schema) (paths []fields.Path) {
	compareDeclared(nil, stored, withoutIdentity(declared), schema, func(field comparison) {
		differs := field.isItem && field.stored == nil ||
			!field.isItem && !satisfies(field.stored, field.declared, field.schema)
		names := field.path.names()
		if differs && !slices.ContainsFunc(paths, func(known fields.Path) bool { return hasPrefix(names, known) }) {
			paths = append(paths, names)
		}
	})
	return paths
}
