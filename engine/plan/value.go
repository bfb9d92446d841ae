package plan

import (
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// mergePatch gives the result of a JSON merge patch. It shares subtrees with both, and changes neither.
func mergePatch(value any, patch map[string]any) map[string]any {
	entries, _ := value.(map[string]any)
	merged := make(map[string]any, len(entries)+len(patch))
	maps.Copy(merged, entries)
	for key, change := range patch {
		switch change := change.(type) {
		case nil:
			delete(merged, key)
		case map[string]any:
			merged[key] = mergePatch(merged[key], change)
		default:
			merged[key] = change
		}
	}
	return merged
}

// reshaped reports whether two states of an object differ outside metadata and status.
func reshaped(was, is map[string]any) bool {
	was, is = maps.Clone(was), maps.Clone(is)
	for _, key := range [...]string{"metadata", "status"} {
		delete(was, key)
		delete(is, key)
	}
	return !jsonvalue.Equal(was, is)
}

func encode(value any) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

func decode(ref object.Ref, value map[string]any, reads *fields.Set) (*object.Object, error) {
	data, err := encode(value)
	if err != nil {
		return nil, err
	}
	return object.Decode(ref.Cluster, ref.Kind, data, object.Projection{Fields: reads})
}

// stored gives the value of an object with the labels, annotations and finalizers that its Body may lack.
func stored(o *object.Object) map[string]any {
	value := o.Value()
	metadata := maps.Clone(value["metadata"].(map[string]any))
	for section, pairs := range map[string]object.Pairs{"labels": o.Labels, "annotations": o.Annotations} {
		entries := map[string]any{}
		for _, pair := range pairs {
			entries[pair.Key] = pair.Value
		}
		if len(entries) > 0 {
			metadata[section] = mergePatch(metadata[section], entries)
		}
	}
	if len(o.Finalizers) > 0 {
		finalizers := make([]any, len(o.Finalizers))
		for i, name := range o.Finalizers {
			finalizers[i] = name
		}
		metadata["finalizers"] = finalizers
	}
	value["metadata"] = metadata
	return value
}
