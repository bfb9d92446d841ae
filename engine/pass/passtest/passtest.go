// Package passtest has what the unit tests of packages pass and runner share.
package passtest

import (
	"context"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// ConfigMap returns the kind of that name.
func ConfigMap() schema.GroupVersionKind {
	return schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
}

// Rule compiles the rule "r" with the keys of a spec, which are in YAML's flow style.
func Rule(t *testing.T, spec string) *rules.Rule {
	t.Helper()
	text := "{apiVersion: windvane.dev/v1alpha1, kind: Rule, metadata: {name: r}, spec: {" + spec + "}}"
	set := rules.Load(rules.File{Data: []byte(text)})
	if len(set.Rules) != 1 {
		t.Fatal(set.Errors())
	}
	return set.Rules[0]
}

// Signer returns the signer of the instance "i".
func Signer() *marks.Signer { return marks.NewSigner("i", "id", []byte("key")) }

// Object decodes the JSON that a format and its arguments give.
func Object(t *testing.T, kind schema.GroupVersionKind, format string, args ...any) *object.Object {
	t.Helper()
	o, err := object.Decode("", kind, fmt.Appendf(nil, format, args...), object.Whole())
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// World has a parent of every name, and nothing else. The methods that it does not override panic.
type World struct{ world.World }

// Parent implements world.Reader.
func (World) Parent(_ context.Context, ref object.Ref) (*object.Object, error) {
	text := fmt.Appendf(nil, `{"metadata": {"name": %q, "uid": "u"}}`, ref.Name)
	return object.Decode("", ref.Kind, text, object.Whole())
}

// Marked implements world.Reader.
func (World) Marked(context.Context, object.Ref) ([]*object.Object, []world.UnsyncedScope) {
	return nil, nil
}

// Event implements world.Writer.
func (World) Event(context.Context, *object.Object, world.Event) error { return nil }
