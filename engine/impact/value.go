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
