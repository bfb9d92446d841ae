package pass

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/engine/marks"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// brokenWorld has one object of any name. All else that it is asked for panics.
type brokenWorld struct{ World }

func (brokenWorld) Parent(_ context.Context, ref object.Ref) (*object.Object, error) {
	return object.Decode("", ref.Kind, fmt.Appendf(nil, `{"metadata": {"name": %q, "uid": "u"}}`, ref.Name), object.Whole())
}

func (brokenWorld) Marked(context.Context, object.Ref) ([]*object.Object, []Gap) { return nil, nil }

func (brokenWorld) Event(context.Context, *object.Object, Event) error { return nil }

func TestAPanicFailsOnePass(t *testing.T) {
	set := rules.Load(rules.File{Data: []byte(`
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: r}
spec:
  watch: {apiVersion: v1, kind: Node}
  actions:
    - {when: object.metadata.name == "bad", delete: object}
`)})
	runner := New(set.Rules[0], marks.NewSigner("i", "id", []byte("key")), Options{})
	for _, name := range []string{"bad", "good", "bad"} {
		ref := object.Ref{Kind: set.Rules[0].Watch[0].Kind, Name: name}
		runner.Touch(ref)
		turn := runner.Turn(t.Context(), brokenWorld{}, ref, time.Now())
		result := turn.Results[0]
		if failed := result.Reason == Failed && strings.Contains(result.Message, "internal error") && !turn.WakeAt.IsZero(); failed != (name == "bad") {
			t.Errorf("%s: %+v", name, result)
		}
	}
}
