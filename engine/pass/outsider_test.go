package pass

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
)

func TestOnlyAnObjectThatSurelyStaysOutGetsNoTurn(t *testing.T) {
	const paused, held = `,"annotations":{"windvane.dev/paused":"true"}`, `,"finalizers":["r.i.windvane.dev/finalizer"]`
	state := func(size, metadata string) *object.Object {
		text := `{"metadata":{"name":"a","namespace":"a"` + metadata + `},"data":{"size":"` + size + `","at":"2030-01-01T00:00:00Z"}}`
		o, err := object.Decode("", schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, []byte(text), object.Whole())
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	for _, c := range []struct {
		name, match, before, after string
		remembered, due            bool
	}{
		{name: "it stays out", match: `object.data.size == "9"`},
		{name: "it enters", match: `object.data.size == "2"`, due: true},
		{name: "it has matched", match: `object.data.size == "1"`, remembered: true, due: true},
		{name: "match fails", match: `object.data.size > 5`, due: true},
		{name: "it will enter in time", match: `object.data.size == "2" && elapsed(object.data.at, "1h")`, due: true},
		{name: "it may have waited for a look-up", match: `object.data.size == "1" && related.other.data.on == "yes"`, due: true},
		{name: "it was paused", match: `object.data.size == "9"`, before: paused, due: true},
		{name: "it has the finalizer", match: `object.data.size == "9"`, before: held, after: held, due: true},
	} {
		spec := `watch: {apiVersion: v1, kind: ConfigMap}, related: {other: {apiVersion: v1, kind: ConfigMap, name: other}}, match: '` + c.match + `', actions: [log: hello]`
		runner := runnerOf(t, spec)
		change := Event_{Old: state("1", c.before), New: state("2", c.after)}
		if c.remembered {
			runner.RequestPass(change.Old.Ref)
		}
		if due := runner.OnParent(change, time.Time{}); due != c.due {
			t.Errorf("%s: due is %t", c.name, due)
		}
		runner = runnerOf(t, spec)
		if due := runner.OnParent(Event_{New: change.New, Initial: true}, time.Time{}); due != (c.due && !c.remembered && c.before != paused) {
			t.Errorf("%s, at the start: due is %t", c.name, due)
		}
	}
}
