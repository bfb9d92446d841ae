package impact

import (
	"context"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// The engine applies a manifest only if its digest differs from that in the child's mark, or the child has drifted.
// A pass without the key applies every manifest, so the recorder tells from the child itself whether the engine would.

func markOf(value map[string]any) string {
	return object.TextAt(value, "metadata", "annotations", marks.ChildAnnotation)
}

func withMark(value map[string]any, mark string) map[string]any {
	annotations := map[string]any{marks.ChildAnnotation: mark}
	return merge.Patch(value, map[string]any{"metadata": map[string]any{"annotations": annotations}})
}

// keepStoredMark takes the change of the mark out of an update, if only the digest of the manifest differs. It reports
// whether it did.
func keepStoredMark(w *Write) bool {
	if !marks.SameButForManifest(markOf(w.Before), markOf(w.After)) {
		return false
	}
	w.After = withMark(w.After, markOf(w.Before))
	return true
}

// applyWithoutKey records an update that the engine makes only if the manifest has changed.
func (r *Recorder) applyWithoutKey(
	ctx context.Context, w *Write, request world.Apply, schema *openapi.Schema,
) (*object.Object, error) {
	if !jsonvalue.Equal(w.Before, w.After) {
		if err := r.tryUpdate(ctx, w, request.Manager); err != nil {
			return nil, err
		}
	}
	if jsonvalue.Equal(w.Before, w.After) {
		// A pass takes an unchanged resourceVersion to mean that the write had no effect.
		unchanged := *w.Old
		r.mu.Lock()
		defer r.mu.Unlock()
		unchanged.ResourceVersion = r.pinVersion(w.Old)
		return &unchanged, nil
	}
	askedServer := r.Server != nil && !w.Untried
	w.Undecided = !askedServer && mayOnlyDropDefaults(w, withMark(request.Manifest, markOf(w.Before)), schema)
	return r.update(w, fields.All())
}

// mayOnlyDropDefaults reports whether all that an apply changes is to remove fields inside atomic lists and maps.
// The engine owns those as a whole, so nothing records whether it or the API server has set such a field.
func mayOnlyDropDefaults(w *Write, manifest map[string]any, schema *openapi.Schema) bool {
	if len(merge.Differing(w.Before, manifest, schema)) > 0 {
		return false
	}
	withNothingDropped := merge.Apply(w.Before, manifest, "", nil, schema)
	return len(merge.Differing(w.After, withNothingDropped, schema)) == 0
}
