package plan

import (
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// applied predicts an object after a new version of its manifest is applied. The manifest takes the place of the
// last one, whichever tool applied that: what it no longer sets goes, and what others have set stays.
func applied(stored *object.Object, manifest map[string]any, schema *openapi.Schema) map[string]any {
	// No field manager can have this name, as it is not printable.
	const manager = "\x00"
	managed := slices.Clone(stored.Managed)
	if i := lastApply(managed, manifest); i >= 0 {
		// Client-side apply, Helm and Argo CD are recorded as updates, and remove what they drop all the same.
		managed[i].Manager, managed[i].Applied = manager, true
	}
	return merge.Apply(merge.Stored(stored), manifest, manager, managed, schema)
}

// lastApply returns the index of the entry, other than the engine's, that has most of what a manifest sets, or -1.
func lastApply(managed []object.Ownership, manifest map[string]any) int {
	index, most := -1, -1
	for i, entry := range managed {
		isEngine := strings.HasPrefix(entry.Manager, "windvane/") || strings.HasPrefix(entry.Manager, "windvane:")
		if isEngine || entry.Subresource() != "" {
			continue
		}
		if count := countOwned(merge.ParseFieldSet(entry.Fields), manifest); count > most {
			index, most = i, count
		}
	}
	return index
}

// countOwned counts the fields of a manifest that are in a set. It leaves out metadata, which every manifest has.
func countOwned(set merge.FieldSet, manifest map[string]any) (count int) {
	for key, value := range manifest {
		if node, owned := set["f:"+key]; owned {
			entries, _ := value.(map[string]any)
			count += countOwned(node, entries)
			if key != "metadata" {
				count++
			}
		}
	}
	return count
}

// unknownField returns the path of the first field of a value that its schema does not have, or nil.
func unknownField(value any, schema *openapi.Schema) []string {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if path := unknownField(item, schema.Items()); path != nil {
				return append([]string{strconv.Itoa(i)}, path...)
			}
		}
	case map[string]any:
		for _, name := range jsonvalue.SortedKeys(value) {
			field, allowed := schema.Field(name)
			if !allowed {
				return []string{name}
			}
			if path := unknownField(value[name], field); path != nil {
				return append([]string{name}, path...)
			}
		}
	}
	return nil
}
