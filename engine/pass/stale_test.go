package pass

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

var configMaps = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}

func runnerOf(t *testing.T, spec string) *Runner {
	t.Helper()
	set := rules.Load(rules.File{Data: []byte("{apiVersion: windvane.dev/v1alpha1, kind: Rule, metadata: {name: r}, spec: {" + spec + "}}")})
	if len(set.Rules) != 1 {
		t.Fatal(set.Errors())
	}
	return New(set.Rules[0], marks.NewSigner("i", "id", []byte("key")), Options{})
}

func decoded(t *testing.T, kind schema.GroupVersionKind, format string, args ...any) *object.Object {
	t.Helper()
	o, err := object.Decode("", kind, fmt.Appendf(nil, format, args...), object.Whole())
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// partialWorld shows some marked objects, and fails its first read of a namespace.
type partialWorld struct {
	World
	marked []*object.Object
	failed bool
}

func (w *partialWorld) Marked(context.Context, object.Ref) ([]*object.Object, []UnsyncedScope) {
	return w.marked, nil
}

func (w *partialWorld) Namespace(context.Context, string) (*object.Object, error) {
	if w.failed {
		return &object.Object{}, nil
	}
	w.failed = true
	return nil, errors.New("unreachable")
}

func TestAnUnknownNamespaceLeavesTheMatchOpen(t *testing.T) {
	r := runnerOf(t, "watch: [{apiVersion: v1, kind: ConfigMap, namespaceSelector: a}, {apiVersion: v1, kind: ConfigMap, namespaceSelector: b}]")
	o := decoded(t, configMaps, `{"metadata": {"name": "a", "namespace": "n"}}`)
	if source, err := r.newPass(t.Context(), &partialWorld{}, o.Ref, time.Time{}, &memory{}).source(o); err == nil {
		t.Errorf("got %v, and no error", source)
	}
}

// The watch of a kind's earlier version may still show the child that a new key replaced.
func TestAChildIsJudgedByItsOwnMark(t *testing.T) {
	r := runnerOf(t, "watch: {apiVersion: v1, kind: ConfigMap}")
	parent, world := decoded(t, configMaps, `{"metadata": {"name": "a", "uid": "u"}}`), &partialWorld{}
	for _, version := range []string{"v1", "v2"} {
		ref := object.Ref{Kind: schema.GroupVersionKind{Group: "g", Version: version, Kind: "K"}, Name: "c"}
		sealed, err := r.signer.SealChild(ref, marks.Child{Claim: r.signer.Claim("r", parent), Key: version})
		if err != nil {
			t.Fatal(err)
		}
		world.marked = append(world.marked, decoded(t, ref.Kind, `{"metadata": {"name": "c", "annotations": {%q: %q}}}`, marks.ChildAnnotation, sealed))
	}
	for _, o := range world.marked {
		if c := r.newPass(t.Context(), world, parent.Ref, time.Time{}, &memory{}).stock().entry(o.Ref); c.Object != o || c.mark.Key != o.Kind.Version {
			t.Errorf("the child in %s has the key %s", c.Kind.Version, c.mark.Key)
		}
	}
}

// During a reload, each of two revisions hears of the same events at the pace of its own watch.
func TestEventsHeardTwiceRunTheirHooksOnce(t *testing.T) {
	r := runnerOf(t, "watch: {apiVersion: v1, kind: ConfigMap}, hooks: {modified: [{log: changed}]}")
	state := func(n int) *object.Object {
		return decoded(t, configMaps, `{"metadata": {"name": "a", "uid": "u", "resourceVersion": "%d"}, "data": {"n": "%[1]d"}}`, n)
	}
	for _, n := range []int{2, 3, 2, 3} {
		r.OnParent(Event_{Old: state(n - 1), New: state(n)}, time.Time{})
	}
	if r.book.backlog != 2 {
		t.Errorf("%d hooks wait", r.book.backlog)
	}
}
