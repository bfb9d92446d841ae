package pass

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/engine/object"
)

// brokenWorld has one object of any name. All else that it is asked for panics.
type brokenWorld struct{ World }

func (brokenWorld) Parent(_ context.Context, ref object.Ref) (*object.Object, error) {
	return object.Decode("", ref.Kind, fmt.Appendf(nil, `{"metadata": {"name": %q, "uid": "u"}}`, ref.Name), object.Whole())
}

func (brokenWorld) Marked(context.Context, object.Ref) ([]*object.Object, []UnsyncedScope) {
	return nil, nil
}

func (brokenWorld) Event(context.Context, *object.Object, Event) error { return nil }

func TestAPanicFailsOnePass(t *testing.T) {
	runner := runnerOf(t, `watch: {apiVersion: v1, kind: Node}, actions: [{when: object.metadata.name == "bad", delete: object}]`)
	for _, name := range []string{"bad", "good", "bad"} {
		ref := object.Ref{Kind: runner.rule.Watch[0].Kind, Name: name}
		runner.RequestPass(ref)
		turn := runner.Process(t.Context(), brokenWorld{}, ref, time.Now())
		result := turn.Results[0]
		if failed := result.Reason == Failed && strings.Contains(result.Message, "internal error") && !turn.WakeAt.IsZero(); failed != (name == "bad") {
			t.Errorf("%s: %+v", name, result)
		}
	}
}
