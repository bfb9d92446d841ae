package impact

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

// laggingReader serves one ConfigMap. Its caches hold an older state than Get returns.
type laggingReader struct {
	world.Reader
	cached, stored *object.Object
}

func (r laggingReader) Parent(context.Context, object.Ref) (*object.Object, error) {
	return r.cached, nil
}

func (r laggingReader) Find(context.Context, *rules.Lookup, object.Query) ([]*object.Object, error) {
	return []*object.Object{r.cached}, nil
}

func (r laggingReader) Marked(context.Context, object.Ref) ([]*object.Object, []world.UnsyncedScope) {
	return []*object.Object{r.cached}, nil
}

func (r laggingReader) Get(context.Context, object.Ref, world.Identity, string) (*object.Object, error) {
	return r.stored, nil
}

func (laggingReader) Schema(context.Context, string, schema.GroupVersionKind) (*openapi.Schema, error) {
	return nil, nil
}

// newTestRecorder returns a recorder over a ConfigMap that the manager "m" has created by POST, and its cached state.
func newTestRecorder(t *testing.T) (*Recorder, *object.Object) {
	t.Helper()
	const text = `{"metadata":{"name":"a","uid":"u","resourceVersion":"2"},"data":{"kept":"1","dropped":"2"}}`
	kind := schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	stored, err := object.Decode("", kind, []byte(text), object.Whole())
	if err != nil {
		t.Fatal(err)
	}
	stored.Managed = []object.Ownership{{Manager: "m", Fields: `{"f:data":{"f:kept":{},"f:dropped":{}}}`}}
	cached := *stored
	cached.ResourceVersion = "1"
	fetch := func(context.Context, world.Apply, *object.Object) (*object.Object, error) { return stored, nil }
	return NewRecorder(laggingReader{cached: &cached, stored: stored}, fetch, time.Time{}), &cached
}

func TestGetKeepsTheResourceVersionThatThePassSaw(t *testing.T) {
	ctx := t.Context()
	for name, c := range map[string]struct {
		read func(*Recorder)
		want string
	}{
		"nothing": {read: func(*Recorder) {}, want: "2"},
		"Parent":  {read: func(r *Recorder) { _, _ = r.Parent(ctx, object.Ref{}) }, want: "1"},
		"Find":    {read: func(r *Recorder) { _, _ = r.Find(ctx, nil, object.Query{}) }, want: "1"},
		"Marked":  {read: func(r *Recorder) { r.Marked(ctx, object.Ref{}) }, want: "1"},
	} {
		recorder, cached := newTestRecorder(t)
		c.read(recorder)
		if got, err := recorder.Get(ctx, cached.Ref, world.AsRule, ""); err != nil || got.ResourceVersion != c.want {
			t.Errorf("after %s, Get returns %+v, %v", name, got, err)
		}
	}
}

func TestEachWriteHasANewResourceVersion(t *testing.T) {
	recorder, target := newTestRecorder(t)
	for range 2 {
		after, err := recorder.Patch(t.Context(), world.Patch{Target: target, Manager: "m"})
		if err != nil || after.ResourceVersion == target.ResourceVersion {
			t.Fatalf("Patch returns %+v, %v", after, err)
		}
		got, err := recorder.Get(t.Context(), target.Ref, world.AsRule, "")
		if err != nil || got.ResourceVersion != after.ResourceVersion {
			t.Fatalf("Get returns %+v, %v", got, err)
		}
		target = after
	}
}

func TestAnApplyAbsorbsThePatchThatDropsKeys(t *testing.T) {
	recorder, cached := newTestRecorder(t)
	body := map[string]any{"data": map[string]any{"dropped": nil}}
	patched, err := recorder.Patch(t.Context(), world.Patch{Target: cached, Manager: "m", Body: body})
	if err != nil {
		t.Fatal(err)
	}
	manifest := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"kept": "3"}}
	applied, err := recorder.Apply(t.Context(), world.Apply{Ref: cached.Ref, UID: "u", Manager: "m", Manifest: manifest})
	if err != nil {
		t.Fatal(err)
	}
	if recorder.WriteOf(patched) != nil {
		t.Error("the patch is still a write of its own")
	}
	write := recorder.WriteOf(applied)
	want := []any{map[string]any{"kept": "1", "dropped": "2"}, map[string]any{"kept": "3"}}
	if diff := cmp.Diff(want, []any{write.Before["data"], write.After["data"]}); diff != "" {
		t.Error(diff)
	}
}

func TestSendSendsNothing(t *testing.T) {
	recorder, _ := newTestRecorder(t)
	if _, err := recorder.Send(t.Context(), world.Request{}); !errors.Is(err, world.ErrNotSent) {
		t.Error(err)
	}
}
