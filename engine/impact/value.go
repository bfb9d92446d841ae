package impact

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// changesSpec reports whether a write is an update that changes anything outside metadata and status.
func (w *Write) changesSpec() bool {
	strip := map[string]any{"metadata": nil, "status": nil}
	return w.Before != nil && !jsonvalue.Equal(merge.Patch(w.Before, strip), merge.Patch(w.After, strip))
}

func encode(value map[string]any) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// decode turns a value into an object that is projected to some fields, as a real response would be.
func decode(ref object.Ref, value map[string]any, reads *fields.Set) (*object.Object, error) {
	data, err := encode(value)
	if err != nil {
		return nil, err
	}
	return object.Decode(ref.Cluster, ref.Kind, data, object.Projection{Fields: reads})
}

// storedValue returns the value of an object together with the labels, annotations and finalizers that are held
// outside its Body.
func storedValue(o *object.Object) map[string]any {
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
		metadata["finalizers"] = append(merge.AsList(metadata["finalizers"]), name)
	}
	return merge.Patch(o.Value(), map[string]any{"metadata": metadata})
}
