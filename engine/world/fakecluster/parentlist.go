package fakecluster

import (
	"context"

	"windvane.dev/windvane/engine/object"
)

func (w *ruleWorld) Parents(context.Context) (refs []object.Ref, _ error) {
	server := w.engine.Server("")
	for _, r := range server.everything() {
		ref := w.runner.Key(r.Ref)
		if w.runner.Watches(ref) && w.runner.Source(w.view(r, ref.Kind, w.parents), server.namespaceLabels) != nil {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}
