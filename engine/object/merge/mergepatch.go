package merge

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"windvane.dev/windvane/rules/jsonvalue"
)

// Patch returns the result of a JSON merge patch (RFC 7386). A value that is not a map counts as an empty one.
func Patch(value any, patch map[string]any) map[string]any {
	merged := CopyMap(value)
	for key, change := range patch {
		switch change := change.(type) {
		case nil:
			delete(merged, key)
		case map[string]any:
			merged[key] = Patch(merged[key], change)
		default:
			merged[key] = change
		}
	}
	return merged
}

// Diff returns the JSON merge patch that turns one map into another. It is empty if they are equal.
func Diff(before, after map[string]any) map[string]any {
	patch := map[string]any{}
	for key, old := range before {
		if after[key] == nil && old != nil {
			patch[key] = nil
		}
	}
	for key, value := range after {
		old, wasMap := before[key].(map[string]any)
		if entries, isMap := value.(map[string]any); isMap && wasMap {
			if nested := Diff(old, entries); len(nested) > 0 {
				patch[key] = nested
			}
		} else if value != nil && !jsonvalue.Equal(before[key], value) {
			patch[key] = value
		}
	}
	return patch
}

// ObjectDiff is Diff for two states of an object. For a built-in kind, the patch is also empty if the API server
// would store both states alike, as it does when one has false in an omitempty field and the other lacks the field.
func ObjectDiff(kind schema.GroupVersionKind, before, after map[string]any) map[string]any {
	patch := Diff(before, after)
	if len(patch) == 0 || !scheme.Scheme.Recognizes(kind) {
		return patch
	}
	storedBefore, storedAfter := roundTrip(kind, before), roundTrip(kind, after)
	if storedBefore != nil && storedAfter != nil && len(Diff(storedBefore, storedAfter)) == 0 {
		return map[string]any{}
	}
	return patch
}

// roundTrip converts an object to its Go type and back, as the API server does. It returns nil if the object has a
// field that the type lacks, which happens when the server is newer than this binary.
func roundTrip(kind schema.GroupVersionKind, value map[string]any) map[string]any {
	typed, err := scheme.Scheme.New(kind)
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(value, typed, true) != nil {
		return nil
	}
	stored, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return stored
}
