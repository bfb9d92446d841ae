package pass

import (
	"context"
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/passtest"
	"windvane.dev/windvane/engine/world"
)

func reconcilerOf(t *testing.T, spec string) *Reconciler {
	t.Helper()
	return NewReconciler(passtest.Rule(t, spec), passtest.Signer(), Options{})
}

// partialWorld shows some marked objects, and fails its first read of a namespace.
type partialWorld struct {
	world.World
	marked []*object.Object
	failed bool
}

func (w *partialWorld) Marked(context.Context, object.Ref) ([]*object.Object, []world.UnsyncedScope) {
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
	r := reconcilerOf(t, `watch: [
		{apiVersion: v1, kind: ConfigMap, namespaceSelector: a},
		{apiVersion: v1, kind: ConfigMap, namespaceSelector: b}]`)
	o := passtest.Object(t, passtest.ConfigMap(), `{"metadata": {"name": "a", "namespace": "n"}}`)
	if source, err := r.SourceIn(t.Context(), &partialWorld{}, o); err == nil {
		t.Errorf("got %v, and no error", source)
	}
}

// The watch of a kind's earlier API version may still show the child that a new key has replaced.
func TestAChildIsJudgedByItsOwnMark(t *testing.T) {
	r := reconcilerOf(t, "watch: {apiVersion: v1, kind: ConfigMap}")
	parent := passtest.Object(t, passtest.ConfigMap(), `{"metadata": {"name": "a", "uid": "u"}}`)
	w := &partialWorld{}
	for _, version := range []string{"v1", "v2"} {
		ref := object.Ref{Kind: schema.GroupVersionKind{Group: "g", Version: version, Kind: "K"}, Name: "c"}
		sealed, err := r.signer.SealChild(ref, marks.Child{Claim: r.signer.Claim("r", parent), Key: version})
		if err != nil {
			t.Fatal(err)
		}
		const text = `{"metadata": {"name": "c", "annotations": {%q: %q}}}`
		w.marked = append(w.marked, passtest.Object(t, ref.Kind, text, marks.ChildAnnotation, sealed))
	}
	for _, o := range w.marked {
		p := r.newPass(t.Context(), Request{World: w, Ref: parent.Ref, State: &State{}})
		if c := p.inventory.entry(o.Ref); c.Object != o || c.mark.Key != o.Kind.Version {
			t.Errorf("the child in %s has the key %s", c.Kind.Version, c.mark.Key)
		}
	}
}

func TestAVarThatReadsActionsIsEvaluatedOnceForAllItems(t *testing.T) {
	r := reconcilerOf(t, `watch: {apiVersion: v1, kind: ConfigMap},
		vars: {names: "${map(1..300, string(#) + (actions.child.kind ?? 'x'))}"},
		actions: [
			{name: child, when: "false", apply: {apiVersion: v1, kind: Secret, metadata: {name: a}}},
			{forEach: 1..300, when: "len(vars.names) == 0", log: never}]`)
	allocations := testing.AllocsPerRun(1, func() {
		result := r.DryRun(t.Context(), passtest.World{}, object.Ref{Kind: passtest.ConfigMap(), Name: "a"}, time.Time{})
		if result.Reason != Reconciled {
			t.Error(result.Message)
		}
	})
	if allocations > 100*300 {
		t.Errorf("%v allocations for 300 items", allocations)
	}
}

func TestOfTwoInstancesWithAClaimExactlyOneYields(t *testing.T) {
	for _, pair := range [][]string{{"a", "b"}, {"z", marks.DefaultInstance}} {
		winner, loser := pair[0], pair[1]
		if instanceToYieldTo(winner, pair) != "" || instanceToYieldTo(loser, pair) != winner {
			t.Errorf("%s does not win over %s", winner, loser)
		}
		if instanceToYieldTo(winner, []string{loser}) != loser {
			t.Errorf("%s takes an object that only %s has claimed", winner, loser)
		}
	}
}
