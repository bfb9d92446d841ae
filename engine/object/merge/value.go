package merge

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// CopyMap returns a shallow copy of a map, or an empty map for any other value.
func CopyMap(value any) map[string]any {
	entries, _ := value.(map[string]any)
	copied := make(map[string]any, len(entries)+1)
	maps.Copy(copied, entries)
	return copied
}

// AsList returns a copy of a list without its nil items. Any other value counts as a list of one.
func AsList(value any) []any {
	return slices.DeleteFunc(append([]any{}, jsonvalue.List(value)...), func(item any) bool { return item == nil })
}

// Stored returns the value of an object together with the labels, annotations and finalizers that are held
// outside its Body.
func Stored(o *object.Object) map[string]any {
	metadata := map[string]any{}
	for section, pairs := range map[string]object.Pairs{"labels": o.Labels, "annotations": o.Annotations} {
		entries := map[string]any{}
		for _, pair := range pairs {
			entries[pair.Key] = pair.Value
		}
		if len(entries) > 0 {
			metadata[section] = entries
		}
	}
	for _, name := range o.Finalizers {
		metadata["finalizers"] = append(AsList(metadata["finalizers"]), name)
	}
	return Patch(o.Value(), map[string]any{"metadata": metadata})
}

// KindOf reads the apiVersion and kind of a manifest or an owner reference.
func KindOf(value any) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.TextAt(value, "apiVersion"), object.TextAt(value, "kind"))
}

// ScalarAt returns the text of the string, number or boolean at a path, or "" if there is none.
func ScalarAt(value any, path ...string) string {
	text, _ := jsonvalue.Text(fields.Path(path).Get(value))
	return text
}

func isEmptyMap(value any) bool {
	entries, isMap := value.(map[string]any)
	return isMap && len(entries) == 0
}

// isZeroScalar reports whether a value is one that omitempty drops from a built-in kind.
func isZeroScalar(value any) bool { return value == false || value == "" || value == int64(0) }

// satisfies reports whether a stored value is what the API server would make of a declared one. The server may add
// defaults, normalize quantities and omit zero values.
func satisfies(stored, declared any, schema *openapi.Schema) bool {
	switch declared := declared.(type) {
	case map[string]any:
		entries, _ := stored.(map[string]any)
		for key, entry := range declared {
			if !satisfies(entries[key], entry, fieldSchema(schema, key)) {
				return false
			}
		}
		return entries != nil || stored == nil
	case []any:
		items, _ := stored.([]any)
		return slices.EqualFunc(items, declared, func(item, want any) bool { return satisfies(item, want, schema.Items()) })
	}
	return declared == nil || sameScalar(stored, declared, schema) || stored == nil && isZeroScalar(declared)
}

// sameScalar compares two scalars. Quantities are compared by amount, so 0.5 equals "500m".
func sameScalar(a, b any, schema *openapi.Schema) bool {
	if equal := jsonvalue.Equal(a, b); equal || !schema.IsQuantity() {
		return equal
	}
	first, firstErr := resource.ParseQuantity(ScalarAt(a))
	second, secondErr := resource.ParseQuantity(ScalarAt(b))
	return firstErr == nil && secondErr == nil && first.Cmp(second) == 0
}
