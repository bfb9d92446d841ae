package runner

import (
	"slices"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/passtest"
	"windvane.dev/windvane/engine/pass/sharers"
	"windvane.dev/windvane/rules"
)

func runnerOf(t *testing.T, spec string) *Runner {
	t.Helper()
	return New(passtest.Rule(t, spec), passtest.Signer(), Options{})
}

func TestOnlyAnObjectThatCertainlyDoesNotMatchIsSkipped(t *testing.T) {
	const paused, held = `,"annotations":{"windvane.dev/paused":"true"}`, `,"finalizers":["r.i.windvane.dev/finalizer"]`
	state := func(size, metadata string) *object.Object {
		const text = `{"metadata":{"name":"a","namespace":"a"%s},"data":{"size":%q,"at":"2030-01-01T00:00:00Z"}}`
		return passtest.Object(t, passtest.ConfigMap(), text, metadata, size)
	}
	for _, c := range []struct {
		name, match, before, after string
		tracked, enqueued          bool
	}{
		{name: "it stays out", match: `object.data.size == "9"`},
		{name: "it enters", match: `object.data.size == "2"`, enqueued: true},
		{name: "it has matched", match: `object.data.size == "1"`, tracked: true, enqueued: true},
		{name: "match fails", match: `object.data.size > 5`, enqueued: true},
		{
			name:     "it will enter in time",
			match:    `object.data.size == "2" && elapsed(object.data.at, "1h")`,
			enqueued: true,
		},
		{
			name:     "it may have waited for a look-up",
			match:    `object.data.size == "1" && related.other.data.on == "yes"`,
			enqueued: true,
		},
		{name: "it was paused", match: `object.data.size == "9"`, before: paused, enqueued: true},
		{name: "it has the finalizer", match: `object.data.size == "9"`, before: held, after: held, enqueued: true},
	} {
		spec := `watch: {apiVersion: v1, kind: ConfigMap},
			related: {other: {apiVersion: v1, kind: ConfigMap, name: other}},
			match: '` + c.match + `', actions: [log: hello]`
		runner := runnerOf(t, spec)
		change := Event{Old: state("1", c.before), New: state("2", c.after)}
		if c.tracked {
			runner.RequestPass(change.Old.Ref)
		}
		if enqueued := runner.OnParent(change, time.Time{}); enqueued != c.enqueued {
			t.Errorf("%s: enqueued is %t", c.name, enqueued)
		}
		runner = runnerOf(t, spec)
		want := c.enqueued && !c.tracked && c.before != paused
		if enqueued := runner.OnParent(Event{New: change.New, Initial: true}, time.Time{}); enqueued != want {
			t.Errorf("%s, at the start: enqueued is %t", c.name, enqueued)
		}
	}
}

func TestAPanicFailsOnePass(t *testing.T) {
	runner := runnerOf(t, `watch: {apiVersion: v1, kind: Node},
		actions: [{when: object.metadata.name == "bad", delete: object}]`)
	for _, name := range []string{"bad", "good", "bad"} {
		ref := object.Ref{Kind: runner.rule.Watch[0].Kind, Name: name}
		runner.RequestPass(ref)
		outcome := runner.Process(t.Context(), passtest.World{}, ref, time.Now())
		result := outcome.Results[0]
		failed := result.Reason == pass.Failed && strings.Contains(result.Message, "internal error")
		if willRetry := failed && !outcome.WakeAt.IsZero(); willRetry != (name == "bad") {
			t.Errorf("%s: %+v", name, result)
		}
	}
}

func TestAnEventThatTwoRevisionsHearOfRunsOneHook(t *testing.T) {
	old := runnerOf(t, "watch: {apiVersion: v1, kind: Node}, hooks: {added: [log: new]}")
	ran := 0
	ref := object.Ref{Kind: old.rule.Watch[0].Kind, Name: "a"}
	added, err := passtest.World{}.Parent(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	tell := func(runner *Runner) {
		runner.OnParent(Event{New: added}, time.Now())
		for _, result := range runner.Process(t.Context(), passtest.World{}, ref, time.Now()).Results {
			if result.Hook == rules.Added {
				ran++
			}
		}
	}
	// The hook has run by the time the second revision is told.
	tell(old)
	tell(New(old.rule, old.signer, Options{Previous: old}))
	if ran != 1 {
		t.Errorf("the hook ran %d times", ran)
	}
}

// During a reload, each of two revisions receives the same events from its own watch.
func TestEventsHeardTwiceRunTheirHooksOnce(t *testing.T) {
	r := runnerOf(t, "watch: {apiVersion: v1, kind: ConfigMap}, hooks: {modified: [{log: changed}]}")
	state := func(n int) *object.Object {
		const text = `{"metadata": {"name": "a", "uid": "u", "resourceVersion": "%d"}, "data": {"n": "%[1]d"}}`
		return passtest.Object(t, passtest.ConfigMap(), text, n)
	}
	for _, n := range []int{2, 3, 2, 3} {
		r.OnParent(Event{Old: state(n - 1), New: state(n)}, time.Time{})
	}
	if r.store.backlog.hooks != 2 {
		t.Errorf("%d hooks wait", r.store.backlog.hooks)
	}
}

// A filtered watch does not show the deletion of an object that has left it, so nothing could remove it later.
func TestASharerIsForgottenWhenItLeavesTheSelector(t *testing.T) {
	const shared = `, actions: [{name: a, shared: true, apply: {apiVersion: v1, kind: Namespace, metadata: {name: a}}}]`
	for spec, wantForgotten := range map[string]bool{
		"watch: {apiVersion: v1, kind: Node, selector: app=x}":                    true,
		"watch: {apiVersion: v1, kind: Node}, match: object.metadata.name != 'a'": false,
	} {
		r := runnerOf(t, spec+shared)
		ref := object.Ref{Kind: r.rule.Watch[0].Kind, Name: "a"}
		r.RequestPass(ref)
		r.Process(t.Context(), passtest.World{}, ref, time.Now())

		// Before it releases a child, the registry asks for a pass of each parent that it does not know.
		r.store.sharers.FateOf(object.Ref{Name: "holder"}, object.Ref{Name: "child"}, "", sharers.Departure{})
		work, err := r.store.sharers.Advance(sharers.Rule{
			Parents: func() ([]object.Ref, error) { return []object.Ref{ref}, nil },
		})
		if forgotten := slices.Contains(work.Together, ref); err != nil || forgotten != wantForgotten {
			t.Errorf("%s: forgotten is %t, and the error %v", spec, forgotten, err)
		}
	}
}
